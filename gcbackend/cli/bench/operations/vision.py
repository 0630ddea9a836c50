"""The classic vision steps, on one uint8 grey picture. Their oracles give OpenCV's values."""

from itertools import product

import numpy as np
from PIL import Image

import gcbackend as gcb
from gcbackend.cli.bench.cases import (
    CANNY_THRESHOLDS,
    CLAHE_CLIP_LIMIT,
    CLAHE_TILES,
    SIGMA_COLOR,
    Array,
    Case,
)
from gcbackend.cli.bench.check import Expected, Index
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, Pipeline

_BLOB_PIXELS = 16
# tan(22.5 degrees) and tan(67.5 degrees), with 15 bits of fraction.
_LEVEL_SLOPE, _UPRIGHT_SLOPE = 13573, 79109


def _scene(case: Case, host: Host) -> list[Array]:
    """Smooth blobs under a little noise. In noise alone, edges would be everywhere."""
    coarse = host.bits(tuple(n // _BLOB_PIXELS + 2 for n in case.shape), np.uint8)
    blobs = Image.fromarray(coarse).resize(case.image_size[::-1], Image.Resampling.BICUBIC)
    return [np.asarray(blobs).clip(0, 248) + (host.bits(case.shape, np.uint8) >> 5)]


def _mask(case: Case, host: Host) -> list[Array]:
    return [(_scene(case, host)[0] > 144).astype(np.uint8)]


def _counts(x: Array) -> Array:
    return np.array(Image.fromarray(x).histogram())


def _equalized(case: Case, x: Array) -> Expected:
    counts, table = _counts(x), np.arange(256, dtype=np.uint8)
    lowest = counts[x.min()]
    if lowest < x.size:
        gain = np.float32(255) / np.float32(x.size - lowest)
        table = _rounded((counts.cumsum() - lowest).astype(np.float32) * gain)
    return Expected(x.shape, x.dtype, lambda index: table[x[index]])


def _rounded(values: Array) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)


def _clipped_table(tile: Array) -> Array:
    counts = np.minimum(_counts(tile), max(1, int(CLAHE_CLIP_LIMIT * tile.size / 256)))
    each, rest = divmod(tile.size - counts.sum(), 256)
    counts[:: 256 // max(rest, 1)][:rest] += 1
    return _rounded((counts + each).cumsum().astype(np.float32) * np.float32(255 / tile.size))


def _clahe(case: Case, x: Array) -> Expected:
    rests = np.remainder(x.shape, CLAHE_TILES)
    padded = np.pad(x, [(0, CLAHE_TILES - n) for n in rests], "reflect") if rests.any() else x
    tiles = [np.hsplit(band, CLAHE_TILES) for band in np.vsplit(padded, CLAHE_TILES)]
    tables = np.array([list(map(_clipped_table, band)) for band in tiles], np.float32)

    def neighbours(places: Array, tile_side: int) -> list[tuple[Array, Array]]:
        """The two nearest tiles along an axis, each with its weight."""
        position = places.astype(np.float32) * np.float32(1 / tile_side) - np.float32(0.5)
        first, fraction = np.floor(position).astype(np.intp), position - np.floor(position)
        return [(first.clip(0), 1 - fraction), ((first + 1).clip(0, CLAHE_TILES - 1), fraction)]

    def at(index: Index) -> Array:
        down, across = map(neighbours, index, tiles[0][0].shape)
        rows = (sum(tables[i, j, x[index]] * a for j, a in across) * b for i, b in down)
        return _rounded(np.add(*rows))

    return Expected(x.shape, x.dtype, at)


def _bilateral(case: Case, x: Array) -> Expected:
    radius = max(case.size // 2, 1)
    offsets = np.array(list(product(range(-radius, radius + 1), repeat=2)))
    down, across = offsets[np.square(offsets).sum(1) <= radius**2].T
    padded = np.pad(x, radius, "reflect")

    def at(index: Index) -> Array:
        row, column = (places[:, None] + radius for places in index)
        taps = padded[row + down, column + across].astype(np.float64)
        distances = np.square((taps - x[index][:, None]) / SIGMA_COLOR)
        weights = np.exp(-(distances + (down**2 + across**2) / case.sigma**2) / 2)
        return _rounded((weights * taps).sum(1) / weights.sum(1))

    return Expected(x.shape, x.dtype, at, len(down), (0, 1))


def _labels(mask: Array, with_corners: bool) -> Array:
    """A union-find of the runs along the rows, in which a set's first run is its root."""
    padded = np.pad(mask, 1)
    inside, pitch = padded.ravel(), padded.shape[1]
    starts = inside & ~np.roll(inside, 1)
    runs = starts.cumsum(dtype=np.int32) * inside
    firsts, pairs = np.flatnonzero(starts), []
    # Of two runs that touch, one has its first pixel next to the other.
    for down, across in product((-pitch, pitch), (0, -1) if with_corners else (0,)):
        touching = firsts[inside[firsts + down + across]]
        pairs.append([runs[touching], runs[touching + down + across]])
    roots, ends = np.arange(len(firsts) + 1), np.hstack(pairs)
    while ends.size:
        np.minimum.at(roots, ends.max(0), ends.min(0))
        while (roots != roots[roots]).any():
            roots = roots[roots]
        ends = roots[ends]
        ends = ends[:, ends[0] != ends[1]]
    numbers = (roots == np.arange(len(roots))).cumsum(dtype=np.int32) - 1
    return np.asarray(numbers[roots][runs].reshape(padded.shape)[1:-1, 1:-1])


def _labelled(case: Case, x: Array) -> list[Expected]:
    labels = _labels(x != 0, with_corners=False)
    return [Expected.of(labels), Expected.of(np.array(labels.max()))]


def _edges(case: Case, x: Array) -> Expected:
    padded, (height, width) = np.pad(x, 1, "edge").astype(np.int32), x.shape
    across, down = padded[:, 2:] - padded[:, :-2], padded[2:] - padded[:-2]
    dx = across[:-2] + 2 * across[1:-1] + across[2:]
    dy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    strength = abs(dx) + abs(dy)
    around = np.pad(strength, 1)

    def is_peak(i: int, j: int, wins_tie: bool) -> Array:
        before, after = (around[1 + k * i :, 1 + k * j :][:height, :width] for k in (-1, 1))
        return np.asarray((strength > before) & (strength + wins_tie > after))

    rise = abs(dy) << 15
    peaks = np.select(
        [rise < _LEVEL_SLOPE * abs(dx), rise > _UPRIGHT_SLOPE * abs(dx), dx ^ dy >= 0],
        [is_peak(0, 1, True), is_peak(1, 0, True), is_peak(1, 1, False)],
        is_peak(1, -1, False),
    )
    low, high = CANNY_THRESHOLDS
    labels = _labels(peaks & (strength > low), with_corners=True)
    levels = np.zeros(labels.max() + 1, np.uint8)
    levels[labels[peaks & (strength > high)]] = 255
    return Expected.of(levels[labels])


def _check_grey(case: Case) -> None:
    if len(case.shape) != 2 or case.dtype != "uint8":
        raise ValueError(f"a {case.op} case takes one uint8 picture with no channel axis")
    if case.op == "bilateral" and not case.sigma:
        raise ValueError("a bilateral case needs 'sigma'")


def _step(call: Function, oracle: Function, *keys: str, inputs: Function = _scene) -> Operation:
    return Pipeline(
        lambda case, device: lambda x: call(case, x),
        oracle=oracle,
        keys=keys,
        validate=_check_grey,
        inputs=inputs,
    )


OPERATIONS: dict[str, Operation] = {
    "equalize": _step(lambda case, x: gcb.equalize(x), _equalized),
    "clahe": _step(lambda case, x: gcb.clahe(x, CLAHE_CLIP_LIMIT, (CLAHE_TILES,) * 2), _clahe),
    "bilateral": _step(
        lambda case, x: gcb.bilateral(x, case.size, SIGMA_COLOR, case.sigma),
        _bilateral,
        "size",
        "sigma",
    ),
    "canny": _step(lambda case, x: gcb.canny(x, *CANNY_THRESHOLDS), _edges),
    "label": _step(lambda case, x: gcb.label(x), _labelled, inputs=_mask),
}

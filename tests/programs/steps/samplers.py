"""Resizing, cropping, warping and pooling."""

import math

import numpy as np
from programs import oracles
from programs.drawing import BORDERS, PARTIAL, integers, step
from programs.images import Image
from programs.oracles import Bounds

STRATEGIES = {
    "sampler, boxes": ("ops/crop_resize", "True", PARTIAL),
    "sampler, a map": ("ops/remap", "True", PARTIAL),
    "sampler, patches": (("ops/warp.", "ops/remap"), "PATCH and not FOOTPRINT", PARTIAL),
    "sampler, staged patches": ("ops/warp.", "FOOTPRINT", PARTIAL),
}


def _output_size(p):
    """Results are tiled from 65,536 pixels."""
    height, width = p.choice((9, 20), (40, 64), (60, 128) if p.small else (260, 256))
    return height + p.detail.randrange(8), p.length(width) | p.chance(0.3)


@step(5)
def resize(p):
    image, size, interpolation = Image(p), _output_size(p), p.choice("nearest", "linear")
    exact = interpolation == "nearest"
    arguments = f"{size}, interpolation='{interpolation}', border='replicate'"
    image.call(
        "resize", arguments, lambda x: oracles.resize(x, size, interpolation), size, exact=exact
    )


@step(2)
def resize_by_area(p):
    image, ratio = Image(p, sizes=(200, 6000, 30_000, 270_000)), p.choice(2, 2, 3, 1.5, 2.7, 40)
    size = tuple(max(int(n / ratio), 1) for n in image.size)
    image.call("resize", f"{size}, interpolation='area'", lambda x: oracles.area(x, size), size)


def _pictures(image):
    return image.x.shape[0] if image.layout.startswith("N") else 1


def _stacked(image, x, pictures, make):
    """For an oracle: `make(planes, k)` for each k, from the planes of that one of the pictures."""
    batch = x.reshape(_pictures(image), -1, *x.shape[1:])
    made = [make(batch[picture], k) for k, picture in enumerate(pictures)]
    return (
        Bounds(*map(np.stack, zip(*made, strict=True)))
        if isinstance(made[0], Bounds)
        else np.stack(made)
    )


def _batch_shape(image, count, size):
    planar = image.x.shape[: image.axis][image.layout.startswith("N") :]
    return count, *planar, *size, *image.channels


@step(2)
def crop_resize(p):
    image, size, border = Image(p), _output_size(p), p.choice(*BORDERS)
    interpolation, constant, pictures = (
        p.choice("nearest", "linear"),
        image.constant(),
        _pictures(image),
    )
    is_indexed = p.chance(0.5)
    count = p.choice(1, 3) if is_indexed or pictures == 1 else pictures

    def draw(rng):
        # Whole pixels and a little, so that no position is halfway between two.
        corners = integers((count, 2), -9, min(*image.size, 900))(rng) + 2**-12
        return np.hstack([corners, corners + integers((count, 2), 1, 300)(rng)])

    def oracle(x, boxes, constant, indices=None):
        def crop(planes, k):
            start, stop = boxes[k].astype(float).reshape(2, 2)[:, ::-1, None, None]
            shares = (np.indices(size) + 0.5) / np.reshape(size, (2, 1, 1))
            places = start + shares * (stop - start) - 0.5
            return oracles.read_at(planes, places, interpolation, border, constant)

        return _stacked(image, x, np.arange(count) % pictures if indices is None else indices, crop)

    values = [p.value(draw, "float32"), constant]
    options = f"interpolation='{interpolation}', border='{border}', constant={constant}"
    if is_indexed:
        values.append(p.value(integers((count,), -pictures, pictures - 1), "int32"))
        options += f", batch_indices={values[-1]}"
    shape, exact = _batch_shape(image, count, size), interpolation == "nearest"
    arguments = f"{values[0]}, {size}, {options}"
    image.call("crop_resize", arguments, oracle, shape=shape, values=values, exact=exact)


@step(2)
def remap(p):
    image, size, border = Image(p, channels=(1, 1, 3)), _output_size(p), p.choice(*BORDERS)
    interpolation = p.choice("nearest", "linear")
    values = p.input((*size, 2), ["float32", "float32", "int8"]), image.constant()

    def oracle(x, positions, constant):
        places = np.moveaxis(positions.astype(float), -1, 0)[::-1]
        return oracles.read_at(x, places, interpolation, border, constant)

    options = f"interpolation='{interpolation}', border='{border}', constant={values[1]}"
    exact = interpolation == "nearest"
    image.call("remap", f"{values[0]}, {options}", oracle, size, values=values, exact=exact)


@step(6)
def warp(p):
    kinds = ("affine", "nearest"), ("affine", "linear"), ("perspective", "linear")
    if p.chance(0.5):
        image, size = Image(p, channels=(1, 1, 3)), _output_size(p)
    else:
        # What goes in patches, from an image that holds a whole footprint.
        image, kinds = Image(p, ["uint8", "int8"], [270_000], [1, 2, 3, 4]), kinds[1:]
        size = p.length(64), p.length(128 if p.small else 256)
    border, (name, interpolation) = p.choice(*BORDERS), p.choice(*kinds)

    pictures = _pictures(image)
    count = p.choice(None, None, 3 if pictures == 1 else pictures)

    def draw(rng):
        # In sixteenths, and off them by a 64th, so that no position is halfway between two pixels.
        a, b, c, d = (rng.randint(*ends) / 16 for ends in [(9, 20), (-8, 8), (-8, 8), (9, 20)])
        rows = [[a, b, -3 + 1 / 64], [c, d, 2 + 1 / 64], [2**-12, 2**-11, 1]]
        return rows[:2] if name == "affine" else rows

    def oracle(x, matrix, constant):
        def warped(planes, k=...):
            rows = matrix[k].astype(float)
            return oracles.warp(planes, rows, size, interpolation, border, constant)

        return _stacked(image, x, np.arange(count) % pictures, warped) if count else warped(x)

    matrix = p.value(
        lambda rng: [draw(rng) for _ in range(count)] if count else draw(rng), "float32"
    )
    values = matrix, constant = matrix, image.constant()
    options = f"interpolation='{interpolation}', inverse=True, border='{border}'"
    arguments = f"{matrix}, {size}, {options}, constant={constant}"
    shape, exact = count and _batch_shape(image, count, size), interpolation == "nearest"
    image.call(f"warp_{name}", arguments, oracle, size, shape=shape, values=values, exact=exact)


@step(1)
def pyr_down(p):
    image = Image(p, sizes=(200, 6000, 6000, 270_000), channels=(1, 1, 3))
    border, constant = p.choice(*BORDERS), image.constant()

    def oracle(x, constant):
        x = oracles.bordered(x, (5, 5), border, constant)
        sums = oracles.separable_sums(x, [[1, 4, 6, 4, 1]] * 2, (2, 2))
        return oracles.quotient(sums, 256, x.dtype, oracles.mean_error(x, 25))

    arguments, size = f"border='{border}', constant={constant}", [(n + 1) // 2 for n in image.size]
    image.call("pyr_down", arguments, oracle, size, values=[constant])


@step(3)
def pool(p):
    image = Image(p, sizes=(200, 6000, 6000, 70_000))
    side, stride = p.choice((2, 2), (3, 2), (3, 1), (2, 1), (7, 3), (33, 16))
    window, stride = tuple(min(side, n) for n in image.size), (stride, stride)
    size = [(n - side) // stride[0] + 1 for n, side in zip(image.size, window, strict=True)]

    def mean(x):
        sums, pixels = (
            oracles.separable_sums(x, [[1] * n for n in window], stride),
            math.prod(window),
        )
        return oracles.quotient(sums, pixels, x.dtype, oracles.mean_error(x, pixels))

    def largest(x):
        return oracles.extremum(np.maximum, x, window, stride)

    name, oracle, exact = p.choice(
        ("avg_pool", mean, image.dtype.kind != "f"), ("max_pool", largest, True)
    )
    image.call(name, f"{window}, stride={stride}", oracle, size, exact=exact)

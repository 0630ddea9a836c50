"""The oracles of chains, calls and transfers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gcbackend.cli.bench import changing
from gcbackend.cli.bench.cases import MEAN, STD, Case
from gcbackend.cli.bench.chains import GAIN, OFFSET, chained, steps_of
from gcbackend.cli.bench.check import Expected, Index
from gcbackend.cli.bench.oracles import operations
from gcbackend.cli.bench.oracles.operations import REDUCTIONS, Array, computed, patches, pointwise

_STEPS: dict[str, Callable[[Array], Array]] = {
    "scale": lambda x: x * GAIN,
    "shift": lambda x: x + OFFSET,
    "square": np.square,
    "relu": lambda x: x.clip(0),
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": lambda x: np.exp(x - np.logaddexp.reduce(x, -1, keepdims=True)),
    "transpose": np.transpose,
    "repeat": lambda x: np.concatenate([x, x]),
    "thin": lambda x: x[::2],
    "reverse": lambda x: x[::-1],
}


def _mixed(case: Case, x: Array) -> Expected:
    values = chained(case, _STEPS)(x.astype(np.float64))
    return computed(values.shape, x.dtype, values.__getitem__)


def _frame(case: Case, x: Array) -> Expected:
    resized = operations.ORACLES["resize"](case, x)

    def at(index: Index) -> Array:
        frame, channel, row, column = index
        pixels = resized.at((frame, row, column, 2 - channel))
        return np.asarray((pixels - MEAN[channel]) / STD[channel])

    expected = computed((len(x), 3, *case.output), "float16", at, resized.reads)
    # The resized pixels may be a grey level out.
    return replace(expected, tolerance=(2e-3, 1e-3 + 1 / float(STD.min())))


def _round_trip(case: Case, x: Array) -> Expected:
    """Each place's value comes from a patch around it, which every 3x3 filter trims by a pixel."""

    def at(index: Index) -> Array:
        centres = [index[case.height_axis + k][:, None] for k in (0, 1)]
        offsets = np.arange(-case.count, case.count + 1)
        values = patches(case, x, index, centres[0] + offsets, centres[1] + offsets)
        for step in steps_of(case):
            windows = sliding_window_view(values, (3, 3), (1, 2))
            values = REDUCTIONS[step](windows.reshape(-1, 3, 3)).reshape(windows.shape[:3])
            values = values if x.dtype.kind == "f" else np.floor(values + 0.5)
            offsets = offsets[1:-1]
            # The next filter replicates this one's edge.
            rows, columns = (
                (centre + offsets).clip(0, length - 1) - centre - offsets[0]
                for centre, length in zip(centres, case.image_size, strict=True)
            )
            values = np.take_along_axis(values, rows[:, :, None], 1)
            values = np.take_along_axis(values, columns[:, None, :], 2)
        return np.asarray(values[:, 0, 0])

    return computed(x.shape, x.dtype, at, 4 * case.count * (2 * case.count + 1) ** 2)


def _faces(case: Case, x: Array) -> Expected:
    warps = [replace(case, matrix=tuple(matrix)) for matrix in next(changing.matrices(case))]
    return _stacked(case, [operations.ORACLES["warp_affine"](warp, x) for warp in warps])


def _crops(case: Case, x: Array) -> Expected:
    crops, resize = [x[crop] for crop in next(changing.crops(case))], operations.ORACLES["resize"]
    return _stacked(case, [resize(replace(case, shape=crop.shape), crop) for crop in crops])


def _stacked(case: Case, images: Sequence[Expected]) -> Expected:
    def at(index: Index) -> Array:
        values = np.empty(len(index[0]))
        for number, image in enumerate(images):
            inside = index[0] == number
            values[inside] = image.at(tuple(coordinates[inside] for coordinates in index[1:]))
        return values

    return replace(images[0], shape=(len(images), *case.resized(*case.output)), at=at, reads=4)


def _last_frame(case: Case, x: Array) -> Expected:
    blurred = operations.ORACLES["gaussian"](replace(case, op="gaussian", size=3), x)
    value = next(changing.numbers(case))[-1]

    def at(index: Index) -> Array:
        pixels = blurred.at(index)
        return np.asarray(255 * (pixels > value) if case.op == "threshold" else pixels * value)

    return computed(x.shape, x.dtype, at, blurred.reads)


ORACLES: dict[str, Callable[..., Expected]] = {
    "call": operations.ORACLES["permute"],
    "mixed": _mixed,
    "pointwise": lambda case, x: pointwise(chained(case, _STEPS), x, x.dtype),
    "frame": _frame,
    "upload": lambda case, x: Expected.of(x),
    "download": lambda case, x: Expected.of(x),
    "startup": lambda case, x: Expected.of(x.T),
    "round_trip": _round_trip,
    "faces": _faces,
    "crops": _crops,
    "threshold": _last_frame,
    "gain": _last_frame,
}

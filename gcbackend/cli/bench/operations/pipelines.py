"""Chains, the cost of a call, and transfers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import gcbackend as gcb
from gcbackend.cli.bench.cases import MEAN, STD, Array, Case
from gcbackend.cli.bench.chains import GAIN, OFFSET, chained, steps_of
from gcbackend.cli.bench.check import Expected, Index, computed
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.operation import Operation, Pipeline, result_array, torch_with_cuda
from gcbackend.cli.bench.operations.moves import check_permutation, permuted
from gcbackend.cli.bench.operations.pointwise import pointwise, preprocess
from gcbackend.cli.bench.operations.sampling import resized
from gcbackend.cli.bench.operations.windows import FORMULAS, patches
from gcbackend.cli.bench.startup import NewProcess

_STEPS: dict[str, Function] = {
    "scale": lambda x: gcb.multiply(x, GAIN),
    "shift": lambda x: gcb.add(x, OFFSET),
    "square": lambda x: gcb.multiply(x, x),
    "relu": gcb.relu,
    "tanh": gcb.tanh,
    "sigmoid": gcb.sigmoid,
    "softmax": gcb.softmax,
    "transpose": gcb.permute,
    "repeat": lambda x: gcb.concat([x, x]),
    "thin": lambda x: x[::2],
    "reverse": lambda x: x[::-1],
    "gaussian": gcb.gaussian,
    "box": gcb.box,
    "dilate": gcb.dilate,
    "erode": gcb.erode,
}
_NUMPY_STEPS: dict[str, Callable[[Array], Array]] = {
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
_FIRST_RESULT = """
import gcbackend as gcb
result = gcb.permute(gcb.asarray(x, device=sys.argv[1])).numpy()
"""


def _chain(case: Case, device: gcb.Device) -> Function:
    return gcb.jit(chained(case, _STEPS))


def _round_trip(case: Case, device: gcb.Device) -> Function:
    chain = _chain(case, device)
    return lambda x: chain(gcb.asarray(x, device=device)).numpy()


def _download(case: Case, device: gcb.Device) -> Function:
    if case.cuda:
        return partial(torch_with_cuda().from_dlpack, device="cuda")
    out = result_array(case, case.shape, case.dtype, device)
    return lambda x: x.numpy(out)


def _frame(case: Case, device: gcb.Device) -> Function:
    return gcb.jit(lambda x: preprocess(gcb.resize(x, case.output)[..., ::-1]))


def _check_frame(case: Case) -> None:
    if (case.shape[3:], len(case.output)) != ((3,), 2):
        raise ValueError("a frame case needs a shape of (N, H, W, 3) and an output of (H, W)")


def _expect_mixed(case: Case, x: Array) -> Expected:
    values = chained(case, _NUMPY_STEPS)(x.astype(np.float64))
    return computed(values.shape, x.dtype, values.__getitem__)


def _expect_frame(case: Case, x: Array) -> Expected:
    image = resized(case, x)

    def at(index: Index) -> Array:
        frame, channel, row, column = index
        pixels = image.at((frame, row, column, 2 - channel))
        return np.asarray((pixels - MEAN[channel]) / STD[channel])

    expected = computed((len(x), 3, *case.output), "float16", at, image.reads)
    # The resized pixels may be a grey level out.
    return replace(expected, tolerance=(2e-3, 1e-3 + 1 / float(STD.min())))


def _expect_round_trip(case: Case, x: Array) -> Expected:
    """Each place's value comes from a patch around it, which every 3x3 filter trims by a pixel."""

    def at(index: Index) -> Array:
        centres = [index[case.height_axis + k][:, None] for k in (0, 1)]
        offsets = np.arange(-case.count, case.count + 1)
        small = replace(case, size=3)
        values = patches(case, x, index, centres[0] + offsets, centres[1] + offsets)
        for step in steps_of(case):
            windows = sliding_window_view(values, (3, 3), (1, 2))
            values = FORMULAS[step](small, windows.reshape(-1, 9)).reshape(windows.shape[:3])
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


OPERATIONS: dict[str, Operation] = {
    "call": Pipeline(
        lambda case, device: lambda x: gcb.permute(x, case.axes),
        oracle=permuted,
        keys=("axes", "wait"),
        validate=check_permutation,
    ),
    "mixed": Pipeline(_chain, oracle=_expect_mixed, keys=("count", "wait")),
    "pointwise": Pipeline(
        _chain,
        oracle=lambda case, x: pointwise(chained(case, _NUMPY_STEPS), x, x.dtype),
        keys=("count", "wait"),
    ),
    "frame": Pipeline(_frame, oracle=_expect_frame, keys=("output", "wait"), validate=_check_frame),
    "upload": Pipeline(
        lambda case, device: partial(gcb.asarray, device=device),
        oracle=lambda case, x: Expected.of(x),
        keys=("pinned", "cuda"),
        starts_on_host=True,
    ),
    "download": Pipeline(_download, oracle=lambda case, x: Expected.of(x), keys=("pinned", "cuda")),
    "startup": Pipeline(
        lambda case, device: NewProcess(_FIRST_RESULT, device.spec),
        oracle=lambda case, x: Expected.of(x.T),
        starts_on_host=True,
    ),
    "round_trip": Pipeline(
        _round_trip, oracle=_expect_round_trip, keys=("count",), starts_on_host=True
    ),
}

"""Matrix products, convolutions, and whole networks from NumPy to NumPy."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import gcbackend as gcb
from gcbackend.cli.bench.architectures import MODELS, Layer, layers_of
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import Expected, Index
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import Operation, Pipeline, SingleCall
from gcbackend.cli.bench.startup import NewProcess
from gcbackend.core.arguments import as_choice

# As a share of the largest result.
_TOLERANCES = {"float32": 1e-4, "float16": 1e-2}
_FIRST_RESULT = """
import gcbackend.onnx
network = gcbackend.onnx.load(sys.argv[3], device=sys.argv[1], dtype=sys.argv[2])
result = network(x)[0].numpy()
"""


def _weights(case: Case, host: Host, *shape: int) -> Array:
    """They keep the sums near 1."""
    return host.noise(shape, case.dtype) / (4 * math.sqrt(math.prod(shape[1:])))


def _factors(case: Case, host: Host) -> list[Array]:
    weights = _weights(case, host, case.count, case.shape[-1])
    return [host.noise(case.shape, case.dtype), weights.T.copy()]


def _sums(case: Case, shape: tuple[int, ...], at: Function, reads: int) -> Expected:
    return Expected(shape, case.dtype, at, reads, (_TOLERANCES[case.dtype],) * 2)


def _product(case: Case, a: Array, b: Array) -> Expected:
    def at(index: Index) -> Any:
        return (a[index[:-1]].astype(np.float64) * b.T[index[-1]]).sum(-1)

    return _sums(case, (*a.shape[:-1], case.count), at, len(b))


def _convolution_inputs(case: Case, host: Host) -> list[Array]:
    """The weights' axes are in the order of the image's."""
    channels = case.shape[case.layout.index("C")]
    filters, depth = (case.count, channels) if case.op == "conv2d" else (channels, 1)
    lengths = {"N": filters, "C": depth, "H": case.size, "W": case.size}
    weights = _weights(case, host, *(lengths[letter] for letter in case.layout))
    return [host.noise(case.shape, case.dtype), weights, host.noise((filters,), case.dtype)]


def _convolve(case: Case, x: gcb.Tensor, weights: gcb.Tensor, bias: gcb.Tensor) -> gcb.Tensor:
    return gcb.conv2d(
        x,
        weights if case.layout == "NCHW" else weights.transpose(case.to_nchw),
        bias,
        stride=case.stride,
        padding=case.size // 2,
        groups=len(bias) if case.op == "depthwise" else 1,
        layout=case.layout,
    )


def _convolved(case: Case, x: Array, weights: Array, bias: Array) -> Expected:
    x, weights = x.transpose(case.to_nchw), weights.transpose(case.to_nchw)
    windows = _windows(x, case.size, case.stride, [case.size // 2] * 2)

    def at(index: Index) -> Any:
        image, channel, row, column = (index[axis] for axis in case.to_nchw)
        if case.op == "depthwise":
            taps = windows[image, channel, row, column][:, None]
        else:
            taps = windows[image, :, row, column]
        return (taps.astype(np.float64) * weights[channel]).sum((1, 2, 3)) + bias[channel]

    lengths = dict(zip("NCHW", (len(x), len(bias), *windows.shape[2:4]), strict=True))
    return _sums(case, tuple(lengths[letter] for letter in case.layout), at, weights[0].size)


def _windows(x: Array, size: int, stride: int, padding: list[int], fill: float = 0) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0), padding, padding], constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


def _onnx_model(case: Case) -> Any:
    """Only these cases need the onnx package."""
    from gcbackend.cli.bench.onnx_graphs import onnx_model

    return onnx_model(case.model, case.shape)


def _network(case: Case, device: gcb.Device) -> Function:
    from gcbackend.onnx import load

    network = load(_onnx_model(case), device=device, dtype=case.dtype)
    return lambda x: network(x)[0].numpy()


def _loading(case: Case, device: gcb.Device) -> Function:
    files = [_onnx_model(case).SerializeToString()]
    return NewProcess(_FIRST_RESULT, device.spec, case.dtype, files=files, cold=case.cold)


def _probabilities(case: Case, x: Array) -> Expected:
    values = [x]
    for layer in layers_of(case.model):
        y = _layer(layer, *(values[n] for n in layer.inputs))
        values.append(y.clip(0, layer.ceiling) if layer.ceiling else y)
    tolerance = 0, _TOLERANCES[case.dtype] * float(y.max())
    return Expected(y.shape, np.float32, y.__getitem__, tolerance=tolerance)


def _layer(layer: Layer, x: Array, *others: Array) -> Any:
    match layer.kind:
        case "conv":
            taps = _windows(x, layer.weights.shape[-1], layer.stride, [layer.padding] * 2)
            if layer.groups > 1:
                sums = np.einsum("nchwij,cij->nhwc", taps, layer.weights[:, 0])
            else:
                sums = np.tensordot(taps, layer.weights, ((1, 4, 5), (1, 2, 3)))
            return (sums + layer.bias).transpose(0, 3, 1, 2)
        case "max_pool":
            return _windows(x, 3, 2, [0, 1], -np.inf).max((4, 5))
        case "add":
            return x + others[0]
        case "concat":
            return np.concatenate([x, *others], 1)
        case "mean":
            return x.mean((2, 3))
        case "dense":
            return x @ layer.weights.T + layer.bias
    powers = np.exp(x - x.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def _check_floats(case: Case) -> None:
    as_choice(case.dtype, _TOLERANCES, "dtype")


def _check_convolution(case: Case) -> None:
    _check_floats(case)
    as_choice(case.layout, ("NCHW", "NHWC"), "layout")
    if len(case.shape) != 4:
        raise ValueError(f"a {case.op} case needs a shape of four axes")


def _check_network(case: Case) -> None:
    _check_floats(case)
    as_choice(case.model, MODELS, "model")
    if len(case.shape) != 4 or case.shape[:2] != (1, 3) or min(case.shape[2:]) < 32:
        raise ValueError(f"a {case.op} case needs a shape of (1, 3, H, W), from 32 by 32 up")


_CONVOLUTIONS: dict[str, Any] = {
    "oracle": _convolved,
    "validate": _check_convolution,
    "inputs": _convolution_inputs,
}
_whole = partial(
    Pipeline,
    oracle=_probabilities,
    validate=_check_network,
    inputs=lambda case, host: [host.noise(case.shape, np.float32) / 2],
    starts_on_host=True,
)

OPERATIONS: dict[str, Operation] = {
    "matmul": Pipeline(
        lambda case, device: gcb.matmul,
        oracle=_product,
        keys=("count",),
        validate=_check_floats,
        inputs=_factors,
    ),
    "conv2d": Pipeline(
        lambda case, device: partial(_convolve, case),
        keys=("layout", "count", "size", "stride"),
        **_CONVOLUTIONS,
    ),
    "depthwise": SingleCall(_convolve, keys=("layout", "size", "stride"), **_CONVOLUTIONS),
    "network": _whole(_network, keys=("model",)),
    "load": _whole(_loading, keys=("model", "cold")),
}

"""PyTorch's convolutions and whole networks, eager and as a CUDA graph."""

import math
from typing import Any

import torch
from torch.nn import functional

from gcbackend.cli.bench.architectures import Layer, layers_of
from gcbackend.cli.bench.cases import Case
from gcbackend.cli.bench.contender import Function


def convolution(case: Case) -> Function:
    """It sees NHWC as channels-last."""
    axes, options = case.to_nchw, (case.stride, case.size // 2, 1)
    groups = case.shape[axes[1]] if case.op == "depthwise" else 1
    return lambda x, weights, bias: functional.conv2d(
        x.permute(axes), weights.permute(axes), bias, *options, groups
    )


def eager_network(case: Case, device: str) -> Function:
    forward = _forward(case, device)
    return lambda x: forward(torch.from_numpy(x).to(device)).cpu().numpy()


def captured_network(case: Case) -> Function:
    forward, picture = _forward(case, "cuda"), torch.zeros(case.shape, device="cuda")
    # cuDNN must have chosen its kernels before the capture.
    forward(picture)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        scores = forward(picture)

    # The graph does not keep the weights alive.
    def replay(x: Any, _keep: Function = forward) -> Any:
        picture.copy_(torch.from_numpy(x))
        graph.replay()
        return scores.cpu().numpy()

    return replay


def _forward(case: Case, device: str) -> Function:
    layers, dtype = layers_of(case.model), getattr(torch, case.dtype)
    functions = [_function(layer, device, dtype) for layer in layers]

    def forward(x: Any) -> Any:
        values = [x.to(dtype)]
        for layer, function in zip(layers, functions, strict=True):
            y = function(*(values[n] for n in layer.inputs))
            if layer.ceiling:
                y = y.relu_() if layer.ceiling == math.inf else y.clamp_(0, layer.ceiling)
            values.append(y)
        return y.float()

    return forward


def _function(layer: Layer, device: str, dtype: Any) -> Function:
    weights, bias = (torch.from_numpy(x).to(device, dtype) for x in (layer.weights, layer.bias))
    options = layer.stride, layer.padding, 1, layer.groups
    functions: dict[str, Function] = {
        "conv": lambda x: functional.conv2d(x, weights, bias, *options),
        "max_pool": lambda x: functional.max_pool2d(x, 3, 2, ceil_mode=True),
        "add": torch.add,
        "concat": lambda *parts: torch.cat(parts, 1),
        "mean": lambda x: x.mean((2, 3)),
        "dense": lambda x: functional.linear(x, weights, bias),
        "softmax": lambda x: x.softmax(1),
    }
    return functions[layer.kind]

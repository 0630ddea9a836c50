"""Four classifiers as lists of layers with random weights, which each library builds in its way.

They are those of the papers, with batch normalisation folded into the convolutions.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from gcbackend.cli.bench.cases import Array

CLASSES = 1000
_NOTHING = np.empty(0, np.float32)


class Layer(NamedTuple):
    # "conv", "max_pool" (3x3, by 2, rounding up), "add", "concat", "mean", "dense" or "softmax".
    kind: str
    # 0 is the picture, and n is the result of the nth layer.
    inputs: tuple[int, ...]
    channels: int
    # The result is clipped to between 0 and this, if it is set.
    ceiling: float = 0
    stride: int = 1
    padding: int = 0
    groups: int = 1
    # In PyTorch's shapes.
    weights: Array = _NOTHING
    bias: Array = _NOTHING


class _Network:
    """Each method adds a layer, and gives the number of its result."""

    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self._rng = np.random.default_rng(0)
        # How much a layer with no activation multiplies the variance by.
        self.linear_gain = 1.0

    def channels(self, x: int) -> int:
        return self.layers[x - 1].channels if x else 3

    def add(self, kind: str, *inputs: int, ceiling: float = 0) -> int:
        channels = sum(map(self.channels, inputs if kind == "concat" else inputs[:1]))
        self.layers.append(Layer(kind, inputs, channels, ceiling))
        return len(self.layers)

    def conv(
        self,
        x: int,
        channels: int,
        size: int = 1,
        stride: int = 1,
        ceiling: float = math.inf,
        groups: int = 1,
        padding: int | None = None,
    ) -> int:
        shape = channels, self.channels(x) // groups, size, size
        options = ceiling, stride, size // 2 if padding is None else padding, groups
        self.layers.append(Layer("conv", (x,), channels, *options, *self._draw(shape, ceiling)))
        return len(self.layers)

    def dense(self, x: int) -> int:
        weights, bias = self._draw((CLASSES, self.channels(x)), 0)
        self.layers.append(Layer("dense", (x,), CLASSES, weights=weights, bias=bias))
        return len(self.layers)

    def _draw(self, shape: tuple[int, ...], ceiling: float) -> tuple[Array, Array]:
        """Weights and a bias that keep the values near 1."""
        spread = math.sqrt(12 * (2 if ceiling else self.linear_gain) / math.prod(shape[1:]))
        weights = (self._rng.random(shape, np.float32) - 0.5) * spread
        return weights, (self._rng.random(shape[0], np.float32) - 0.5) / 4


def _squeezenet(net: _Network) -> int:
    x = net.conv(0, 64, 3, 2, padding=0)
    for widths in (16, 16), (32, 32), (48, 48, 64, 64):
        x = net.add("max_pool", x)
        for width in widths:
            x = net.conv(x, width)
            x = net.add("concat", net.conv(x, 4 * width), net.conv(x, 4 * width, 3))
    return net.add("mean", net.conv(x, CLASSES))


def _mobilenet(net: _Network) -> int:
    x = net.conv(0, 32, 3, 2, ceiling=6)
    stages = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for width, blocks, stride in stages:
        for block in range(blocks):
            wide = net.channels(x) * (1 if width == 16 else 6)
            y = net.conv(x, wide, ceiling=6)
            y = net.conv(y, wide, 3, 1 if block else stride, ceiling=6, groups=wide)
            y = net.conv(y, width, ceiling=0)
            x = net.add("add", x, y) if block else y
    return net.dense(net.add("mean", net.conv(x, 1280, ceiling=6)))


def _resnet(stages: Sequence[int], has_bottlenecks: bool, net: _Network) -> int:
    # Otherwise each block would double the variance.
    net.linear_gain = 0.5
    x = net.add("max_pool", net.conv(0, 64, 7, 2))
    for stage, blocks in enumerate(stages):
        width = 64 << stage
        for block in range(blocks):
            stride, wide = 2 if stage and not block else 1, width * (4 if has_bottlenecks else 1)
            shortcut = x if block else net.conv(x, wide, 1, stride, ceiling=0)
            if has_bottlenecks:
                y = net.conv(net.conv(net.conv(x, width, 1, stride), width, 3), wide, ceiling=0)
            else:
                y = net.conv(net.conv(x, width, 3, stride), wide, 3, ceiling=0)
            x = net.add("add", shortcut, y, ceiling=math.inf)
    return net.dense(net.add("mean", x))


MODELS: dict[str, Callable[[_Network], int]] = {
    "squeezenet1_1": _squeezenet,
    "mobilenet_v2": _mobilenet,
    "resnet18": partial(_resnet, (2, 2, 2, 2), False),
    "resnet50": partial(_resnet, (3, 4, 6, 3), True),
}


@lru_cache(maxsize=1)
def layers_of(model: str) -> list[Layer]:
    """From NCHW pictures to each class's probability."""
    net = _Network()
    net.add("softmax", MODELS[model](net))
    return net.layers

"""What convolutions and pools share: the window along each axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gcbackend.core.arguments import as_choice
from gcbackend.onnx.operators.moves import Integers, pad, sliced
from gcbackend.tensors.tensor import Tensor

_AUTO_PADS = "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"


class Window(NamedTuple):
    """Along one axis, with the padding before and after it."""

    size: int = 1
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def padded(self, total: int, auto_pad: str) -> "Window":
        before = total // 2 if auto_pad == "SAME_UPPER" else total - total // 2
        return self._replace(before=before, after=total - before)

    def taps(self, x: Tensor, axis: int, fill: float = 0, ceil_mode: int = 0) -> list[Tensor]:
        """For each tap, a slice of the padded x: the elements that it reads for all windows."""
        (_, stride, dilation, before, after), length = self, x.shape[axis]
        steps = (before + length + after - self.span + (stride - 1 if ceil_mode else 0)) // stride
        # A window that only rounding adds must start before the input ends.
        last = stride * (steps - (ceil_mode and steps * stride >= before + length))
        if last < 0:
            raise ValueError(f"a window of {self.span} is longer than the padded input")
        x = pad(x, [before, last + self.span - before - length], fill, [axis])
        starts = range(0, self.span, dilation)
        return [sliced(x, [start], [start + last + 1], [axis], [stride]) for start in starts]


def windows_of(
    x: Tensor,
    sizes: Integers,
    strides: Integers,
    dilations: Integers,
    pads: Integers,
    auto_pad: str,
) -> list[Window]:
    rank = len(sizes)
    if as_choice(auto_pad or "NOTSET", _AUTO_PADS, "auto_pad") != "NOTSET" or not pads:
        pads = [0] * 2 * rank
    columns = sizes, strides or [1] * rank, dilations or [1] * rank, pads[:rank], pads[rank:]
    if not rank or any(len(column) != x.ndim - 2 for column in columns):
        raise ValueError(f"a window of shape {tuple(sizes)} does not suit an input of {x.shape}")
    if min(map(min, columns[:3])) < 1 or min(pads) < 0:
        raise ValueError("sizes, strides and dilations must be positive, and pads not negative")
    return list(map(Window, *columns))


def sliding_windows(
    x: Tensor,
    sizes: Integers,
    strides: Integers,
    dilations: Integers,
    pads: Integers,
    auto_pad: str,
) -> list[Window]:
    """With the padding that `auto_pad` asks for."""
    windows = windows_of(x, sizes, strides, dilations, pads, auto_pad)
    if not auto_pad.startswith("SAME"):
        return windows
    return [
        each.padded(max(each.span - 1 - (length - 1) % each.stride, 0), auto_pad)
        for each, length in zip(windows, x.shape[2:], strict=True)
    ]


def in_two_dimensions(windows: Sequence[Window]) -> tuple[Integers, Integers, dict[str, Any]]:
    """The sizes, the dilations and the other options. A line is an image of one row."""
    sizes, strides, dilations, *pads = zip(*[Window(), *windows][-2:], strict=True)
    return sizes, dilations, {"stride": strides, "padding": tuple(zip(*pads, strict=True))}

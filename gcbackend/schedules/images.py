"""How a tensor is seen as images, and how an image continues past its edges."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import DEFAULT_LAYOUTS, IMAGE_LAYOUTS, name_of
from gcbackend.core.numbers import as_stored, bits_of

# In the order of the numbers in borders.glsl.
BORDERS = ("replicate", "constant", "reflect", "reflect101", "wrap", "undefined")

# So few rows of so many channels are more likely the planes of a picture.
_FEW_ROWS, _MANY_CHANNELS = 4, 16


class Image(NamedTuple):
    """A tensor as `planes` images of interleaved channels. Planar channels count as planes."""

    planes: int
    height: int
    width: int
    channels: int
    layout: str
    # How many planes in a row are the channels of one picture.
    planar_channels: int = 1

    @classmethod
    def of(cls, info: TensorInfo, layout: str | None = None) -> Self:
        """The view that `layout` asks for, else the tensor's own, else its rank's default."""
        layout = _choose_layout(info, layout)
        lengths = dict(zip(layout, info.shape, strict=True))
        channels = lengths.pop("C") if layout.endswith("C") else 1
        planar = lengths.get("C", 1)
        planes = lengths.get("N", 1) * planar
        return cls(planes, lengths["H"], lengths["W"], channels, layout, planar)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.planes, self.height, self.width, self.channels

    @property
    def height_axis(self) -> int:
        return self.layout.index("H")

    @property
    def width_axis(self) -> int:
        return self.layout.index("W")

    def resized(self, shape: tuple[int, ...], height: int, width: int) -> tuple[int, ...]:
        """The tensor's `shape` with another height and width."""
        return (*shape[: self.height_axis], height, width, *shape[self.width_axis + 1 :])


def result_layout(info: TensorInfo, layout: str | None) -> str | None:
    """An image function's result keeps the input's layout, or else takes the call's."""
    return name_of(info.layout) or (layout and _choose_layout(info, layout)) or info.layout


def _choose_layout(info: TensorInfo, layout: str | None) -> str:
    if layout is None:
        return _own_layout(info)
    if len(as_choice(layout, IMAGE_LAYOUTS, "layout")) != info.ndim:
        raise ValueError(
            f"layout {layout!r} names {len(layout)} axes, but the shape is {info.shape}; "
            f"use one of {_suitable(info)}"
        )
    return layout


def _own_layout(info: TensorInfo) -> str:
    if info.ndim not in DEFAULT_LAYOUTS:
        raise ValueError(f"an image has 2 to 4 axes ({_suitable(info)}), got shape {info.shape}")
    layout = info.layout or DEFAULT_LAYOUTS[info.ndim]
    if layout not in IMAGE_LAYOUTS:
        raise ValueError(
            f"the axes of this {info.shape} tensor are {layout}, which is no image's layout: "
            f"name them with layout=, one of {_suitable(info)}"
        )
    if info.layout is None and looks_planar(info.shape):
        rows, _, channels = info.shape[-3:]
        raise ValueError(
            f"shape {info.shape} has no layout, and the default, {layout}, would read it as "
            f"{rows} rows of {channels} channels: pass layout=, one of {_suitable(info)}"
        )
    return layout


def looks_planar(shape: Sequence[int]) -> bool:
    """Whether the default layout is refused for this shape."""
    return len(shape) in (3, 4) and shape[-3] <= _FEW_ROWS and shape[-1] > _MANY_CHANNELS


def _suitable(info: TensorInfo) -> str:
    return ", ".join([name for name in IMAGE_LAYOUTS if len(name) == info.ndim] or IMAGE_LAYOUTS)


def default_border(constant: Any, name: str = "replicate") -> str:
    """The border of a call that names none. A constant would have no effect beside it."""
    if constant is not None:
        raise ValueError(
            f"constant is {constant!r}, but the default border is {name!r}: "
            "pass border='constant' too"
        )
    return name


class Border(NamedTuple):
    """A border's name, and the bits of the stored value that a constant border holds."""

    name: str
    # None is real zero, until `around` has found what stands for it.
    bits: int | None = 0
    # Zero points that differ take the place of `bits`. Through the channels of picture after
    # picture, each serves `every` of them in turn.
    fills: tuple[int, ...] = ()
    every: int = 1

    @classmethod
    def of(cls, name: Any, constant: Any, dtype: np.dtype[Any]) -> Self:
        """Check the `border` and `constant` arguments for an image of this dtype."""
        if as_choice(name, BORDERS, "border") != "constant":
            return cls(name)
        if constant is None:
            return cls(name, None)
        return cls(name, bits_of(as_stored(constant, dtype, "constant")))

    def around(self, info: TensorInfo, image: Image) -> Self:
        """With the tensor's zero points for a default constant."""
        if self.bits is not None:
            return self
        if info.quantization is None:
            return self._replace(bits=0)
        zero_points = np.array(info.quantization.zero_point, info.dtype, ndmin=1)
        fills = zero_points.view(f"u{info.dtype.itemsize}").tolist()
        if len(set(fills)) < 2:
            return self._replace(bits=fills[0] if fills else 0)
        by_picture = info.quantization.axis == image.layout.find("N")
        every = image.channels * image.planar_channels if by_picture else 1
        return self._replace(bits=0, fills=tuple(fills), every=every)

    def fill_numbers(self, planes: int, channels: int) -> NDArray[Any]:
        """Which of `fills` serves each channel of each plane."""
        return np.arange(planes * channels).reshape(planes, -1) // self.every % len(self.fills)

    @property
    def number(self) -> int:
        """What borders.glsl calls this border."""
        return BORDERS.index(self.name)

    def constant(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """One stored value, or one for each of `fills`."""
        return np.array(self.fills or self.bits or 0, f"u{dtype.itemsize}").view(dtype)

    def sources(self, positions: NDArray[Any], length: int) -> NDArray[Any]:
        """Where positions along an axis are read from; -1 stands for the constant."""
        sources: NDArray[Any] = np.clip(positions, 0, length - 1)
        if self.name == "constant":
            sources = np.where(sources == positions, positions, -1)
        elif self.name == "wrap":
            sources = positions % length
        elif self.name in ("reflect", "reflect101"):
            repeated = self.name == "reflect"
            period = max(1, 2 * (length - 1 + repeated))
            phase = positions % period
            sources = np.where(phase < length, phase, period - phase - repeated)
        return sources

    def read(self, images: NDArray[Any], rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
        """`images[:, rows, columns]` of an array in an `Image`'s shape, at any positions."""
        rows, columns = self.sources(rows, images.shape[1]), self.sources(columns, images.shape[2])
        values = images[:, rows, columns]
        if self.name == "constant":
            constant = self.constant(images.dtype)
            if self.fills:
                constant = constant[self.fill_numbers(len(images), images.shape[3])][:, None]
            values[:, (rows < 0) | (columns < 0)] = constant
        return values

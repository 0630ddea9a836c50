"""How a tensor is seen as images, and how an image continues past its edges."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import IMAGE_LAYOUTS, TensorInfo
from gcbackend.operators.numbers import as_stored, bits_of

# In the order of the numbers in borders.glsl.
BORDERS = ("replicate", "constant", "reflect", "reflect101", "wrap", "undefined")

_DEFAULT_LAYOUTS = {2: "HW", 3: "HWC", 4: "NHWC"}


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


def _choose_layout(info: TensorInfo, layout: str | None) -> str:
    if layout is None:
        layout = info.layout or _DEFAULT_LAYOUTS.get(info.ndim)
    if layout is None:
        raise ValueError(
            f"an image has 2 to 4 axes ({', '.join(IMAGE_LAYOUTS)}), got shape {info.shape}"
        )
    if len(as_choice(layout, IMAGE_LAYOUTS, "layout")) != info.ndim:
        suitable = [known for known in IMAGE_LAYOUTS if len(known) == info.ndim] or IMAGE_LAYOUTS
        raise ValueError(
            f"layout {layout!r} names {len(layout)} axes, but the shape is {info.shape}; "
            f"use one of {', '.join(suitable)}"
        )
    return layout


class Border(NamedTuple):
    """A border's name, and the bits of the stored value that a constant border holds."""

    name: str
    bits: int = 0

    @classmethod
    def of(cls, name: Any, constant: Any, dtype: np.dtype[Any]) -> Self:
        """Check the `border` and `constant` arguments for an image of this dtype."""
        if as_choice(name, BORDERS, "border") != "constant":
            return cls(name)
        return cls(name, bits_of(as_stored(constant, dtype, "constant")))

    @property
    def number(self) -> int:
        """What borders.glsl calls this border."""
        return BORDERS.index(self.name)

    def constant(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        return np.array(self.bits, f"u{dtype.itemsize}").view(dtype)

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
            values[:, (rows < 0) | (columns < 0)] = self.constant(images.dtype)
        return values

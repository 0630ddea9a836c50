"""How a tensor is seen as images."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import DEFAULT_LAYOUTS, IMAGE_LAYOUTS, LAYOUTS, VOLUME_LAYOUTS, name_of
from gcbackend.core.view import View

# The axes by which images of any layout are lined up with each other.
PIXELS = "NHWC"

# So few rows of so many channels are more likely the planes of a picture.
_FEW_ROWS, _MANY_CHANNELS = 4, 16


class Image(NamedTuple):
    """A tensor as `planes` images of interleaved channels.

    Planar channels count as planes, and so do the slices of a volume.
    """

    planes: int
    height: int
    width: int
    channels: int
    layout: str
    # The channels of one picture that have planes of their own.
    planar_channels: int = 1
    # How many planes in a row are the slices of one volume.
    depth: int = 1

    @classmethod
    def of(cls, info: TensorInfo, layout: str | None = None, *, volumes: bool = False) -> Self:
        """The view that `layout` asks for, else the tensor's own, else its rank's default.

        A volume's layout is refused, unless the caller works on `volumes` too.
        """
        layout = _choose_layout(info, layout, LAYOUTS if volumes else IMAGE_LAYOUTS)
        lengths = dict(zip(layout, info.shape, strict=True))
        channels = lengths.pop("C") if layout.endswith("C") else 1
        planar, depth = lengths.get("C", 1), lengths.get("D", 1)
        planes = lengths.get("N", 1) * planar * depth
        return cls(planes, lengths["H"], lengths["W"], channels, layout, planar, depth)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.planes, self.height, self.width, self.channels

    @property
    def pictures(self) -> int:
        return self.planes // (self.planar_channels * self.depth) if self.planes else 0

    @property
    def all_channels(self) -> int:
        """Interleaved or planar."""
        return self.channels * self.planar_channels

    @property
    def spatial_axes(self) -> range:
        """Those of a volume's depth, the height and the width."""
        return range(self.height_axis - ("D" in self.layout), self.width_axis + 1)

    @property
    def height_axis(self) -> int:
        return self.layout.index("H")

    @property
    def width_axis(self) -> int:
        return self.layout.index("W")

    @property
    def channel_axis(self) -> int | None:
        return self.layout.index("C") if "C" in self.layout else None

    def resized(self, shape: tuple[int, ...], height: int, width: int) -> tuple[int, ...]:
        """The tensor's `shape` with another height and width."""
        return (*shape[: self.height_axis], height, width, *shape[self.width_axis + 1 :])


def as_pixels(view: View, layout: str) -> View:
    """With the axes of `PIXELS`. One that is missing has length 1, and any such has no stride."""
    axes = dict(zip(layout, zip(view.shape, view.strides, strict=True), strict=True))
    shape, strides = zip(*(axes.get(letter, (1, 0)) for letter in PIXELS), strict=True)
    strides = tuple(stride * (length != 1) for length, stride in zip(shape, strides, strict=True))
    return View(view.dtype, shape, strides, view.offset)


def result_layout(info: TensorInfo, layout: str | None) -> str | None:
    """An image function's result keeps the input's layout, or else takes the call's."""
    return name_of(info.layout) or (layout and _choose_layout(info, layout, LAYOUTS)) or info.layout


def _choose_layout(info: TensorInfo, layout: str | None, known: Sequence[str]) -> str:
    given = info.layout if layout is None else layout
    if isinstance(given, str) and given in VOLUME_LAYOUTS and given not in known:
        slices = "NHW" if given == "DHW" else "NHWC" if given.endswith("C") else "NCHW"
        raise ValueError(
            f"{given} is a volume's layout, but this works in two dimensions: for each slice "
            f"alone, {'reshape to four axes and ' * (len(given) > 4)}pass layout={slices!r}"
        )
    if layout is None:
        return _own_layout(info, known)
    if len(as_choice(layout, known, "layout")) != info.ndim:
        raise ValueError(
            f"layout {layout!r} names {len(layout)} axes, but the shape is {info.shape}; "
            f"use one of {_suitable(info, known)}"
        )
    return layout


def _own_layout(info: TensorInfo, known: Sequence[str]) -> str:
    if info.layout and info.layout in known:
        return info.layout
    if info.ndim not in DEFAULT_LAYOUTS:
        hint = f"; name a volume's with layout=, one of {_suitable(info, known)}"
        raise ValueError(
            f"an image has 2 to 4 axes ({_suitable(info, IMAGE_LAYOUTS)}), "
            f"got shape {info.shape}{hint * (info.ndim > 4 and 'NCDHW' in known)}"
        )
    if info.layout and info.layout[1:] == "DHW" and "NDHWC" in known:
        missing, key = ("batch", "None") if info.layout[0] == "C" else ("channel", "..., None")
        raise ValueError(
            f"the axes of this {info.shape} tensor are {info.layout}, but several volumes take "
            f"five axes: add the {missing} axis with x[{key}]"
        )
    if info.layout:
        raise ValueError(
            f"the axes of this {info.shape} tensor are {info.layout}, which is no image's "
            f"layout: name them with layout=, one of {_suitable(info, known)}"
        )
    layout = DEFAULT_LAYOUTS[info.ndim]
    if looks_planar(info.shape):
        rows, _, channels = info.shape[-3:]
        raise ValueError(
            f"shape {info.shape} has no layout, and the default, {layout}, would read it as "
            f"{rows} rows of {channels} channels: pass layout=, one of {_suitable(info, known)}"
        )
    return layout


def looks_planar(shape: Sequence[int]) -> bool:
    """Whether the default layout is refused for this shape."""
    return len(shape) in (3, 4) and shape[-3] <= _FEW_ROWS and shape[-1] > _MANY_CHANNELS


def _suitable(info: TensorInfo, known: Sequence[str]) -> str:
    return ", ".join([name for name in known if len(name) == info.ndim] or known)

"""The formats of a picture: the shapes that they have, and where their planes lie in those."""

from typing import NamedTuple

import numpy as np

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.view import View
from gcbackend.schedules.builder import DeclinedError
from gcbackend.schedules.images import PIXELS, Image, as_pixels
from gcbackend.schedules.pixels.formula import Subsampling
from gcbackend.schedules.stencil.op import check_image

UINT8 = np.dtype(np.uint8)
# So many pictures of so few columns are more likely one picture with channels.
_MANY_PICTURES, _FEW_COLUMNS = 16, 4


class Format(NamedTuple):
    name: str
    # The length of its channel axis, or 0 if it has none.
    channels: int = 0
    # Of its chroma, if it is a YUV format.
    subsampling: Subsampling = Subsampling()
    # The column and the row of the first red cell, if it is a Bayer mosaic.
    red: tuple[int, int] | None = None

    @property
    def is_yuv(self) -> bool:
        return any(self.subsampling)

    @property
    def is_stacked(self) -> bool:
        """Whether half as many rows of chroma follow those of luma."""
        return bool(self.subsampling.down)

    @property
    def has_whole_pixels(self) -> bool:
        return not (self.is_yuv or self.red)

    @property
    def layouts(self) -> tuple[str, ...]:
        """Each rank's default comes first."""
        return ("HWC", "NHWC", "CHW", "NCHW") if self.channels else ("HW", "NHW")

    @property
    def shapes(self) -> str:
        rows = "H * 3 / 2" if self.is_stacked else "H"
        axes = f"{rows}, W, {self.channels}" if self.channels else f"{rows}, W"
        sides = "H and W" if self.is_stacked else "W"
        return f"({axes}) or (N, {axes})" + f", with {sides} even" * self.is_yuv

    def holds(self, height: int, width: int) -> bool:
        down, across = self.subsampling
        return not (height % (1 << down) or width % (1 << across))

    def luma(self, frame: View) -> View:
        """Of a YUV frame. Here and below, views have the axes of `PIXELS`."""
        pictures, rows, columns, channels = map(range, frame.shape)
        if self.is_stacked:
            return _at(frame, pictures, rows[: len(rows) // 3 * 2], columns, channels)
        return _at(frame, pictures, rows, columns, channels[self.name == "uyvy" :][:1])

    def chroma(self, frame: View) -> View:
        """Its two channels are in the order in which they are stored."""
        pictures, rows, columns, channels = map(range, frame.shape)
        if self.is_stacked:
            rows = rows[len(rows) // 3 * 2 :]
        else:
            channels = channels[self.name == "yuyv" :][:1]
        part = frame.at((pictures, rows, columns, channels))
        if self.name != "i420":
            return regrouped(part, (len(pictures), len(rows), len(columns) // 2, 2))
        # A row of the frame holds two of a plane, so with a pitch they are not evenly spaced.
        planes = regrouped(part, (len(pictures), 2, len(rows), len(columns) // 2))
        return planes.permuted((0, 2, 3, 1))


_420, _422 = Subsampling(1, 1), Subsampling(0, 1)
SOURCES = {
    each.name: each
    for each in (
        *(Format(name, len(name)) for name in ("rgb", "bgr", "rgba", "bgra")),
        Format("gray"),
        *(Format(name, 3) for name in ("hsv", "ycrcb")),
        *(Format(name, 0, _420) for name in ("nv12", "nv21", "i420")),
        *(Format(name, 2, _422) for name in ("yuyv", "uyvy")),
        Format("bayer_rggb", red=(0, 0)),
        Format("bayer_grbg", red=(1, 0)),
        Format("bayer_gbrg", red=(0, 1)),
        Format("bayer_bggr", red=(1, 1)),
    )
}
TARGETS = {name: each for name, each in SOURCES.items() if not each.red}


def regrouped(view: View, shape: tuple[int, ...]) -> View:
    if (reshaped := view.reshaped(shape)) is None:
        raise DeclinedError
    return as_pixels(reshaped, PIXELS)


def _at(view: View, *key: range) -> View:
    return as_pixels(view.at(key), PIXELS)


def source_image(inputs: tuple[TensorInfo, ...], source: Format, layout: str | None) -> Image:
    """The pictures that a frame holds, or a pair of planes. It has the first input's layout."""
    for info in inputs:
        if info.dtype != UINT8 or info.quantization:
            given = f"quantised {info.dtype}" if info.quantization else info.dtype
            raise TypeError(f"convert_color takes plain uint8, got {given}: use cast")
    x, *chroma = inputs
    image = Image.of(x, _layout(x, source, layout))
    check_image(image, x)
    if chroma:
        wanted = *x.shape[:-2], image.height // 2, image.width // 2, 2
        if not source.holds(image.height, image.width) or chroma[0].shape != wanted:
            raise ValueError(
                f"a pair of {source.name!r} planes has shapes (H, W) and (H / 2, W / 2, 2), with H "
                f"and W even and perhaps a batch axis; got {x.shape} and {chroma[0].shape}"
            )
    elif source.channels and image.all_channels != source.channels:
        raise _wrong_shape(x, source, f", read as {image.layout}: planes need layout='CHW'")
    elif source.is_stacked:
        if image.height % 3:
            raise _wrong_shape(x, source)
        image = image._replace(height=image.height // 3 * 2)
    if not source.holds(image.height, image.width):
        raise _wrong_shape(x, source)
    if source.red and x.size and min(image.height, image.width) < 3:
        raise ValueError(f"a Bayer mosaic has at least 3 rows and 3 columns, got shape {x.shape}")
    return image


def _layout(x: TensorInfo, source: Format, layout: str | None) -> str:
    allowed = [name for name in source.layouts if len(name) == x.ndim]
    if not allowed:
        raise _wrong_shape(x, source)
    if layout is not None:
        return as_choice(layout, allowed, f"the layout of {source.name!r} with shape {x.shape}")
    if x.layout and x.layout not in allowed:
        raise _wrong_shape(x, source, f" with axes {x.layout}: name them with layout= if they fit")
    is_doubtful = not x.layout and allowed == ["NHW"] and x.shape[2] <= _FEW_COLUMNS
    if is_doubtful and min(x.shape[:2]) > _MANY_PICTURES:
        raise _wrong_shape(x, source, ": pass layout='NHW' if the last axis is not channels")
    return x.layout or allowed[0]


def _wrong_shape(x: TensorInfo, source: Format, advice: str = "") -> ValueError:
    return ValueError(f"{source.name!r} has shape {source.shapes}; got {x.shape}{advice}")


def converted_info(image: Image, target: Format) -> TensorInfo:
    """Planar channels stay so, where the target can have them."""
    if not target.holds(image.height, image.width):
        raise ValueError(
            f"{target.name!r} has shape {target.shapes}; "
            f"got H = {image.height} and W = {image.width}"
        )
    is_planar = image.layout.endswith("CHW") and not target.is_yuv
    axes = "HW" if not target.channels else "CHW" if is_planar else "HWC"
    layout = "N" * ("N" in image.layout) + axes
    rows = image.height * 3 // 2 if target.is_stacked else image.height
    lengths = {"N": image.pictures, "H": rows, "W": image.width, "C": target.channels}
    return TensorInfo([lengths[letter] for letter in layout], UINT8, None, layout)

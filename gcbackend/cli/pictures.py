"""Pictures as HWC arrays of three or four channels: read, drawn and written."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

Picture = NDArray[Any]

_PNG_BIT_DEPTH_OFFSET = 24


def read_picture(path: Path) -> Picture:
    """Upright, as RGB or RGBA. 16-bit grey gives uint16, and everything else uint8."""
    with path.open("rb") as file:
        try:
            return _decode(file if file.seekable() else io.BytesIO(file.read()))
        except UnidentifiedImageError:
            raise ValueError(f"{path} is not a picture that can be read; use PNG or JPEG") from None
        except Image.DecompressionBombError as error:
            raise ValueError(f"{path} is too large; use a smaller picture. {error}") from None
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"{path} is damaged ({error}); use a whole PNG or JPEG") from None


def _decode(file: BinaryIO) -> Picture:
    image = Image.open(file, formats=("PNG", "JPEG"))
    ImageOps.exif_transpose(image, in_place=True)
    key = image.info.get("transparency")
    if image.mode.startswith("I"):  # Converting would clip it to 8 bits.
        colours = np.dstack([np.asarray(image, np.uint16)] * 3)
    elif image.mode in ("P", "LA", "RGBA") and image.has_transparency_data:
        return np.asarray(image.convert("RGBA"))
    else:
        colours = np.asarray(image.convert("RGB"))
    if key is None:
        return colours

    # One colour is transparent. Pillow scales the pixels to 8 bits, but leaves that key as it is.
    file.seek(_PNG_BIT_DEPTH_OFFSET)
    depth = file.read(1)[0]
    samples: Picture = colours
    if depth < 8:
        samples = colours >> 8 - depth
    elif depth == 16 and image.mode == "RGB":
        samples = colours.astype(np.uint16) << 8 | _low_bytes(file)
    opaque = (samples != np.bitwise_and(key, (1 << depth) - 1)).any(axis=2)
    return np.dstack([colours, opaque.astype(colours.dtype) * np.iinfo(colours.dtype).max])


def _low_bytes(file: BinaryIO) -> Picture:
    """Of a 16-bit RGB PNG. Pillow keeps the high bytes, so it is told the opposite byte order."""
    image = Image.open(file, formats=("PNG",))
    image.tile = [(*tile[:3], "RGB;16L") for tile in image.tile]  # type: ignore[misc]
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(image)


def draw_test_card(height: int = 480, width: int = 640) -> Picture:
    """Colour bars around a disc of ever finer rings."""
    y, x = np.indices((height, width))
    bar = 7 - 8 * x // width
    bars = np.dstack([bar >> 1 & 1, bar >> 2, bar & 1]) * (1 - 0.6 * y / height)[..., None]
    radius = np.hypot(y - height / 2, x - width / 2)[..., None] / (0.4 * height)
    rings = np.cos(0.35 * height * radius**2) > 0
    card: Picture = (255 * np.where(radius < 1, rings, bars)).astype(np.uint8)
    return card


def write_side_by_side(path: Path, *pictures: Picture) -> None:
    """An 8-bit PNG."""
    sheet = np.hstack(pictures)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((sheet >> 8 * (sheet.itemsize - 1)).astype(np.uint8)).save(path)

"""Pictures as HWC arrays of three or four channels: read, drawn and written."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

Picture = NDArray[Any]


def read_picture(path: Path) -> Picture:
    """Upright, as RGB or RGBA. 16-bit grey gives uint16, and everything else uint8."""
    with path.open("rb") as file:
        try:
            image = Image.open(file, formats=("PNG", "JPEG"))
            ImageOps.exif_transpose(image, in_place=True)
        except UnidentifiedImageError:
            raise ValueError(f"{path} is not a picture that can be read; use PNG or JPEG") from None
        except Image.DecompressionBombError as error:
            raise ValueError(f"{path} is too large; use a smaller picture. {error}") from None
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"{path} is damaged ({error}); use a whole PNG or JPEG") from None
    if image.mode.startswith("I"):  # Converting would clip it to 8 bits.
        return np.dstack([np.asarray(image, np.uint16)] * 3)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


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

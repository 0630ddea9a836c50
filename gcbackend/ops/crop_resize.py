"""Boxes of images, each scaled to one size. The shader is `shaders/ops/crop_resize.comp`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_choice, check_count
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import FLOAT32, Array, DType
from gcbackend.ops.concat import concat
from gcbackend.ops.examples import COLOUR, example
from gcbackend.ops.gather import check_on_host, gather, host_indices
from gcbackend.ops.sampling import (
    as_batch,
    as_float32,
    as_image_tensor,
    as_pair,
    check_real,
    sample,
)
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample.sampler import Interpolator, Pair, Taps
from gcbackend.tensors.calls import as_tensor_or_array
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

# Edges below 2 to this power give positions that fit 32-bit integers, with room for a border.
_FAR_BITS = 30


def crop_resize(
    x: Any,
    boxes: ArrayLike,
    size: Sequence[int],
    *,
    batch_indices: ArrayLike | None = None,
    interpolation: str = "linear",
    border: str | None = None,
    constant: ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A batch of N boxes, each scaled to a (height, width) `size` by "nearest" or "linear".

    `boxes` is (N, 4): x1, y1, x2, y2 as pixel edges. One that is empty or not finite gives zeros.
    They are all of one image, or one of each, unless `batch_indices` names their images.
    The default border is "replicate".
    """
    size, edge = as_pair(size, "size"), Border.of(border, constant)
    interpolation = as_choice(interpolation, Interpolator.KINDS, "interpolation")
    x = as_batch(as_image_tensor(x, out, boxes, batch_indices, constant), layout)
    given = as_tensor_or_array(boxes, "boxes")
    check_real(given, "boxes")
    if given.shape == (0,):
        given = given.reshape(0, 4)
    if given.shape[1:] != (4,):
        raise ValueError(f"boxes must have shape (N, 4), as x1, y1, x2, y2; got {given.shape}")
    count, images = given.shape[0], x.shape[0]
    if batch_indices is not None:
        items = _with_pictures(given, batch_indices, x)
    elif images in (1, count) or not count:
        items = as_float32(given, x.device)
    else:
        raise ValueError(f"got {count} boxes for {images} images: say whose with batch_indices")
    options = size, interpolation, items.info
    return sample("crop_resize", x, _Crops, options, None, out, edge, constant, (items,))


def _with_pictures(boxes: Array | Tensor, indices: Any, x: Tensor) -> Tensor:
    """Each box and then its picture in one row, so that they take one binding."""
    indices = indices if isinstance(indices, Tensor) else host_indices(indices)
    count, images = boxes.shape[0], x.shape[0]
    if indices.shape != (count,):
        raise ValueError(f"batch_indices must have shape ({count},), got {indices.shape}")
    if not isinstance(indices, Tensor):
        check_count(count, "batch_indices")
        check_on_host(indices, (images,), 0)
        numbers = _numbered(indices.astype(np.int64) % max(images, 1))
        if not isinstance(boxes, Tensor):
            with np.errstate(over="ignore"):
                return as_input(np.hstack([boxes.astype(FLOAT32), numbers]), x.device)
        pictures = as_input(numbers, x.device)
    elif count and not images:
        raise IndexError("batch_indices are out of range, since x has no images")
    else:
        pictures = gather(as_input(_numbered(np.arange(images)), x.device), indices)
    return concat([as_float32(boxes, x.device), pictures], 1)


def _numbered(pictures: Array) -> Array:
    """A column of integers in float32's bits. They count from 1, since a gather fills with 0."""
    return (pictures[:, None] + 1).astype(np.uint32).view(FLOAT32)


class _Crops(Interpolator):
    path = "ops/crop_resize.comp"
    leaves_blanks = True

    def __init__(
        self, source_size: Pair, dtype: DType, size: Pair, interpolation: str, items: TensorInfo
    ) -> None:
        super().__init__(interpolation, dtype)
        self.output_size, self.inputs = size, (items,)
        self.pictures, self.chooses_pictures = items.shape[0], items.shape[1] > 4
        self.defines = {"CHOOSES_PICTURES": self.chooses_pictures, "FAR_BITS": _FAR_BITS}
        y, x = (ceil_div(1 << 63, length) for length in size)
        self.parameters = {"half_pixels": (x, x >> 32, y, y >> 32)}

    def picture_of(self, item: Array, picture: int) -> int | None:
        if self.chooses_pictures:
            picture = int(item.view(np.uint32)[4]) - 1
        is_box = np.isfinite(item[:4]).all() and (item[2:4] > item[:2]).all()
        return picture if is_box and picture >= 0 else None

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        box, (height, width) = inputs[0][:4].astype(np.float64), self.output_size
        return self._taps_along(box[1::2], rows, height), self._taps_along(box[::2], columns, width)

    def _taps_along(self, edges: Array, pixels: Array, length: int) -> Taps:
        _, exponent = np.frexp(abs(edges).max())
        start, stop = np.ldexp(edges, min(_FAR_BITS - exponent, 0))
        positions = start + (2 * pixels + 1) * (stop - start) / (2 * length) - 0.5
        return self.taps_at(np.floor(positions * 2**self.bits + 0.5).astype(np.int64))


EXAMPLES = [
    example(crop_resize, "", "uint8", COLOUR, TensorInfo((16, 4), FLOAT32), size=(224, 224)),
]

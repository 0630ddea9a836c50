"""A list of pictures of any sizes, as the input of a function that makes one batch of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.indexing import indexed, key_along
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import name_of
from gcbackend.core.numbers import Array, stored_zeros
from gcbackend.runtime.registry import resolve
from gcbackend.schedules.images import Image
from gcbackend.schedules.sample.sampler import Pair
from gcbackend.tensors.calls import as_tensors, check_matches, device_of
from gcbackend.tensors.execute import common_device
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.storage import check_writeable, share_elements
from gcbackend.tensors.tensor import Tensor


def is_picture_list(x: Any) -> bool:
    """Nested lists of numbers, and a list of rows, are one image."""
    if not isinstance(x, list | tuple):
        return False
    return not x or (not isinstance(x[0], list | tuple) and _rank(x[0]) > 1)


def _rank(x: Any) -> int:
    return int(x.ndim if hasattr(x, "ndim") else np.ndim(x))


def pictures_and_batch(
    given: Sequence[Any],
    size: Pair,
    layout: str | None,
    out: Tensor | None,
    is_partial: bool,
    constant: Any,
) -> tuple[list[Tensor | Array], str, Tensor]:
    """The pictures, their layout, and the batch, whose items may then be written one by one.

    `layout` is that of a picture or of the batch. A new batch holds real zeros if `is_partial`.
    """
    if not given:
        raise ValueError("x is an empty list, but a batch needs at least one picture")
    as_tensors(out=out)  # Refuses an `out` that is no tensor.
    pictures = [x if isinstance(x, Tensor) else as_ndarray(x) for x in given]
    infos = [x.info if isinstance(x, Tensor) else TensorInfo(x.shape, x.dtype) for x in pictures]
    if isinstance(layout, str) and len(layout) > infos[0].ndim:
        layout = layout.removeprefix("N")
    first, *others = (_resized(info, size, layout, number) for number, info in enumerate(infos))
    for number, other in enumerate(others, 1):
        _check_alike(first, other, number, out)
    one = indexed(first, key_along(first.shape, 0, None))
    # The default layout of three axes is not NHW, so that one is always named.
    is_named = layout or first.ndim == 2 or any(name_of(info.layout) for info in infos)
    shape = (len(infos), *first.shape)
    batch = TensorInfo(shape, one.dtype, one.quantization, one.layout if is_named else None)
    assert first.layout
    if out is None:
        out = Tensor(batch, resolve(device_of(*pictures, constant)))
        if is_partial:
            out[...] = stored_zeros(batch)
    check_matches(out.info, batch, "out")
    check_writeable(out, "out")
    common_device([*(x for x in pictures if isinstance(x, Tensor)), out])
    # An earlier result must not overwrite a picture that is still to be read.
    safe = [x.copy() if isinstance(x, Tensor) and share_elements(x, out) else x for x in pictures]
    return safe, first.layout, out


def _resized(info: TensorInfo, size: Pair, layout: str | None, number: int) -> TensorInfo:
    image = Image.of(info, layout)
    if "N" in image.layout or not image.height * image.width:
        raise ValueError(
            f"item {number} of x has shape {info.shape} and layout {image.layout}, but a list "
            "holds single pictures (HW, HWC or CHW) of at least one pixel"
        )
    if info.quantization and info.quantization.axis in (image.height_axis, image.width_axis):
        raise ValueError(f"picture {number} is quantised along its height or width: dequantize it")
    return TensorInfo(image.resized(info.shape, *size), info.dtype, info.quantization, image.layout)


def _check_alike(first: TensorInfo, other: TensorInfo, number: int, out: Tensor | None) -> None:
    if other.dtype != first.dtype:
        raise TypeError(
            f"picture {number} has dtype {other.dtype}, but picture 0 has {first.dtype}; "
            "cast them to one dtype"
        )
    if (other.shape, other.layout) != (first.shape, first.layout):
        raise ValueError(
            f"picture {number} would become {other.layout} {other.shape}, but picture 0 "
            f"{first.layout} {first.shape}: they need the same channels and layout"
        )
    if other.quantization != first.quantization and (out is None or out.quantization is None):
        raise ValueError(
            f"pictures 0 and {number} differ in quantization: pass an out that has the result's"
        )

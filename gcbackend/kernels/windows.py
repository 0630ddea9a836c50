"""From the arguments of a simple kernel's `configure` to its border and its window."""

from typing import Any

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.regions import BorderSize, Window
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.stencil.op import shrink
from gcbackend.schedules.stencil.options import ImageOptions

_STEPS = (1, 2, 4, 8, 16)


def border_name(border: str | None, undefined: bool, constant: Any) -> str:
    if border is None:
        return "undefined" if undefined else Border.of(None, constant).value
    if Border.of(border) is not Border.UNDEFINED and undefined:
        raise ValueError(f"border_undefined=True contradicts border={border!r}: give only one")
    return border


def border_size_of(kernel_name: str, own: Any, asked: Any, largest: int) -> BorderSize:
    """The kernel's own, unless a larger one is asked for."""
    needs = _as_border_size(own, largest)
    size = needs if asked is None else _as_border_size(asked, largest)
    if any(given < needed for given, needed in zip(size, needs, strict=True)):
        raise ValueError(f"border_size must be at least {kernel_name}'s own {needs}, got {size}")
    return size


def window_step(elements: int | None, source: TensorInfo) -> int:
    name = "num_elems_processed_per_iteration"
    step = VECTOR_BYTES // source.dtype.itemsize if elements is None else as_integer(elements, name)
    if step not in _STEPS:
        raise ValueError(f"{name} must be None or one of {_STEPS}, got {step}")
    return step


def window_of(
    source: TensorInfo,
    image: Image | None,
    options: ImageOptions,
    step: int = 1,
    depth_halo: tuple[int, int] = (0, 0),
) -> Window:
    """All of the source but an undefined border, in steps along its width or its last axis."""
    anchor, shape, width_axis = (0,) * source.ndim, source.shape, source.ndim - 1
    if image:
        width_axis = image.width_axis
        if options.border == "undefined" and options.border_size:
            region = shrink(None, shape, image, options.border_size, depth_halo)
            anchor, shape = region.anchor, region.shape
    return Window(
        (start, start + length, step if axis == width_axis else 1)
        for axis, (start, length) in enumerate(zip(anchor, shape, strict=True))
    )


def _as_border_size(size: Any, largest: int) -> BorderSize:
    if not isinstance(size, BorderSize):
        raise TypeError(f"border_size must be a BorderSize, got {size!r}")
    if max(size) > largest:
        raise ValueError(f"border_size must be at most {largest} a side, got {size}")
    return size

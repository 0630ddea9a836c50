"""Conversions among colour spaces, and from and to the formats of cameras and codecs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_choice
from gcbackend.ops.color_formats import SOURCES, TARGETS
from gcbackend.ops.color_op import Conversion
from gcbackend.ops.color_steps import MATRICES
from gcbackend.ops.examples import COLOUR, GREY, example
from gcbackend.schedules.op import cached
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor


def convert_color(
    x: ArrayLike | tuple[ArrayLike, ArrayLike],
    source: str,
    target: str,
    *,
    matrix: str = "bt601",
    full_range: bool = False,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """A uint8 picture, or a batch of them, in another format. Shapes and values are OpenCV's.

    The formats are `"rgb"`, `"bgr"`, `"rgba"`, `"bgra"`, `"gray"`, `"hsv"`, `"ycrcb"`, `"nv12"`,
    `"nv21"`, `"i420"`, `"yuyv"` and `"uyvy"`. A source may also be `"bayer_rggb"`, `"bayer_grbg"`,
    `"bayer_gbrg"` or `"bayer_bggr"`, and an NV12 or NV21 one may be a pair of planes, `(y, uv)`.

    `matrix` is `"bt601"`, `"bt709"` or `"bt2020"`. With `full_range`, the YUV formats' luma runs
    from 0 to 255 rather than from 16 to 235. `layout` names the axes of `x`.
    """
    given = SOURCES[as_choice(source, SOURCES, "source")]
    wanted = TARGETS[as_choice(target, TARGETS, "target")]
    if not isinstance(full_range, bool | np.bool_):
        raise TypeError(f"full_range must be True or False, got {full_range!r}")
    options = as_choice(matrix, MATRICES, "matrix"), bool(full_range)
    planes = as_tensors(*_planes(x, source), out=out)
    if out is not None and out.quantization:
        raise TypeError("convert_color gives plain uint8, but out is quantised")
    if wanted.is_yuv and not given.has_whole_pixels and given != wanted:
        rgb = SOURCES["rgb"]
        op = _conversion(tuple(each.info for each in planes), given, rgb, *options, layout)
        planes, given, layout = [apply(op, *planes)], rgb, None
    op = _conversion(tuple(each.info for each in planes), given, wanted, *options, layout)
    return apply(op, *planes, out=out)


def _planes(x: Any, source: str) -> tuple[Any, ...]:
    """A pair of planes differs from a batch of two frames by their ranks."""
    if not (isinstance(x, tuple | list) and len(x) == 2):
        return (x,)
    if getattr(x[0], "ndim", None) == getattr(x[1], "ndim", None):
        if isinstance(x, list) or source not in ("nv12", "nv21"):
            return (x,)
    elif source not in ("nv12", "nv21"):
        raise ValueError(f"only 'nv12' and 'nv21' may be a pair of planes, got {source!r}")
    return tuple(x)


_conversion = cached(Conversion)

EXAMPLES = [
    example(convert_color, "nv12", "uint8", (720, 640), source="nv12", target="rgb"),
    example(convert_color, "hsv", "uint8", COLOUR, source="rgb", target="hsv"),
    example(convert_color, "yuyv", "uint8", COLOUR, source="rgb", target="yuyv"),
    example(convert_color, "bayer", "uint8", GREY, source="bayer_rggb", target="rgb"),
]

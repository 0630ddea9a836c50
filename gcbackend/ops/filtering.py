"""What the neighbourhood filters share: from their arguments to a `Stencil` and its inputs.

Each takes `border` ("replicate" by default, "constant", "reflect", "reflect101", "wrap" or
"undefined"), `constant` (the stored value of a constant border or one for each channel, by default
real zero) and `layout` (which axes are the image's).
"""

from typing import Any, TypeVar

from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_choice, as_integers
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import LAYOUTS, VOLUME_LAYOUTS
from gcbackend.core.numbers import DType, require_arithmetic
from gcbackend.ops.constants import constant_input, host_constant, tensor_constant_shape
from gcbackend.ops.examples import ARITHMETIC, COLOUR, GREY, ODD, USUAL, Example, example
from gcbackend.ops.pointwise import as_tensor_beside
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.op import cached
from gcbackend.schedules.stencil.formula import StencilFormula
from gcbackend.schedules.stencil.op import Stencil
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.calls import apply
from gcbackend.tensors.tensor import Tensor

# The longest side of a window that is reduced along each axis in turn.
LARGEST_SEPARABLE = 1023

# A window's depth, height and width. An image's has a depth of 1.
Sides = tuple[int, int, int]
_Value = TypeVar("_Value")


def apply_filter(
    formula: StencilFormula,
    x: Tensor | ArrayLike,
    options: ImageOptions,
    out: Tensor | None,
    dtype: DType | None = None,
) -> Tensor:
    x = as_tensor_beside(x, (options.constant,), out)
    if x._region is not None:
        options = options._replace(valid_region=x._region)
    op = filter_op(formula, x._info, None if out is None else out._info, options, dtype)
    return apply(op, x, *border_inputs(x, options), out=out)


def filter_op(
    formula: StencilFormula,
    source: TensorInfo,
    dest: TensorInfo | None,
    options: ImageOptions,
    dtype: DType | None = None,
) -> Stencil:
    """The result has `dtype` and `dest`'s quantization, or else the source's.

    The caller checks that `dest` can hold the result.
    """
    require_arithmetic(source)
    dtype = source.dtype if dtype is None else dtype
    check_result_dtype(dtype)
    quantization = source.quantization if dtype == source.dtype else None
    if dest is not None and (dest.shape, dest.dtype) == (source.shape, dtype):
        require_arithmetic(dest, "out")
        quantization = dest.quantization or quantization
    border, constant, layout, border_size, window, region = options
    if layout is not None:
        as_choice(layout, LAYOUTS, "layout")
    border, shape = Border.of(border, constant), None
    if border is Border.CONSTANT:
        axis = _channel_axis(source, layout)
        if isinstance(constant, Tensor):
            shape = tensor_constant_shape(constant, source, axis)
        elif constant is None or type(constant) in (int, float):
            shape = _checked_shape(constant, source, axis)
        else:
            shape = host_constant(constant, source, axis).shape
    where = layout, border_size, window, region if border is Border.UNDEFINED else None
    return _stencil(formula, source, dtype, quantization, border, shape, *where)


def check_result_dtype(dtype: DType) -> None:
    if dtype.kind not in "iuf" or dtype.itemsize > 4:
        raise TypeError(
            "the result's dtype must be an 8-, 16- or 32-bit integer, float16 or float32; "
            f"got {dtype}"
        )


def border_inputs(x: Tensor, options: ImageOptions) -> tuple[Tensor, ...]:
    """What follows x among the inputs of `filter_op`'s result, for its border."""
    if options.border != "constant":
        return ()
    return (constant_input(options.constant, x, _channel_axis(x._info, options.layout)),)


def filtered_axes(x: Tensor | TensorInfo | ArrayLike, layout: Any) -> int:
    """Three for a volume, and otherwise two."""
    if layout is None and isinstance(x, Tensor | TensorInfo):
        layout = x.layout
    return 3 if isinstance(layout, str) and layout in VOLUME_LAYOUTS else 2


def for_each_axis(values: tuple[_Value, ...], axes: int | None, name: str) -> tuple[_Value, ...]:
    """One value stands for all the filtered `axes`. None is two or three, as the values imply."""
    count = axes or min(max(len(values), 2), 3)
    if len(values) not in (1, count):
        hint = ": a volume needs its layout, such as layout='DHW'" * (len(values) == 3)
        raise ValueError(
            f"{name} must be one number, or one for each of "
            f"({'depth, ' * (count == 3)}height, width); got {values}{hint}"
        )
    return values * (count // len(values))


def as_size(value: Any, largest: int, axes: int | None, name: str = "size") -> Sides:
    sides = for_each_axis(as_integers(value, name), axes, name)
    if min(sides) < 1 or max(sides) > largest:
        raise ValueError(f"{name} must be from 1 to {largest} along each axis, got {value!r}")
    return sides[0] if len(sides) == 3 else 1, sides[-2], sides[-1]


def sized_examples(function: Any) -> list[Example]:
    """Those of a filter that takes a `size`."""
    return [
        example(function, "3", ARITHMETIC, GREY, size=3),
        example(function, "5", USUAL, GREY, size=5),
        example(function, "15", USUAL, GREY, size=15),
        example(function, "odd", "uint8", ODD),
        example(function, "colour", "uint8", COLOUR),
    ]


@cached
def _stencil(formula: StencilFormula, *arguments: Any) -> Stencil:
    return (formula.op or Stencil)(formula, *arguments)


@cached
def _channel_axis(source: TensorInfo, layout: str | None) -> int | None:
    return Image.of(source, layout, volumes=True).channel_axis


@cached
def _checked_shape(constant: float | None, source: TensorInfo, axis: int | None) -> tuple[int, ...]:
    return host_constant(constant, source, axis).shape

"""`(x - mean) / std` for each channel, with a change of dtype and layout in the same pass."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.arguments import as_choice, check_count, check_plain
from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.layouts import LAYOUTS
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    cast_values,
    is_castable,
    real_values,
    require_arithmetic,
)
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.rounding import rounded
from gcbackend.expr.terms import PAIR, Apply, Expr, Load, include, pairs
from gcbackend.ops.examples import COLOUR, USUAL, example
from gcbackend.ops.pointwise import as_tensor_beside
from gcbackend.schedules.bands import bands, part_in, scaled_axes
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.images import Image
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.map.pointwise import Pointwise
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.calls import apply, as_tensor_or_array
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

# One number, or one for each channel.
_Statistic = tuple[float, ...] | Tensor


def normalize(
    x: ArrayLike,
    mean: ArrayLike,
    std: ArrayLike,
    *,
    dtype: DTypeLike = "float32",
    layout: str | None = None,
    to_layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """`(x - mean) / std` as float32 or float16, with no division by 255.

    `mean` and `std` are numbers, or one for each channel, on the host or in tensors. `to_layout`,
    such as `"NCHW"`, permutes in the same pass.
    """
    means, stds = _as_statistic(mean, "mean"), _as_statistic(std, "std")
    x = as_tensor_beside(x, (means, stds), out)
    op = _normalize_op(x.info, len(means), len(stds), as_dtype(dtype), layout, to_layout)
    return apply(op, x, _coefficients(means, stds, x), out=out)


def _as_statistic(value: Any, name: str) -> _Statistic:
    """Other axes of length 1 are ignored."""
    if isinstance(value, Tensor):
        check_plain(value, name)
    array = as_tensor_or_array(value, name)
    if not (is_castable(array.dtype) if isinstance(array, Tensor) else array.dtype.kind in "fiu"):
        raise TypeError(f"{name} must be a number or one number for each channel, got {value!r}")
    if array.ndim - array.shape.count(1) > 1:
        raise ValueError(f"{name} must be one number or one for each channel, got {array.shape}")
    check_count(array.size, name)
    return array.reshape(-1) if isinstance(array, Tensor) else tuple(array.ravel().tolist())


def _coefficients(mean: _Statistic, std: _Statistic, x: Tensor) -> Tensor:
    """The pairs of a float32 mean and gain, so that no element needs a division."""
    if isinstance(mean, tuple) and isinstance(std, tuple):
        return as_input(_host_coefficients(mean, std), x.device)
    means, stds = (
        as_input(_checked(values, name), x.device) if isinstance(values, tuple) else values
        for values, name in ((mean, "mean"), (std, "std"))
    )
    return apply(_coefficients_op(means.info, stds.info), means, stds)


@lru_cache(maxsize=256)
def _host_coefficients(mean: tuple[float, ...], std: tuple[float, ...]) -> Array:
    return _paired(_checked(mean, "mean"), _checked(std, "std"))


def _checked(values: tuple[float, ...], name: str) -> Array:
    array, float32 = np.array(values, np.float64), np.finfo(np.float32)
    least, wanted = (float32.tiny, "finite and not zero") if name == "std" else (0, "finite")
    if not np.all((np.abs(array) >= least) & (np.abs(array) <= float32.max)):
        raise ValueError(f"{name} must be {wanted} as float32, got {list(values)}")
    return array


def _paired(mean: Array, std: Array) -> Array:
    mean, std = np.broadcast_arrays(mean, std)
    return pairs(mean.astype(FLOAT32), (1 / std).astype(FLOAT32))


class _Coefficients(Op):
    """`_paired` on the device. It is no `Pointwise`, which `jit` would repeat for each element."""

    name = "normalize"

    def __init__(self, mean: TensorInfo, std: TensorInfo) -> None:
        self.inputs = mean, std
        self.outputs = (TensorInfo(np.broadcast_shapes(mean.shape, std.shape), PAIR),)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if any(operand.expr for operand in (*sources, *dests)):
            raise DeclinedError
        loads = (Load(x.buffer, x.view.broadcast_to(self.outputs[0].shape)) for x in sources)
        arguments = tuple(rounded(load, load.type, FLOAT32) for load in loads)
        code, preamble = "uvec2({0}.x, reciprocal_bits({1}.x))", include("ops/normalize.glsl")
        plan_map(builder, Assignment.to(dests[0], Apply(code, arguments, PAIR, preamble=preamble)))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        outputs[0][...] = _paired(*(values.astype(FLOAT32) for values in inputs))


class _Normalize(Pointwise):
    """Its second input is the coefficients. It works in the order of x's axes."""

    def __init__(
        self,
        x: TensorInfo,
        means: int,
        stds: int,
        dtype: DType,
        layout: str | None,
        to_layout: str | None,
    ) -> None:
        require_arithmetic(x)
        if dtype not in (np.float16, np.float32):
            raise TypeError(f"dtype must be float16 or float32, got {dtype}")
        needs_layout = layout is not None or to_layout is not None or (means, stds) != (1, 1)
        letters = Image.of(x, layout, volumes=True).layout if needs_layout else None
        self._axes = _permutation(letters, to_layout) if letters else tuple(range(x.ndim))
        shape = [x.shape[axis] for axis in self._axes]
        result = TensorInfo(shape, dtype, layout=to_layout or layout or x.layout)
        super().__init__("normalize", [x], result)

        channel_axis = letters.index("C") if letters and "C" in letters else None
        channels = 1 if channel_axis is None else x.shape[channel_axis]
        for name, count in ("mean", means), ("std", stds):
            if count not in (1, channels):
                raise ValueError(
                    f"{name} has {count} values, but x has {channels} channels: "
                    "give one, or one for each"
                )
        self._channel_axis = None if (means, stds) == (1, 1) else channel_axis
        lengths = [n if axis == self._channel_axis else 1 for axis, n in enumerate(x.shape)]
        self.inputs = x, TensorInfo(lengths, PAIR)

    def expr(self, x: Load, coefficients: Load) -> Expr:
        arguments = real_of(x, self.inputs[0], x.view.shape), coefficients
        code = "({0} - uintBitsToFloat({1}.x)) * uintBitsToFloat({1}.y)"
        return stored(Apply(code, arguments, "float", cost=2), self.result)

    def compute(self, x: Array, coefficients: Array) -> Array:
        mean, gain = np.moveaxis(coefficients[..., None].view(FLOAT32), -1, 0)
        return cast_values((real_values(x, self.inputs[0]) - mean) * gain, self.result.dtype)

    def assignments(self, sources: Sequence[Operand], dests: Sequence[Operand]) -> list[Assignment]:
        (x, coefficients), (dest,) = sources, dests
        repeated = Load(coefficients.buffer, coefficients.view.broadcast_to(x.view.shape))
        in_order = Load(dest.buffer, dest.view.permuted(np.argsort(self._axes).tolist()))
        return [Assignment(in_order, self.expr(x.load, repeated))]

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        result = outputs[0].transpose(np.argsort(self._axes))
        for band in bands(result.shape, scaled_axes(*self.inputs)):
            part_in(band, result)[...] = self.compute(*(part_in(band, each) for each in inputs))

    def reach(self, axis: int) -> Reach | None:
        source = self._axes[axis]
        return None if source == self._channel_axis else Reach((source, None))

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        if (region := regions[0]) is None:
            return None
        anchor, shape = ([each[a] for a in self._axes] for each in (region.anchor, region.shape))
        return ValidRegion(anchor, shape)


def _permutation(layout: str, to_layout: str | None) -> tuple[int, ...]:
    allowed = [known for known in LAYOUTS if sorted(known) == sorted(layout)]
    letters = layout if to_layout is None else to_layout
    return tuple(map(layout.index, as_choice(letters, allowed, f"to_layout, from {layout},")))


_coefficients_op, _normalize_op = cached(_Coefficients), cached(_Normalize)

_IMAGENET: dict[str, Any] = {"mean": (124, 116, 104), "std": (58, 57, 57)}
EXAMPLES = [
    example(normalize, "", USUAL, COLOUR, **_IMAGENET),
    example(normalize, "planes", "uint8", COLOUR, **_IMAGENET, to_layout="NCHW"),
]

"""The op that applies one of the `FORMULAS` to tensors and scalars, which broadcast and promote."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    as_stored,
    dtype_code,
    real_values,
    require_arithmetic,
    stored_values,
)
from gcbackend.core.promotion import promoted
from gcbackend.core.quantization import Quantization
from gcbackend.expr.quantization import real_of, stored
from gcbackend.expr.rounding import Rounded, float_of, rounded
from gcbackend.expr.terms import Apply, Expr, Load, include
from gcbackend.ops.cast import converted
from gcbackend.ops.formulas import ARITHMETIC, FORMULAS, ROUNDINGS
from gcbackend.schedules.map.pointwise import (
    Option,
    Pointwise,
    as_float32,
    broadcast_axes,
    check_quantization,
    result_like,
)
from gcbackend.schedules.op import cached

BOOL, INT32 = np.dtype(bool), np.dtype(np.int32)
_WIDE_BITS = include("ops/elementwise/wide_bits.glsl")
# More branches than any launch may gather, so that `jit` never moves a loop into another.
_LOOP = 1000


class Scalar(NamedTuple):
    """An operand that is one number. The op never knows its value."""

    dtype: DType
    # A weak one, as Python's numbers are, has a say only if the others are of a lower kind.
    is_weak: bool = True
    # The dtype of the tensor that holds it, or None if the host does.
    held_as: DType | None = None

    @property
    def quantization(self) -> None:
        return None


Description = TensorInfo | Scalar


def computed_dtype(name: str, operands: Sequence[Description]) -> DType:
    """The dtype to which a formula's operands are converted. Quantised ones count as float32."""
    formula = FORMULAS[name]
    strong, weak = list[DType](), list[DType]()
    for x in operands:
        is_weak = isinstance(x, Scalar) and x.is_weak
        (weak if is_weak else strong).append(FLOAT32 if x.quantization else x.dtype)
    dtype = promoted(*strong or weak)
    if higher := [each for each in weak if _level(each) > _level(dtype)]:
        dtype = promoted(*higher)
    if dtype.kind in "biu" and "i" not in formula.kinds:
        return FLOAT32
    if dtype.kind not in "iu" and not (dtype == BOOL and "b" in formula.kinds):
        require_arithmetic(TensorInfo((), dtype), "x" if operands[0].dtype == dtype else "y")
    if dtype.kind not in formula.kinds and not formula.file:
        given = " and ".join("quantised" if x.quantization else x.dtype.name for x in operands)
        raise TypeError(f"{name} takes integers, but its operands ({given}) promote to {dtype}")
    return dtype


def _level(dtype: DType) -> int:
    return {"b": 0, "i": 1, "u": 1}.get(dtype.kind, 2)


class _Elementwise(Pointwise):
    """`quantization` is that of `out`. With a `dtype`, the result is converted to it, and wraps."""

    # That in which it computes.
    _dtype: DType

    def __init__(
        self,
        name: str,
        operands: tuple[Description, ...],
        saturate: bool | None,
        quantization: Quantization | None = None,
        dtype: DType | None = None,
    ) -> None:
        tensors = [x for x in operands if isinstance(x, TensorInfo)]
        shape, layout = broadcast_axes(*tensors)
        if name in ARITHMETIC and any(x.quantization for x in tensors):
            self._dtype, result = FLOAT32, _quantised_result(tensors, shape, layout)
        else:
            self._dtype = computed_dtype(name, operands)
            own = BOOL if FORMULAS[name].is_predicate else self._dtype
            result = TensorInfo(shape, own, layout=layout)
        loses_scale = result.quantization and not quantization
        if dtype is not None and (dtype != result.dtype or loses_scale):
            result = _replacing(result, dtype)
        if name in ARITHMETIC:
            result = result_like(result, quantization)
            self._dtype = FLOAT32 if result.quantization else self._dtype
        elif result.dtype.kind in "iu":
            check_quantization(quantization, result)
        if result.quantization and saturate is False:
            raise ValueError("a quantised result always saturates: leave out saturate=False")

        scalars = [x for x in operands if isinstance(x, Scalar)]
        is_unchecked = any(x.held_as is not None for x in scalars)
        if is_unchecked and self._dtype.kind in "iu" and self._dtype.itemsize < 4:
            # No one checks that it fits, so the op takes any int32: a uint8 plus -20 is darker.
            self._dtype = INT32
        self._function = "positive" if name in ROUNDINGS and self._dtype.kind != "f" else name
        self._formula, self._saturate = FORMULAS[self._function], bool(saturate)
        self._described = operands
        super().__init__(name, tensors, result, [Option(self._dtype, x.held_as) for x in scalars])

    def host_input(self, numbers: Sequence[float]) -> Array:
        is_first = isinstance(self._described[0], Scalar)
        name = "the number" if self.name not in ARITHMETIC else "x" if is_first else "y"
        for number in numbers:
            # An integer must fit.
            as_stored(number, self._dtype, name)
        return super().host_input(numbers)

    def expr(self, *given: Expr) -> Expr:
        if self._dtype.kind in self._formula.kinds:
            element = self._on_bits([self._bits(*each) for each in self._in_order(given)])
        else:
            reals = tuple(self._real(*each) for each in self._in_order(given))
            code = f"pointwise_{self._function}({_places(len(reals))})"
            preamble = include(f"ops/{self._formula.file}.glsl")
            real = Apply(code, reals, "float", self._formula.cost, preamble=preamble)
            element = stored(real, self.result)
        assert isinstance(element.type, np.dtype)
        return converted(element, element.type, self.result.dtype, self._saturate)

    def compute(self, *given: Array | Rounded) -> Array:
        takes_bits = self._dtype.kind in self._formula.kinds
        dtype = self._dtype if takes_bits else FLOAT32
        arrays = [_values(x, info).astype(dtype) for x, info in self._in_order(given)]
        if not takes_bits:
            return stored_values(self._formula.numpy(*arrays).astype(FLOAT32), self.result)
        if not self._saturate:
            return np.asarray(self._formula.numpy(*arrays)).astype(self.result.dtype)
        # A product of two uint32 needs all 64 bits, and only Python's own integers have more.
        is_unsigned = self.name == "multiply" and dtype == np.uint32
        wide = object if dtype.itemsize == 8 else np.uint64 if is_unsigned else np.int64
        exact = self._formula.numpy(*(x.astype(wide) for x in arrays))
        bounds = np.iinfo(self.result.dtype)
        return np.asarray(np.clip(np.asarray(exact, wide), bounds.min, bounds.max), bounds.dtype)

    def _in_order(self, given: Sequence[Any]) -> list[tuple[Any, Description]]:
        """A `Pointwise` is given the tensors first, and then the scalars."""
        count = len(self._operands)
        tensors, scalars = iter(given[:count]), iter(given[count:])
        return [(next(scalars if isinstance(x, Scalar) else tensors), x) for x in self._described]

    def _real(self, x: Expr, info: Description) -> Expr:
        """An operand as a GLSL float."""
        if isinstance(info, Scalar):
            dtype = self._dtype
        elif info.quantization:
            return real_of(x, info, self.result.shape)
        else:
            dtype = info.dtype
        # Some drivers flush a subnormal float16 as they unpack it, which only ARITHMETIC allows.
        may_flush = dtype == np.float16 and self.name not in ARITHMETIC
        if may_flush or dtype == BOOL or dtype.itemsize == 8:
            x, dtype = _promoted_bits(x, dtype, FLOAT32), FLOAT32
        if isinstance(info, Scalar):
            return float_of(x, dtype)
        return real_of(x, TensorInfo((), dtype), ())

    def _bits(self, x: Expr, info: Description) -> Expr:
        """An operand as an element of the dtype in which the op computes."""
        if isinstance(info, Scalar):
            return x
        assert isinstance(x, Load)
        return (
            as_float32(x, info) if info.quantization else _promoted_bits(x, info.dtype, self._dtype)
        )

    def _on_bits(self, arguments: list[Expr]) -> Apply:
        dtype, formula = self._dtype, self._formula
        is_wide, is_arithmetic = dtype.itemsize == 8, self.name in ARITHMETIC
        places = _places(len(arguments), "" if is_wide else ".x")
        places += f", {self._saturate}".lower() * is_arithmetic
        code = f"pointwise_{self._function}({dtype_code(dtype)}, {places})"
        if is_wide:
            branches = _LOOP if self.name == "pow" else 2 * self.name.endswith("shift")
            cost = 5 * formula.bits_cost
            return Apply(code, tuple(arguments), dtype, cost, branches, True, _WIDE_BITS)
        preamble = include(f"ops/{formula.file if is_arithmetic else 'elementwise/bits'}.glsl")
        result = BOOL if formula.is_predicate else dtype
        return Apply(
            f"uvec2({code}, 0u)", tuple(arguments), result, formula.bits_cost, preamble=preamble
        )


elementwise_op = cached(_Elementwise)


def _places(count: int, suffix: str = "") -> str:
    return ", ".join(f"{{{place}}}{suffix}" for place in range(count))


def _promoted_bits(x: Expr, source: DType, dest: DType) -> Expr:
    """As `converted`, for a dtype that promotion gives, and with none of its branches."""
    if source == BOOL:
        # Any byte but zero is True.
        one = int(np.ones((), dest).view(f"u{dest.itemsize}"))
        return Apply(f"uvec2(min({{0}}.x, 1u) * {one}u, 0u)", (x,), dest)
    if source.itemsize == 8 and dest == FLOAT32:
        return Apply("uvec2({0}.x, 0u)", (replace(rounded(x, source, dest), cost=40),), dest, 0)
    if dest.itemsize == 8 and source != dest:
        code = f"wide_integer_of({dtype_code(source)}, {{0}})"
        return Apply(code, (x,), dest, is_wide=True, preamble=_WIDE_BITS)
    return converted(x, source, dest)


def _values(x: Array | Rounded, info: Description) -> Array:
    if isinstance(x, Rounded):
        return x.element
    return real_values(x, info) if isinstance(info, TensorInfo) and info.quantization else x


def _replacing(result: TensorInfo, dtype: DType) -> TensorInfo:
    if result.quantization or not np.can_cast(result.dtype, dtype, "same_kind"):
        raise TypeError(
            f"the result has dtype {result.dtype}, so it cannot replace a tensor of {dtype}; "
            "convert with astype, or with dequantize where either is quantised"
        )
    if dtype.kind not in "iu":
        require_arithmetic(TensorInfo((), dtype))
    return TensorInfo(result.shape, dtype, layout=result.layout)


def _quantised_result(
    tensors: Sequence[TensorInfo], shape: tuple[int, ...], layout: str | None
) -> TensorInfo:
    """Like the first quantised operand. A plain one must be 0-d, and is then a real value."""
    if any(x.shape and not x.quantization for x in tensors):
        raise TypeError("only one of x and y is quantised: use quantize or dequantize on one")
    x, *others = (each for each in tensors if each.quantization)
    for y in others:
        if x.dtype != y.dtype:
            raise TypeError(
                f"x is quantised {x.dtype} and y is quantised {y.dtype}, but they must share a "
                "dtype: use quantize on one, or dequantize on both"
            )
    require_arithmetic(x)
    own = x.quantization
    if own and own.axis is not None:
        axis = own.axis + len(shape) - x.ndim
        scales, zeros = (np.broadcast_to(v, shape[axis]) for v in (own.scale, own.zero_point))
        own = Quantization(scales, zeros, axis)
    return TensorInfo(shape, x.dtype, own, layout)

"""Evenly spaced numbers: arange and linspace. Each is NumPy's float64 value, rounded once more."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.arguments import as_integer, check_plain
from gcbackend.core.bindings import bind
from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.numbers import (
    FLOAT32,
    Array,
    DType,
    as_number,
    as_stored,
    bits_of,
    cast_values,
    dtype_code,
    is_castable,
)
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Variant
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import Example
from gcbackend.ops.filling import destination
from gcbackend.runtime.device import Device
from gcbackend.schedules.builder import DeclinedError, PlanBuilder, largest_group
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.calls import as_tensors, device_of
from gcbackend.tensors.execute import execute
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

# An element that is computed in float64 takes about as long as so many reads.
_FLOAT64_WORK = 64


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """The numbers from `start`, in steps, up to but without `stop`. One number alone is `stop`.

    They are float32 if any argument is a float, and otherwise int32, or int64 if that is too small.
    """
    device = device or device_of(out, start, stop, step)
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = map(_as_finite, (start, stop, step), ("start", "stop", "step"))
    if not step:
        raise ValueError("step must not be zero")
    if all(isinstance(number, int) for number in (start, stop, step)):
        count = max(int(-((start - stop) // step)), 0)
        is_small = all(-(2**31) <= end < 2**31 for end in (start, start + (count - 1) * step))
        default = "int32" if is_small or not count else "int64"
    else:
        count = math.ceil(_as_finite(max((stop - start) / step, 0), "(stop - start) / step"))
        default = "float32"
    info = _described(count, default if dtype is None else dtype)
    if info.dtype.kind not in "iu":
        # The step that NumPy takes.
        start, step = float(start), float(start + step) - float(start) if count > 1 else 0.0
    elif start % 1 or step % 1:
        raise ValueError(f"start and step must be whole for {info.dtype}, got {start} and {step}")
    else:
        start, step = int(start), int(step)
    return _sequence("arange", start, step, start + (count - 1) * step, info, device, out)


def linspace(
    start: float | Tensor,
    stop: float | Tensor,
    /,
    num: int = 50,
    *,
    dtype: DTypeLike | None = None,
    device: Device | str | None = None,
    endpoint: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, by default float32. Integers are floored.

    An end may be a 0-d tensor, which is not read: the arithmetic is then float32's.
    """
    if (num := as_integer(num, "num")) < 0:
        raise ValueError(f"num must not be negative, got {num}")
    info = _described(num, FLOAT32 if dtype is None else dtype)
    if isinstance(start, Tensor) or isinstance(stop, Tensor):
        result = destination(info, device or device_of(out, start, stop), out)
        return _between_tensors(start, stop, endpoint, result)
    start, stop = float(_as_finite(start, "start")), float(_as_finite(stop, "stop"))
    step = _as_finite(stop - start, "stop - start") / max(num - bool(endpoint), 1)
    last = stop if endpoint and num > 1 else start + (num - 1) * step
    return _sequence("linspace", start, step, last, info, device, out)


def _between_tensors(start: Any, stop: Any, endpoint: bool, result: Tensor) -> Tensor:
    if result.dtype not in (np.float16, np.float32):
        raise TypeError(f"an end is a tensor, so dtype must be float16 or float32: {result.dtype}")
    start, stop, _ = as_tensors(start, stop, result)
    for name, end in ("start", start), ("stop", stop):
        check_plain(end, name)
        if end.ndim:
            raise TypeError(f"{name} must be a real number, but it has shape {end.shape}")
    share = linspace(0, 1, result.size, device=result.device, endpoint=endpoint)
    values = (1 - share) * start.astype(FLOAT32) + share * stop.astype(FLOAT32)
    result[...] = values.astype(result.dtype, copy=False)
    return result


def _as_finite(value: Any, name: str) -> float:
    number = as_number(value.item() if isinstance(value, Tensor) else value, name)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, got {number}")
    return number


def _described(count: int, dtype: DTypeLike) -> TensorInfo:
    dtype = as_dtype(dtype)
    if dtype.kind == "b" or not is_castable(dtype):
        raise TypeError(f"dtype must be an integer or a real float, got {dtype}")
    return TensorInfo(count, dtype)


def _sequence(
    name: str,
    start: float,
    step: float,
    last: float,
    info: TensorInfo,
    device: Device | str | None,
    out: Tensor | None,
) -> Tensor:
    """Python integers step exactly, and floats in float64."""
    result = destination(info, device, out)
    if not info.size:
        return result
    if info.dtype.kind in "iu":
        as_stored(math.floor(start), info.dtype, "the first value")
        stored = as_stored(math.floor(last), info.dtype, "the last value")
    else:
        stored = cast_values(last, info.dtype)
    is_exact = isinstance(step, int)
    bits = [int(x) % 2**64 if is_exact else bits_of(np.array(x)) for x in (start, step)]
    terms = as_input(np.array([*bits, bits_of(stored)], np.uint64), result.device)
    execute(_sequence_op(name, info, is_exact), [terms], [result])
    return result


class _Sequence(Op):
    """Its input has the bits of the start, of the step, and of the last element as it is stored."""

    def __init__(self, name: str, result: TensorInfo, is_exact: bool) -> None:
        self.name, self._is_exact = name, is_exact
        self.inputs, self.outputs = (TensorInfo(3, np.uint64),), (result,)

    @property
    def moved_bytes(self) -> int:
        return self.outputs[0].nbytes

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (terms,), (dest,), (result,), limits = sources, dests, self.outputs, builder.limits
        if not (terms.is_plain and dest.is_plain):
            raise DeclinedError
        group_size = largest_group(builder.tuning.gpu.group_size, limits)
        turns = builder.tuning.map.sequence_words
        shader = Variant.of(
            "ops/sequence.comp",
            DTYPE=dtype_code(result.dtype),
            EXACT=self._is_exact,
            GROUP_SIZE=group_size,
            TURNS=turns,
        )
        most = round_down(limits.max_binding_bytes, max(limits.offset_alignment, VECTOR_BYTES))
        for first in range(0, result.nbytes, most):
            nbytes, itemsize = min(most, result.nbytes - first), result.dtype.itemsize
            builder.launch(
                shader,
                {"first": first // itemsize, "last": result.size - 1, "bytes": nbytes},
                ceil_div(nbytes, group_size * turns * WORD_BYTES),
                [
                    bind(terms.number, *terms.view.extent, limits),
                    bind(dest.number, first, first + nbytes, limits),
                ],
                work=nbytes // min(itemsize, WORD_BYTES) * (1 if self._is_exact else _FLOAT64_WORK),
            )

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (terms,), (result,) = inputs, outputs
        dtype: DType = np.dtype(np.uint64 if self._is_exact else np.float64)
        start, step = terms[:2].view(dtype)
        values = np.arange(result.size, dtype=dtype) * step + start
        if not self._is_exact and result.dtype.kind in "iu":
            values = np.floor(values)
        result[...] = cast_values(values, result.dtype, saturate=not self._is_exact)
        result.view(f"u{result.itemsize}")[-1] = terms[2]


_sequence_op = cached(_Sequence)

EXAMPLES = (
    Example("arange", lambda x: arange(x.size, dtype=x.dtype), "int32 float32", ((1000,),)),
)

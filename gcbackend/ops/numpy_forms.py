"""NumPy's moves on tensors, with NumPy's argument meanings."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_array, as_axis, as_integers, check_plain
from gcbackend.ops import concat, gather
from gcbackend.ops.split import as_sizes, part_lengths
from gcbackend.tensors.storage import share_elements
from gcbackend.tensors.tensor import Tensor

_Form = Callable[..., Any]


def _or_numpy(form: _Form) -> _Form:
    """Leave a call that no device takes to NumPy, which gives an array or its own error."""

    @functools.wraps(form)
    def attempt(*args: Any, **kwargs: Any) -> Any:
        try:
            return form(*args, **kwargs)
        except (TypeError, ValueError):
            # NumPy could not write to a tensor, and would hide the reason.
            if isinstance(kwargs.get("out"), Tensor):
                raise
            return NotImplemented

    return attempt


def shares_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    return isinstance(a, Tensor) and isinstance(b, Tensor) and share_elements(a, b)


@_or_numpy
def transpose(a: Tensor, axes: Any = None) -> Tensor:
    return a.transpose(axes)


@_or_numpy
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    if mode not in ("raise", "wrap", "clip"):
        return NotImplemented
    a = a if isinstance(a, Tensor) else as_array(a, "a")
    _check_not_mixed([a], a.dtype, out)
    check_plain(indices, "indices")
    return gather.gather(a, indices, axis, mode=mode, out=out)


@_or_numpy
def split(ary: Any, indices_or_sections: Any, axis: Any = 0) -> Any:
    if not isinstance(ary, Tensor):
        return NotImplemented
    axis = as_axis(axis, ary.ndim)
    if np.ndim(indices_or_sections):
        cuts = [None, *as_integers(indices_or_sections, "cut points"), None]
    else:
        lengths = part_lengths(as_sizes(indices_or_sections), ary.shape[axis])
        cuts = [0, *itertools.accumulate(lengths)]
    return [ary[(slice(None),) * axis + (slice(*pair),)] for pair in itertools.pairwise(cuts)]


@_or_numpy
def concatenate(arrays: Any, axis: Any = 0, out: Any = None, **options: Any) -> Tensor:
    if axis is None:
        arrays, axis = [part.reshape(-1) for part in map(_as_part, arrays)], 0
    return _join(concat.concat, arrays, axis, out, **options)


@_or_numpy
def stack(arrays: Any, axis: Any = 0, out: Any = None, **options: Any) -> Tensor:
    return _join(concat.stack, arrays, axis, out, **options)


def _join(
    join: Callable[..., Tensor],
    arrays: Any,
    axis: Any,
    out: Any,
    dtype: Any = None,
    casting: Any = "same_kind",
) -> Tensor:
    parts = [_as_part(part) for part in arrays]
    # On empty arrays, NumPy applies its rules for promotion and casting at no cost.
    samples = [np.empty(0, each) for each in dict.fromkeys(part.dtype for part in parts)]
    dest = np.empty(0, out.dtype) if isinstance(out, Tensor) else None
    dtype = np.concatenate(samples, out=dest, dtype=dtype, casting=casting).dtype
    _check_not_mixed(parts, dtype, out)
    parts = [part.astype(dtype, copy=False) for part in parts]
    return join(parts, axis, out=out)


def _check_not_mixed(parts: list[Any], dtype: Any, out: Any) -> None:
    """Stored values keep their meaning only among quantised tensors of one dtype."""
    operands = parts if out is None else [*parts, out]
    quantised = [x for x in operands if isinstance(x, Tensor) and x.quantization]
    if quantised and sum(x.dtype == dtype for x in quantised) < len(operands):
        raise TypeError(
            "quantised tensors mix only with quantised ones of their dtype: use dequantize"
        )


def _as_part(part: Any) -> Any:
    # NumPy's releases differ on the dtype that a Python number brings.
    if type(part) in (int, float, complex):
        raise TypeError(f"the parts must be arrays or tensors, got the number {part!r}")
    return part if isinstance(part, Tensor) else as_array(part, "a part")

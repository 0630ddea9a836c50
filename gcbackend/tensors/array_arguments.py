"""The tensors that a jitted function gets in place of its array arguments."""

from typing import Any, Self

import numpy as np

from gcbackend.core.numbers import DType
from gcbackend.tensors.host import narrowed
from gcbackend.tensors.tensor import Tensor


class ArrayArgument(Tensor):
    """In an elementwise function it promotes as the array would, so that `jit` changes no result.

    An int64 array whose values do not fit int32 becomes an ordinary tensor instead.
    """

    __slots__ = ()

    @classmethod
    def of(cls, tensor: Tensor) -> Self:
        """`tensor` is all of its memory."""
        return cls(tensor._info, tensor._device, tensor._memory)

    @property
    def counted_dtype(self) -> DType:
        return narrowed(np.zeros((), self.dtype))

    def copy(self) -> Any:
        """A copy of int64 values may be given larger ones, so it no longer counts as int32."""
        copied = super().copy()
        is_long = self.dtype == np.int64
        return Tensor(copied._info, copied._device, copied._memory) if is_long else copied

    def _as_assigned(self, dtype: DType) -> Tensor:
        """An integer that does not fit wraps, since the host cannot check it."""
        are_integers = self.dtype.kind in "iu" and dtype.kind in "iu"
        converts = are_integers or np.can_cast(self.dtype, dtype, "same_kind")
        return self.astype(dtype, copy=False) if converts else self


class FloatArgument(ArrayArgument):
    """A 0-d result, such as `1 - alpha`, that NumPy would have made a float64."""

    __slots__ = ()


def as_numpy_would_give(result: Tensor, *operands: Any) -> ArrayArgument:
    """The result of an operator that in a plain call would have had no tensor to work on."""
    dtypes = (getattr(x, "dtype", None) for x in operands if not isinstance(x, FloatArgument))
    is_narrow = any(dtype is not None and dtype.char in "ef" for dtype in dtypes)
    is_float64 = result.dtype.kind == "f" and not (is_narrow or result.shape)
    return (FloatArgument if is_float64 else ArrayArgument).of(result)

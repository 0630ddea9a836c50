"""The tensors that a jitted function gets in place of its array arguments."""

import numpy as np

from gcbackend.core.numbers import DType
from gcbackend.tensors.host import narrowed
from gcbackend.tensors.tensor import Tensor


class ArrayArgument(Tensor):
    """In an elementwise function it promotes as the array would, so that `jit` changes no result.

    An int64 array whose values do not fit int32 becomes an ordinary tensor instead.
    """

    __slots__ = ()

    @staticmethod
    def of(tensor: Tensor) -> "ArrayArgument":
        """`tensor` is all of its memory."""
        return ArrayArgument(tensor._info, tensor._device, tensor._memory)

    @property
    def counted_dtype(self) -> DType:
        return narrowed(np.zeros((), self.dtype))

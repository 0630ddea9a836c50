"""A function, in a form that can be sent to another process."""

import functools
import pickle
from collections.abc import Callable
from typing import NamedTuple, Self

from gcbackend.dask.snapshot import snapshot
from gcbackend.runtime.device import Device
from gcbackend.tensors.tensor import Tensor

Function = Callable[[Tensor], Tensor]


class Sealed(NamedTuple):
    """A function that stays pickled until it is called.

    So the tensors that it captured go to the worker's device, and the scheduler opens none.
    """

    pickled: bytes

    @classmethod
    def of(cls, fn: Function) -> Self:
        try:
            return cls(snapshot(fn))
        except (TypeError, pickle.PicklingError) as error:
            raise TypeError(
                f"fn and all that it captures are copied by pickling, which failed: {error}"
            ) from error

    def unseal(self, device: Device) -> Function:
        """A new copy, with its tensors on the device."""
        with device:
            fn: Function = pickle.loads(self.pickled)
        return fn

    def __call__(self, x: Tensor) -> Tensor:
        return _unsealed(self, x.device)(x)


# Remembered, so that the next chunk finds a jitted function traced.
_unsealed = functools.lru_cache(maxsize=4)(Sealed.unseal)

"""What a worker does with one chunk."""

import threading
from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import DEFAULT_LAYOUTS
from gcbackend.core.numbers import Array
from gcbackend.dask.halos import Halo, along
from gcbackend.dask.places import Place
from gcbackend.dask.shipping import Sealed
from gcbackend.runtime.device import Device
from gcbackend.tensors.creation import asarray
from gcbackend.tensors.tensor import Tensor

# A worker's threads take turns, so that its device holds one chunk at a time.
_turn = threading.Lock()
# With fewer positions than this beside the halo, the chunk is not what exhausts the memory.
_LEAST_HALVED = 32


class ChunkTask:
    """A function of tensors, as a function of chunks."""

    # What Dask calls these tasks.
    __name__ = "gcbackend"

    def __init__(self, fn: Sealed, device: Device | Place, layout: str | None, halo: Halo):
        self._fn, self._device, self._layout, self._halo = fn, device, layout, halo

    def __call__(self, chunk: Array) -> Array:
        with _turn, self._opened_device():
            return self._in_parts(chunk)

    def _opened_device(self) -> Device:
        return self._device.open() if isinstance(self._device, Place) else self._device

    def _in_parts(self, chunk: Array) -> Array:
        """A chunk that is too large for the device is halved, with a halo along the cut."""
        try:
            info = TensorInfo(chunk.shape, chunk.dtype, layout=self._layout)
            return checked_result(self._fn(asarray(chunk, layout=self._layout)), info).numpy()
        except MemoryError:
            spare = {
                axis: chunk.shape[axis] - 2 * max(reaches) for axis, reaches in self._halo.items()
            }
            if max(spare.values(), default=0) < _LEAST_HALVED:
                raise
        axis = max(spare, key=spare.__getitem__)
        middle, reach = chunk.shape[axis] // 2, max(self._halo[axis])
        first = self._in_parts(chunk[along(axis, None, middle + reach)])
        second = self._in_parts(chunk[along(axis, middle - reach, None)])
        halves = first[along(axis, None, middle)], second[along(axis, reach, None)]
        return np.concatenate(halves, axis)

    def __reduce__(self) -> tuple[Any, ...]:
        place = self._device if isinstance(self._device, Place) else Place.of(self._device)
        return ChunkTask, (self._fn, place, self._layout, self._halo)


def checked_result(result: object, given: TensorInfo) -> Tensor:
    if not isinstance(result, Tensor):
        raise TypeError(f"fn must return one Tensor, got {type(result).__name__}")
    letters = given.layout or DEFAULT_LAYOUTS.get(given.ndim, "")
    lengths = enumerate(zip(result.shape, given.shape, strict=False))
    changed = {axis for axis, (new, old) in lengths if new != old}
    if result.ndim != given.ndim or changed - {letters.find("C")}:
        raise ValueError(
            "fn must keep the shape, apart from the number of channels, "
            f"but made {result.shape} of {given.shape}"
        )
    return result

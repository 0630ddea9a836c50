"""Records what a function asks of a device, in place of doing it."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, cast

import numpy as np

from gcbackend.core.indexing import as_key
from gcbackend.core.info import TensorInfo
from gcbackend.core.regions import ValidRegion
from gcbackend.graph.nodes import Call, Value
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.schedules.copy.strided import assign
from gcbackend.schedules.op import Array, Op
from gcbackend.tensors.storage import Storage


class TwoDevicesError(ValueError):
    # That of the tensors which the function captured.
    captured: Device | None = None


class Cell:
    """Stands for a tensor's memory during a trace."""

    def __init__(self, nbytes: int, trace: "Trace") -> None:
        self.nbytes, self.owner = nbytes, trace.identity
        self.first = self.value = Value(nbytes)
        # Words that it must be checked against, and cells whose alarms at the call it inherits.
        self.marks: frozenset[Value | Cell] = frozenset()

    def _refuse(self) -> NoReturn:
        raise TypeError(
            "this tensor was made while jit traced a function, so it has no contents: "
            "return it from the function, alone or in a tuple, list or dict"
        )

    address = alarms = property(_refuse)


def is_traced(storage: Storage) -> bool:
    """Whether it was made during a trace, and so has no contents."""
    return isinstance(cast(object, getattr(storage, "_memory", None)), Cell)


def version_of(storage: Storage) -> Value | None:
    """Each write to a tensor that was made during a trace gives it another."""
    return cast(Cell, storage._memory).value if is_traced(storage) else None


class Trace:
    """A `Tracer`. Memory from outside has a cell too, so that tracing changes no real tensor."""

    def __init__(self) -> None:
        # Not the trace itself, which a tensor that escapes would keep alive.
        self.identity = object()
        self.device: Device | None = None
        self.calls: list[Call] = []
        self.captured: dict[Memory, tuple[Storage, Cell]] = {}
        # Captured tensors: the valid regions they came with, whose mattered, and whose changed.
        self.regions: dict[Storage, ValidRegion | None] = {}
        self.regions_read: set[Storage] = set()
        self.written: set[Storage] = set()
        self.guards: list[Callable[[], object]] = []

    def given(self, nbytes: int) -> Cell:
        """For memory that each call supplies."""
        cell = Cell(nbytes, self)
        cell.marks = frozenset([cell])
        return cell

    def cell_of(self, storage: Storage) -> Cell:
        memory: Any = storage._memory
        if isinstance(memory, Cell):
            return memory if memory.owner is self.identity else memory._refuse()
        self.regions.setdefault(storage, storage._region)
        if memory not in self.captured:
            self.captured[memory] = storage, self.given(memory.nbytes)
        return self.captured[memory][1]

    def use_device(self, device: Device) -> None:
        self.device = self.device or device
        if device is not self.device:
            error = TwoDevicesError(
                f"the tensors of a jitted function are on two devices, {self.device} and {device}; "
                "move one with to_device, outside the function"
            )
            error.captured = next((storage._device for storage in self.regions), None)
            raise error

    def allocate(self, nbytes: int) -> Memory:
        return cast(Memory, Cell(nbytes, self))

    def execute(self, operation: Op, inputs: Sequence[Storage], outputs: Sequence[Storage]) -> None:
        sources, dests = list(map(self._read, inputs)), list(map(self._write, outputs))
        inherited = sources + dests if operation.partial else sources
        marks = frozenset(mark for cell in inherited for mark in cell.marks)
        if any(info.size for info in operation.outputs):
            self._record(operation, [cell.value for cell in sources], dests)
        region = operation.valid_region([storage._region for storage in inputs])
        for storage, cell in zip(outputs, dests, strict=True):
            storage._region, cell.marks = region, marks

    def clear(self, storage: Storage) -> None:
        info, zero = storage._info, np.zeros((), storage._info.dtype)
        fill = assign(TensorInfo((), info.dtype), (), info, as_key(..., info.shape))
        if info.size:
            self._record(fill, [Value(zero.nbytes, zero)], [self._write(storage)], "zeros")

    def upload(self, storage: Storage, array: Array) -> None:
        cell, snapshot = self._write(storage), np.array(array, storage._info.dtype, order="C")
        cell.value, cell.marks, storage._region = Value(cell.nbytes, snapshot), frozenset(), None

    def download(self, storage: Storage) -> NoReturn:
        raise TypeError(
            "a tensor cannot be read while jit traces a function, since the trace serves later "
            "calls too: return the tensor and read it outside, or pass numbers as a tuple"
        )

    def transfer(self, source: Storage, dest: Storage) -> None:
        origin, cell = self._read(source), self._write(dest)
        cell.value, cell.marks, dest._region = origin.value, origin.marks, source._region

    def add_alarm(self, storage: Storage, alarm: Storage) -> None:
        self.cell_of(storage).marks |= {self.cell_of(alarm).value}

    def guard(self, read: Callable[[], object]) -> None:
        self.guards.append(read)

    def _record(
        self, operation: Op, inputs: list[Value], cells: list[Cell], name: str | None = None
    ) -> None:
        old = {Value(cell.nbytes): cell.value for cell in cells}
        bases = old if operation.partial else {}
        self.calls.append(Call((name or operation.name,), operation, tuple(inputs), (*old,), bases))
        for cell, value in zip(cells, old, strict=True):
            cell.value = value

    def _read(self, storage: Storage) -> Cell:
        cell = self.cell_of(storage)
        self.use_device(storage._device)
        if storage in self.regions and storage not in self.written:
            self.regions_read.add(storage)
        return cell

    def _write(self, storage: Storage) -> Cell:
        cell = self.cell_of(storage)
        self.use_device(storage._device)
        if cell.nbytes > storage._device.limits.max_tensor_bytes:
            # The pool refuses it, as it would without jit, before anything is planned for it.
            storage._device._backend.allocate(cell.nbytes)
        if storage in self.regions:
            self.written.add(storage)
        return cell

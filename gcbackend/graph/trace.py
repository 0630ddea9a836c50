"""Records what a function asks of a device, in place of doing it."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, cast

import numpy as np

from gcbackend.core.numbers import Array
from gcbackend.core.regions import ValidRegion
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.graph.nodes import Call, Value
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.schedules.copy.op import copy_op
from gcbackend.schedules.op import Op
from gcbackend.tensors.execute import operand_views
from gcbackend.tensors.storage import Storage, is_all_of_its_memory, view_of


class TwoDevicesError(ValueError):
    # That of the tensors which the function captured.
    captured: Device | None = None


class Cell:
    """Stands for a tensor's memory during a trace."""

    def __init__(self, nbytes: int, trace: "Trace") -> None:
        self.nbytes, self.owner = nbytes, trace.identity
        self.first = self.value = Value(nbytes)
        self.is_given = False
        # Words that it must be checked against, and cells whose error flags it inherits at a call.
        self.marks: frozenset[Value | Cell] = frozenset()

    def _refuse(self) -> NoReturn:
        raise TypeError(
            "this tensor was made while jit traced a function, so it has no contents: "
            "return it from the function, alone or in a tuple, list or dict"
        )

    address = error_flags = property(_refuse)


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
        cell.marks, cell.is_given = frozenset([cell]), True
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

    def execute(self, op: Op, inputs: Sequence[Storage], outputs: Sequence[Storage]) -> None:
        read, written = list(map(self._read, inputs)), list(map(self._write, outputs))
        pairs = list(zip(outputs, written, strict=True))
        # Those of which some contents stay.
        kept = {cell for storage, cell in pairs if op.partial or not is_all_of_its_memory(storage)}
        marks = frozenset(mark for cell in (*read, *kept) for mark in cell.marks)
        if any(info.size for info in op.outputs):
            views = operand_views(op, (*inputs, *outputs))
            sources = [Operand(cell.value, view) for cell, view in zip(read, views, strict=False)]
            # Without a copy of the view, all of the memory would be copied before the write.
            sources = [
                self._copied(x) if cell in kept else x
                for x, cell in zip(sources, read, strict=True)
            ]
            self._record(op, sources, list(zip(written, views[len(read) :], strict=True)), kept)
        region = op.valid_region([storage._region for storage in inputs])
        for storage, cell in pairs:
            storage._region, cell.marks = region, marks

    def upload(self, storage: Storage, array: Array) -> None:
        cell, snapshot = self._write(storage), np.array(array, storage._info.dtype, order="C")
        constant, view = Value(cell.nbytes, snapshot), view_of(storage)
        if cell.is_given and view.size:
            op = copy_op("assign", view.shape, view.shape, view.dtype)
            self._record(op, [Operand(constant, view)], [(cell, view)], set())
        else:
            cell.value = constant
        cell.marks, storage._region = frozenset(), None

    def download(self, storage: Storage) -> NoReturn:
        raise TypeError(
            "a tensor cannot be read while jit traces a function, since the trace serves later "
            "calls too: return the tensor and read it outside, or pass numbers as a tuple"
        )

    def add_error_flag(self, storage: Storage, error_flag: Storage) -> None:
        self.cell_of(storage).marks |= {self.cell_of(error_flag).value}

    def guard(self, read: Callable[[], object]) -> None:
        self.guards.append(read)

    def _record(
        self, op: Op, sources: list[Operand], dests: list[tuple[Cell, View]], kept: set[Cell]
    ) -> None:
        new = {cell: Value(cell.nbytes, origin=cell.first) for cell, _ in dests}
        operands = tuple(Operand(new[cell], view) for cell, view in dests)
        bases = {new[cell]: cell.value for cell in new if cell in kept}
        self.calls.append(Call((op.name,), op, tuple(sources), operands, bases))
        for cell, value in new.items():
            cell.value = value

    def _copied(self, source: Operand) -> Operand:
        view = View.dense(source.view.dtype, source.view.shape)
        cell = Cell(view.nbytes, self)
        if view.size:
            op = copy_op("copy", view.shape, view.shape, view.dtype)
            self._record(op, [source], [(cell, view)], set())
        return Operand(cell.value, view)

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

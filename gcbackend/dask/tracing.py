"""Traces a function on a tensor that has no values, to learn how far it reads along each axis.

Nothing runs, so the tensor may be as large as the whole array, and no GPU is needed.
"""

import hashlib
from collections.abc import Hashable, Sequence
from contextvars import copy_context
from typing import Any, NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.view import View
from gcbackend.dask.links import Link, Local, Provenance, ingredients, result_of
from gcbackend.dask.shipping import Function
from gcbackend.dask.strides import MemoryAxis, selection, whole_axes
from gcbackend.dask.tasks import checked_result
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.registry import device
from gcbackend.schedules.op import Op
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.execute import operand_views
from gcbackend.tensors.storage import TRACER, Storage, view_of
from gcbackend.tensors.tensor import Tensor


class Outcome(NamedTuple):
    result: TensorInfo
    # For each axis of the array. Views hide one of length 1, whose link therefore means nothing.
    links: tuple[Link, ...]
    borders: frozenset[str]
    # Equal in two runs of one tracer if they made the same calls with the same settings.
    recipe: int
    # For each view in turn, its whole axes from the innermost. Those of length 1 are missing.
    axis_orders: Sequence[Sequence[int]]


class ReadError(Exception):
    """The function reads values that a trace does not have."""


class _Unfilled(Memory):
    """Memory that holds only what is known of it, as the last view to be written saw it."""

    __slots__ = ("axes", "contents", "is_uniform")

    def __init__(self, nbytes: int, contents: Provenance) -> None:
        self.nbytes, self.error_flags = nbytes, ()
        self.contents, self.is_uniform = contents, True
        self.axes: dict[MemoryAxis, int] = {}


class ReachTracer:
    """It may run its function on several shapes."""

    def __init__(self, fn: Function) -> None:
        self._fn = fn
        self._recipes: dict[Hashable, int] = {}
        self._borders: set[str] = set()
        self._has_state = False

    def run(self, info: TensorInfo) -> Outcome:
        return copy_context().run(self._run, info)

    def allocate(self, nbytes: int) -> Memory:
        return _Unfilled(nbytes, Provenance((), self._recipe("zeros")))

    def execute(self, op: Op, inputs: Sequence[Storage], outputs: Sequence[Storage]) -> None:
        storages = [*inputs, *outputs]
        places = list(zip((x._memory for x in storages), operand_views(op, storages), strict=True))
        sources = [self._read(*place) for place in places[: len(inputs)]]
        for number, (memory, view) in enumerate(places[len(inputs) :]):
            info, given = op.outputs[number], sources
            reaches = list(map(op.reach, range(info.ndim)))
            if op.partial:
                # What the output held is one more input.
                given = [*sources, self._read(memory, view)]
                reaches = [r and r._replace(axes=(*r.axes, a)) for a, r in enumerate(reaches)]
            self._borders.update(reach.border for reach in reaches if reach and reach.border)
            call = op.name, op.settings, number, info.dtype, info.quantization
            recipe = self._recipe(call, *ingredients(given, reaches))
            self._write(memory, view, result_of(op.name, given, reaches, info.shape, recipe))

    def upload(self, storage: Storage, array: Array) -> None:
        flat = set()
        for axis in range(array.ndim):
            first = array[(slice(None),) * axis + (slice(1),)]
            if (array == first).all():
                array = first
                flat.add(axis)
        recipe = self._recipe(array.dtype, hashlib.sha256(array.tobytes()).digest())
        contents = Provenance(storage._info.shape, recipe, flat=frozenset(flat))
        self._write(storage._memory, view_of(storage), contents)

    def download(self, storage: Storage) -> None:
        if isinstance(storage._memory, _Unfilled):
            raise ReadError

    def _ignore(self, *arguments: Any) -> None: ...

    add_error_flag = guard = _ignore

    def _run(self, info: TensorInfo) -> Outcome:
        TRACER.set(self)
        self._axis_orders: list[list[int]] = []
        with device("reference") as reference:
            x = Tensor(info, reference)
            links = tuple(map(Local, range(info.ndim)))
            self._write(x._memory, view_of(x), Provenance(info.shape, self._recipe("array"), links))
            result = checked_result(self._fn(x), info)
        found = self._read(result._memory, view_of(result))
        ends = tuple(self._final_link(found, axis) for axis in range(info.ndim))
        borders = frozenset(self._borders)
        return Outcome(result.info, ends, borders, found.recipe, self._axis_orders)

    def _final_link(self, result: Provenance, axis: int) -> Link:
        if self._has_state:
            return "fn writes to a tensor that it captures"
        if not result.links:
            return Local(axis) if axis in result.flat else "the result varies with position"
        link = result.links[axis]
        return "fn moves the axis" if isinstance(link, Local) and link.axis != axis else link

    def _recipe(self, *parts: Hashable) -> int:
        return self._recipes.setdefault(parts, len(self._recipes))

    def _read(self, memory: Memory, view: View) -> Provenance:
        every_axis = frozenset(range(len(view.shape)))
        if not view.size:
            return Provenance(view.shape, self._recipe("nothing"), flat=every_axis)
        if isinstance(memory, _Unfilled) and memory.is_uniform:
            return Provenance(view.shape, memory.contents.recipe, flat=every_axis)
        whole, taken = self._locate(memory, view)
        if isinstance(memory, _Unfilled):
            axes = {old: whole[axis] for axis, old in memory.axes.items() if axis in whole}
            seen = memory.contents.moved(
                axes, view.shape, self._recipe(memory.contents.recipe, taken)
            )
        else:
            seen = Provenance(view.shape, self._recipe(memory, taken))
        return seen._replace(flat=seen.flat | every_axis.difference(view.varying_axes))

    def _write(self, memory: Memory, view: View, written: Provenance) -> None:
        if not isinstance(memory, _Unfilled):
            self._has_state = True
        elif view.nbytes == memory.nbytes and written.is_uniform:
            memory.contents, memory.is_uniform = written, True
        elif view.size:
            whole, taken = self._locate(memory, view)
            recipe = self._recipe(written.recipe, taken)
            if view.nbytes < memory.nbytes:
                # The other elements stay, so an axis is local only if both the old and the new are.
                old, axes = self._read(memory, view), range(len(view.shape))
                reaches = [Reach((n, n)) if n in whole.values() else None for n in axes]
                recipe = self._recipe(recipe, memory.contents.recipe)
                written = result_of("a write to a slice", [written, old], reaches, view.shape, 0)
            memory.contents, memory.axes = written._replace(recipe=recipe), whole
            memory.is_uniform = False

    def _locate(self, memory: Memory, view: View) -> tuple[dict[MemoryAxis, int], Hashable]:
        whole = whole_axes(view, memory.nbytes)
        self._axis_orders.append(sorted(whole.values(), key=view.strides.__getitem__))
        return whole, selection(view, whole)

"""Traces a function on a tensor that has no values, to learn how far it reads along each axis.

Nothing runs, so the tensor may be as large as the whole array, and no GPU is needed.
"""

import hashlib
import math
from collections.abc import Hashable, Iterator, Sequence
from contextvars import copy_context
from typing import Any, NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType
from gcbackend.dask.shipping import Function
from gcbackend.dask.tasks import checked_result
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.registry import device
from gcbackend.schedules.op import Op
from gcbackend.schedules.reach import Reach
from gcbackend.tensors.storage import TRACER, Storage
from gcbackend.tensors.tensor import Tensor


class Local(NamedTuple):
    """Along a tensor's `axis`, elements come from nearby positions on one axis of the array."""

    axis: int
    before: int = 0
    after: int = 0
    borders: frozenset[str] = frozenset()


# A string says why a tensor is not known to be local.
Link = Local | str


class Outcome(NamedTuple):
    dtype: DType
    # For each axis of the array.
    links: tuple[Link, ...]
    borders: frozenset[str]
    # Equal in two runs of one rehearsal if they took the same steps with the same settings.
    recipe: int


class ReadError(Exception):
    """The function reads values that a rehearsal does not have."""


class _Value(NamedTuple):
    """What is known of some memory's contents."""

    shape: tuple[int, ...]
    recipe: int
    # For each axis of the array. Empty if the contents do not come from the array.
    links: tuple[Link, ...] = ()
    # Of contents that do not, the axes along which they stay the same.
    flat: frozenset[int] = frozenset()

    def reshaped(self, shape: tuple[int, ...]) -> "_Value":
        if shape == self.shape:
            return self
        starts = {(math.prod(shape[:axis]), n): axis for axis, n in enumerate(shape)}
        kept = [starts.get((math.prod(self.shape[:axis]), n)) for axis, n in enumerate(self.shape)]

        def moved(link: Link) -> Link:
            if isinstance(link, str):
                return link
            axis = kept[link.axis]
            return "a reshape splits or joins it" if axis is None else link._replace(axis=axis)

        flat = frozenset(axis for old in self.flat if (axis := kept[old]) is not None)
        if not self.links and len(self.flat) == len(self.shape):
            flat = frozenset(range(len(shape)))
        return _Value(shape, self.recipe, tuple(map(moved, self.links)), flat)


class _Placeholder(Memory):
    __slots__ = ("value",)

    def __init__(self, nbytes: int) -> None:
        self.nbytes, self.alarms = nbytes, ()
        self.value: _Value | None = None


class Rehearsal:
    """A tracer, which may run its function on several shapes."""

    def __init__(self, fn: Function) -> None:
        self._fn = fn
        self._recipes: dict[Hashable, int] = {}
        self._borders: set[str] = set()
        self._has_state = False

    def run(self, info: TensorInfo) -> Outcome:
        return copy_context().run(self._run, info)

    def _run(self, info: TensorInfo) -> Outcome:
        TRACER.set(self)
        with device("reference") as reference:
            x = Tensor(info, reference)
            links = tuple(map(Local, range(info.ndim)))
            self._write(x, _Value(info.shape, self._recipe("array"), links))
            result = checked_result(self._fn(x), info.shape)
        value = self._read(result)
        ends = tuple(self._final_link(value, axis) for axis in range(info.ndim))
        return Outcome(result.dtype, ends, frozenset(self._borders), value.recipe)

    def _final_link(self, result: _Value, axis: int) -> Link:
        if self._has_state:
            return "fn writes to a tensor that it captures"
        if not result.links:
            return Local(axis) if axis in result.flat else "the result varies with position"
        link = result.links[axis]
        return "fn moves the axis" if isinstance(link, Local) and link.axis != axis else link

    def _recipe(self, *parts: Hashable) -> int:
        return self._recipes.setdefault(parts, len(self._recipes))

    def _read(self, storage: Storage) -> _Value:
        memory, shape = storage._memory, storage._info.shape
        if not isinstance(memory, _Placeholder):
            return _Value(shape, self._recipe(memory))
        if memory.value is None:
            return _Value(shape, self._recipe("zeros"), flat=frozenset(range(len(shape))))
        return memory.value.reshaped(shape)

    def _write(self, storage: Storage, value: _Value) -> None:
        if isinstance(storage._memory, _Placeholder):
            storage._memory.value = value
        else:
            self._has_state = True

    def allocate(self, nbytes: int) -> Memory:
        return _Placeholder(nbytes)

    def execute(self, operation: Op, inputs: Sequence[Storage], outputs: Sequence[Storage]) -> None:
        given = list(map(self._read, inputs))
        for number, output in enumerate(outputs):
            info, values = output._info, given
            reaches = list(map(operation.reach, range(info.ndim)))
            if operation.partial:
                # What the output held is one more input.
                values = [*given, self._read(output)]
                reaches = [r and r._replace(axes=(*r.axes, a)) for a, r in enumerate(reaches)]
            self._borders.update(reach.border for reach in reaches if reach and reach.border)
            step = operation.name, operation.settings, number, info.dtype, info.quantization
            recipe = self._recipe(step, *_ingredients(values, reaches))
            self._write(output, _result(operation.name, values, reaches, info.shape, recipe))

    def upload(self, storage: Storage, array: Array) -> None:
        flat = set()
        for axis in range(array.ndim):
            first = array[(slice(None),) * axis + (slice(1),)]
            if (array == first).all():
                array = first
                flat.add(axis)
        recipe = self._recipe(array.dtype, hashlib.sha256(array.tobytes()).digest())
        self._write(storage, _Value(storage._info.shape, recipe, flat=frozenset(flat)))

    def download(self, storage: Storage) -> None:
        if isinstance(storage._memory, _Placeholder):
            raise ReadError

    def _ignore(self, *arguments: Any) -> None: ...

    add_alarm = guard = _ignore


def _ingredients(inputs: Sequence[_Value], reaches: Sequence[Reach | None]) -> Iterator[Hashable]:
    """Each input's recipe, and the lengths that the result may depend on."""
    for number, value in enumerate(inputs):
        local = {reach.axes[number] for reach in reaches if reach}
        yield value.recipe, *(n for axis, n in enumerate(value.shape) if axis not in local)


def _result(
    name: str,
    inputs: Sequence[_Value],
    reaches: Sequence[Reach | None],
    shape: tuple[int, ...],
    recipe: int,
) -> _Value:
    lined_up = {
        axis: aligned
        for axis, reach in enumerate(reaches)
        if reach and (aligned := _aligned(reach, inputs, shape[axis]))
    }
    if rank := max(len(value.links) for value in inputs):
        return _Value(shape, recipe, tuple(_link(name, inputs, lined_up, n) for n in range(rank)))
    flat = (axis for axis, reach in lined_up.items() if not reach.border)
    return _Value(shape, recipe, flat=frozenset(flat))


def _aligned(reach: Reach, inputs: Sequence[_Value], length: int) -> Reach | None:
    """The reach with no axis for a broadcast input. None if an input tells positions apart."""
    axes: list[int | None] = []
    for value, axis in zip(inputs, reach.axes, strict=True):
        if axis is None or value.shape[axis] == 1 != length:
            axes.append(None)
        elif value.shape[axis] == length and (value.links or length == 1 or axis in value.flat):
            axes.append(axis)
        else:
            return None
    return reach._replace(axes=tuple(axes))


def _link(name: str, inputs: Sequence[_Value], reaches: dict[int, Reach], array_axis: int) -> Link:
    links: dict[int, Local] = {}
    for number, value in enumerate(inputs):
        if value.links:
            if isinstance(link := value.links[array_axis], str):
                return link
            links[number] = link
    for axis, reach in reaches.items():
        if all(reach.axes[number] == link.axis for number, link in links.items()):
            _, befores, afters, borders = zip(*links.values(), strict=True)
            own = frozenset([reach.border] if reach.border else [])
            before, after = max(befores) + reach.before, max(afters) + reach.after
            return Local(axis, before, after, own.union(*borders))
    return f"{name} reads far along it or depends on position"

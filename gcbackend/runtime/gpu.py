"""What Vulkan and OpenGL ES share: prepared plans, and barriers between commands."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from gcbackend.compiler import Program, Target, build
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Plan, Shader
from gcbackend.runtime.backend import Backend, Memory, Stats
from gcbackend.runtime.hazards import Access, Hazards
from gcbackend.runtime.preparation import Step, prepare

# Past either bound, the plans that were prepared first are dropped.
_MOST_PLANS = 1024
_MOST_TABLE_BYTES = 16 << 20

_Recipe = TypeVar("_Recipe")
_Result = TypeVar("_Result")


class _Prepared(NamedTuple, Generic[_Recipe]):
    recipe: _Recipe
    accesses: list[Access]
    tables: list[Memory]


class GpuBackend(Backend, Generic[_Recipe]):
    """A recipe is an API's own form of a plan's steps."""

    target: ClassVar[Target]

    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._hazards = Hazards()
        self._prepared: WeakKeyDictionary[Plan, _Prepared[_Recipe]] = WeakKeyDictionary()
        self._compiles = 0

    @abstractmethod
    def _make_recipe(self, steps: Sequence[Step]) -> _Recipe: ...

    @abstractmethod
    def _run_recipe(self, recipe: _Recipe, addresses: list[int], waits: bool) -> None: ...

    def run(self, plan: Plan, operands: Sequence[Memory]) -> None:
        with self.lock:
            recipe, accesses, tables = self._prepared.get(plan) or self._prepare(plan, operands)
            if tables or plan.temporaries:
                operands = [*operands, *tables, *map(self.allocate, plan.temporaries)]
            addresses = [memory.address for memory in operands]
            waits = self._hazards.must_wait(accesses, addresses)
            self._run_recipe(recipe, addresses, waits)
            self._hazards.note(accesses, addresses, waits)

    def stats(self) -> Stats:
        with self.lock:
            stats = super().stats()
            live_bytes = stats.live_bytes - self._table_bytes()
            return replace(stats, compiles=self._compiles, live_bytes=live_bytes)

    def addresses_changed(self) -> None:
        self._hazards.forget()

    def drop_caches(self) -> None:
        self._prepared.clear()

    def _transfer(
        self,
        command: Callable[..., _Result],
        *arguments: Any,
        reads: tuple[Memory, int, int] | None = None,
        writes: tuple[Memory, int, int] | None = None,
    ) -> _Result:
        """Queue `command(*arguments, waits)`, which touches a `(memory, offset, size)` or two."""
        accesses, addresses = list[Access](), list[int]()
        for touched, is_write in ((reads, False), (writes, True)):
            if touched:
                memory, offset, size = touched
                accesses.append(Access(len(addresses), offset, offset + size, is_write))
                addresses.append(memory.address)
        with self.lock:
            waits = self._hazards.must_wait(accesses, addresses)
            result = command(*arguments, waits)
            self._hazards.note(accesses, addresses, waits)
        return result

    def _prepare(self, plan: Plan, operands: Sequence[Memory]) -> _Prepared[_Recipe]:
        sizes = [*(memory.nbytes for memory in operands), *map(len, plan.tables), *plan.temporaries]
        steps, accesses = prepare(plan, sizes, self.limits, self._build)
        recipe = self._make_recipe(steps)
        self._make_room(sum(map(len, plan.tables)))
        tables = [self._upload_table(table) for table in plan.tables]
        self._prepared[plan] = prepared = _Prepared(recipe, accesses, tables)
        return prepared

    def _build(self, shader: Shader) -> Program:
        return build(shader, self.target, self._count_compile)

    def _count_compile(self) -> None:
        self._compiles += 1

    def _upload_table(self, table: bytes) -> Memory:
        memory = self.pool.allocate(len(table))
        self.upload(memory, 0, np.frombuffer(table, np.uint8))
        return memory

    def _table_bytes(self) -> int:
        return sum(table.nbytes for each in self._prepared.values() for table in each.tables)

    def _make_room(self, table_bytes: int) -> None:
        excess = table_bytes and self._table_bytes() + table_bytes - _MOST_TABLE_BYTES
        if excess > 0 or len(self._prepared) >= _MOST_PLANS:
            for plan in list(self._prepared):
                excess -= sum(table.nbytes for table in self._prepared.pop(plan).tables)
                if excess <= 0 and len(self._prepared) < _MOST_PLANS // 2:
                    break

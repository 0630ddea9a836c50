"""What Vulkan and OpenGL ES share: prepared plans, and barriers between commands."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from gcbackend.compiler import Program, TargetEnv, build
from gcbackend.core.limits import Limits
from gcbackend.core.plan import SLIGHT_WORK, Plan, Variant
from gcbackend.core.target import Traits
from gcbackend.runtime import floats
from gcbackend.runtime.backend import Backend, Memory, Stats
from gcbackend.runtime.copying import copy_plan
from gcbackend.runtime.hazards import Access, Hazards
from gcbackend.runtime.preparation import Step, in_batches, padded, prepare
from gcbackend.runtime.prepared import Prepared, PreparedPlans
from gcbackend.runtime.timing import HostTimer, Stopwatch, Timekeeper, Timer

_Recipe = TypeVar("_Recipe")
_Taken = TypeVar("_Taken", contravariant=True)
_Result = TypeVar("_Result")

# Mapping these is quicker than a comprehension, which counts in a call of a few microseconds.
_ADDRESS, _NBYTES, _WORK = map(operator.attrgetter, ("address", "nbytes", "work"))
# Work with more scratch memory takes so long that one barrier hardly counts.
_MOST_HELD_SCRATCH_BYTES = 2 << 20


class Commands(Protocol[_Taken]):
    """An API's queue. A command with `waits` set runs after all earlier ones."""

    @property
    def dispatches(self) -> int: ...
    @property
    def submits(self) -> int: ...
    def create_block(self, number: int, nbytes: int, /) -> None: ...
    def destroy_block(self, number: int, /) -> None: ...
    def run(self, recipe: _Taken, addresses: list[int], waits: bool, /) -> None: ...
    def clear(self, target: int, nbytes: int, waits: bool, /) -> None: ...
    def synchronize(self) -> None: ...


class GpuBackend(Backend, Generic[_Recipe]):
    """A recipe is an API's own form of some steps, which it submits together."""

    target_env: ClassVar[TargetEnv]
    # What a shader's SPIR-V may declare. OpenGL ES takes text, which its driver judges.
    capabilities: frozenset[str] = frozenset()

    def __init__(
        self,
        limits: Limits,
        commands: Commands[_Recipe],
        traits: Traits,
        timer: Timer[_Recipe] | None = None,
    ) -> None:
        super().__init__(limits)
        self._commands = commands
        self.clock = "device" if timer else "host"
        self._timekeeper = Timekeeper(timer or HostTimer(commands.run, commands.synchronize))
        self._stopwatch: Stopwatch | None = None
        self._defines: tuple[tuple[str, int], ...] = ()
        self._hazards = Hazards()
        self._prepared: PreparedPlans[_Recipe] = PreparedPlans()
        # It is held until another plan has taken its own, which then need not wait for its readers.
        self._last_scratch: Sequence[Memory] = ()
        self._compiles = 0
        # While this is a set, it gathers the shaders of new plans, whether or not they are cached.
        self.built: set[Variant] | None = None

        verdict = self._try_floats()
        verdict.require_ieee()
        if not verdict.packs_float16_exactly:
            traits = traits._replace(exact_float16_pack=False)
        self.traits = traits
        self._defines = tuple((name.upper(), 1) for name, has in traits._asdict().items() if has)
        # The counters are of the user's work only.
        self._compiles = 0
        self._at_opening = Stats(commands.dispatches, commands.submits)

    @abstractmethod
    def _make_recipe(self, steps: Sequence[Step]) -> _Recipe: ...

    def run(self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int] = ()) -> None:
        with self.lock:
            prepared = self._prepared.get(plan) or self._prepare(plan, buffers, starts)
            addresses = [*map(_ADDRESS, buffers), *prepared.table_addresses]
            if plan.temporaries:
                temporaries = list(map(self.allocate, plan.temporaries))
                addresses += map(_ADDRESS, temporaries)
                if sum(plan.temporaries) <= _MOST_HELD_SCRATCH_BYTES:
                    self._last_scratch = temporaries
            ranges, bound = prepared.ranges, addresses
            if starts:
                # Hazards are still told by the address of the whole memory.
                shifts = [*starts, *[0] * (len(addresses) - len(starts))]
                ranges = ranges and ranges.shifted(shifts)
                bound = list(map(operator.add, addresses, shifts))
            if ranges is None:
                self._hazards.forget()
            waits = ranges is None or self._hazards.must_wait(ranges.opening, addresses)
            for recipe in prepared.recipes:
                if self._stopwatch is None:
                    self._commands.run(recipe, bound, waits)
                else:
                    self._timekeeper.run(self._stopwatch, recipe, bound)
            if ranges is not None:
                self._hazards.note(ranges.closing, addresses, waits or ranges.has_barrier)

    def prepare(self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int]) -> None:
        with self.lock:
            if plan not in self._prepared:
                self._prepare(plan, buffers, starts)

    def clear(self, memory: Memory) -> None:
        size, address = padded(memory.nbytes), memory.address
        self._ordered([(0, 0, size, True)], [address], self._commands.clear, address, size)

    def copy(self, source: Memory, target: Memory) -> None:
        self.run(copy_plan(padded(source.nbytes), self.limits), (source, target))

    def synchronize(self) -> None:
        self.refuse_if_forked()
        self._commands.synchronize()

    def timed(self, stopwatch: Stopwatch, work: Callable[[], None]) -> None:
        try:
            self._stopwatch = stopwatch
            work()
        finally:
            self._stopwatch = None

    def read_stopwatches(self) -> None:
        # The long wait comes first, where it holds up no other thread.
        self.synchronize()
        with self.lock:
            self._timekeeper.read()

    def stats(self) -> Stats:
        with self.lock:
            stats = super().stats()
            cached_bytes = self._prepared.table_bytes() + sum(map(_NBYTES, self._last_scratch))
            return replace(
                stats,
                dispatches=self._commands.dispatches - self._at_opening.dispatches,
                submits=self._commands.submits - self._at_opening.submits,
                compiles=self._compiles,
                live_bytes=stats.live_bytes - cached_bytes,
            )

    def count_compile(self) -> None:
        self._compiles += 1

    def create_block(self, number: int, nbytes: int) -> None:
        self._commands.create_block(number, nbytes)

    def destroy_block(self, number: int) -> None:
        self._commands.destroy_block(number)

    def addresses_changed(self) -> None:
        self._hazards.forget()

    def drop_caches(self) -> None:
        super().drop_caches()
        self._prepared.clear()
        self._last_scratch = ()

    def _try_floats(self) -> floats.Verdict:
        """In a block of its own, since the pool's limits may leave no room."""
        memory, answers = Memory(), np.zeros(floats.ANSWER_BYTES, np.uint8)
        memory.address, memory.nbytes = 0, len(answers)
        self.create_block(0, len(answers))
        try:
            # A new block may hold anything, and a no-op driver leaves it so.
            self.upload(memory, 0, answers)
            self.run(floats.TRIAL, [memory])
            self.download(memory, 0, answers)
        finally:
            self.destroy_block(0)
        self.drop_caches()
        return floats.judge(answers)

    def _ordered(
        self,
        accesses: Sequence[Access],
        addresses: Sequence[int],
        command: Callable[..., _Result],
        *arguments: Any,
    ) -> _Result:
        """Queue `command(*arguments, waits)`, where `waits` says that it needs a barrier first."""
        with self.lock:
            waits = self._hazards.must_wait(accesses, addresses)
            result = command(*arguments, waits)
            self._hazards.note(accesses, addresses, waits)
        return result

    def _prepare(
        self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int]
    ) -> Prepared[_Recipe]:
        self.refusals.check(plan)
        sizes = [*map(_NBYTES, buffers), *map(len, plan.tables), *plan.temporaries]
        sizes[: len(starts)] = map(operator.sub, sizes, starts)
        steps, ranges = prepare(plan, sizes, self.limits, self._build)
        recipes = list(map(self._make_recipe, in_batches(steps, self.limits.max_launch_work)))
        self._prepared.make_room(sum(map(len, plan.tables)))
        tables = list(map(self._upload_table, plan.tables))
        slight = 0 < sum(map(_WORK, steps)) < SLIGHT_WORK
        prepared = Prepared(recipes, None if slight else ranges, tables, [*map(_ADDRESS, tables)])
        self._prepared[plan] = prepared
        return prepared

    def _build(self, shader: Variant) -> Program:
        if self.built is not None:
            self.built.add(shader)
        variant = Variant(shader.path, shader.defines + self._defines, shader.snippets)
        return shader.whole or build(variant, self.target_env, self.count_compile)

    def _upload_table(self, table: bytes) -> Memory:
        memory = self.pool.allocate(len(table))
        self.upload(memory, 0, np.frombuffer(table, np.uint8))
        return memory

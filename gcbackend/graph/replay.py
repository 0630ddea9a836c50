"""One call of a jitted function: run its program, and leave the tensors as the function would."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter
from typing import Any, NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.regions import ValidRegion
from gcbackend.core.view import View
from gcbackend.graph.nodes import Graph
from gcbackend.graph.program import PlacedGraph
from gcbackend.graph.trees import mapped
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.schedules.op import MOST_PLANS
from gcbackend.tensors.execute import MOST_ERROR_FLAGS
from gcbackend.tensors.storage import Storage, find_raised_flag, is_all_of_its_memory
from gcbackend.tensors.tensor import Tensor

# Mapping these is quicker than a comprehension, which counts in a call of a few microseconds.
_MEMORY, _VIEW, _ERROR_FLAGS = map(attrgetter, ("_memory", "_view", "error_flags"))


@dataclass(eq=False, slots=True)
class Made:
    """A tensor in a result: an argument itself, or else a new one on a slot's memory."""

    argument: int | None
    info: TensorInfo
    device: Device
    region: ValidRegion | None
    # None if it is all of its slot.
    view: View | None
    writeable: bool
    slot: int = 0

    def tensor(
        self, arguments: Sequence[Tensor], memories: Sequence[Memory], firsts: Mapping[int, int]
    ) -> Tensor:
        """`firsts` has the first byte of each slot that is only part of its memory."""
        if self.argument is not None:
            return arguments[self.argument]
        info = self.info
        tensor = Tensor(info, self.device, memories[self.slot])
        if self.view or self.slot in firsts:
            view = self.view or info._dense_view
            tensor = tensor._seen_as(info, view.shifted(firsts.get(self.slot, 0)))
        tensor._region, tensor._writeable = self.region, self.writeable
        return tensor


class Results(NamedTuple):
    """What the function returned, with each of `made` in place of a tensor."""

    template: Any
    made: list[Made]

    def filled(
        self, arguments: Sequence[Tensor], memories: Sequence[Memory], firsts: Mapping[int, int]
    ) -> Any:
        if isinstance(self.template, Made):
            return self.template.tensor(arguments, memories, firsts)
        tensors = {id(made): made.tensor(arguments, memories, firsts) for made in self.made}
        return mapped(self.template, lambda leaf: tensors.get(id(leaf), leaf))


class ErrorFlags(NamedTuple):
    """A slot takes the error flags that these given slots came with, and these new words."""

    slot: int
    sources: list[int]


class Effects(NamedTuple):
    """`writes` are the given slots that change. Regions are those that tensors end with."""

    writes: list[int]
    error_flags: list[ErrorFlags]
    argument_regions: dict[int, ValidRegion | None]
    captured_regions: dict[Storage, ValidRegion | None]


class Memories(NamedTuple):
    """The slots: the arguments, the `fixed` memory, and then new memory of the given `sizes`.

    Captured tensors that each call looks up afresh count as arguments, after the function's own.
    """

    argument_count: int
    # A slot in here is just the bytes that arguments span, wherever they lie. The argument with
    # its number starts this far into it.
    spans: Mapping[int, int]
    fixed: list[Memory]
    sizes: list[int]


class Replay:
    """One trace. It has a program for each way in which its arguments are out of alignment."""

    def __init__(
        self,
        device: Device | None,
        graph: Graph | None,
        memories: Memories,
        results: Results,
        effects: Effects,
        guards: list[tuple[Callable[[], object], object]],
    ) -> None:
        self._device, self._results, self._effects = device, results, effects
        argument_count, self._spans, self.fixed, self._sizes = memories
        slot_count = argument_count + len(self.fixed) + len(self._sizes)
        self._program = lru_cache(maxsize=MOST_PLANS)(partial(_program, device, graph, slot_count))
        self.writes, self.guards = effects.writes, guards
        # Every write has an entry in `effects.error_flags`, as has all new memory but a flag's own.
        self._makes_flags = len(self._sizes) + len(self.writes) > len(effects.error_flags)
        self._changes_regions = bool(effects.argument_regions or effects.captured_regions)

    def is_stale(self) -> bool:
        return any(read() != value for read, value in self.guards)

    def run(self, arguments: Sequence[Tensor]) -> Any:
        memories = [*map(_MEMORY, arguments), *self.fixed]
        inherited = list(map(_ERROR_FLAGS, memories))
        firsts = self._firsts(arguments) if any(map(_VIEW, arguments)) else {}
        if device := self._device:
            program, starts = self._program_for(firsts, device) if firsts else (self._program(), ())
            memories += map(device._backend.allocate, self._sizes)
            program.run(memories, starts)
            if self._makes_flags or any(inherited):
                self._pass_on_flags(arguments, inherited, memories, device)
        if self._changes_regions:
            for number, region in self._effects.argument_regions.items():
                arguments[number]._region = region
            for storage, region in self._effects.captured_regions.items():
                storage._region = region
        return self._results.filled(arguments, memories, firsts)

    def explain(self, arguments: Sequence[Tensor]) -> str:
        if self._device is None:
            return "no launches"
        return self._program_for(self._firsts(arguments), self._device)[0].explain()

    def _firsts(self, arguments: Sequence[Tensor]) -> dict[int, int]:
        """The first byte of each slot whose argument is a view."""
        firsts = {}
        for slot, offset in self._spans.items():
            if view := arguments[slot]._view:
                firsts[slot] = view.extent[0] - offset
        return firsts

    def _program_for(
        self, firsts: Mapping[int, int], device: Device
    ) -> tuple[PlacedGraph, Sequence[int]]:
        """With the aligned byte at which each argument's slot starts."""
        starts, leads = [0] * (max(firsts, default=-1) + 1), []
        for slot, first in firsts.items():
            if lead := first % device._target.alignment:
                leads.append((slot, lead))
            starts[slot] = first - lead
        return self._program(*leads), starts

    def _pass_on_flags(
        self,
        arguments: Sequence[Tensor],
        inherited: list[tuple[Memory, ...]],
        memories: list[Memory],
        device: Device,
    ) -> None:
        inherited += [(word,) for word in memories[len(inherited) :]]
        for slot, sources in self._effects.error_flags:
            memory, flags = memories[slot], [x for source in sources for x in inherited[source]]
            if slot in self._spans and not is_all_of_its_memory(arguments[slot]):
                flags += memory.error_flags
            memory.error_flags = tuple(dict.fromkeys(flags))
            if len(memory.error_flags) > MOST_ERROR_FLAGS:
                find_raised_flag(memory, device)


def _program(
    device: Device | None, graph: Graph | None, slot_count: int, *leads: tuple[int, int]
) -> PlacedGraph:
    assert device and graph
    return PlacedGraph(device, graph, slot_count, dict(leads))

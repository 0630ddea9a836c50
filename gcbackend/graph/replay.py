"""One call of a jitted function: run its program, and leave the tensors as the function would."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.regions import ValidRegion
from gcbackend.graph.program import Program
from gcbackend.graph.trees import mapped
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.tensors.execute import MOST_ALARMS
from gcbackend.tensors.storage import Storage, find_raised_alarm
from gcbackend.tensors.tensor import Tensor

# Tensor arguments by number, each with the earlier one or the captured memory that it shares.
Sharing = tuple[tuple[int, int | Memory], ...]

_NO_ELEMENTS = TensorInfo((0,), np.uint8)


def among_arguments(sharing: Sharing, given: Sequence[Tensor], count: int) -> Sharing:
    """The same for a trace, to which only the first `count` of `given` are arguments."""
    return tuple(
        (first, given[number]._memory)
        if number >= count and isinstance(first, int)
        else (number, first)
        for number, first in sharing
    )


@dataclass(eq=False, slots=True)
class Made:
    """A tensor in a result: an argument itself, or else a new one on a slot's memory."""

    argument: int | None
    info: TensorInfo
    device: Device
    region: ValidRegion | None
    is_slice: bool
    slot: int = 0

    def tensor(self, arguments: Sequence[Tensor], memories: Sequence[Memory]) -> Tensor:
        if self.argument is not None:
            return arguments[self.argument]
        tensor = Tensor(self.info, self.device, memories[self.slot])
        tensor._region, tensor._is_slice = self.region, self.is_slice
        return tensor


class Results(NamedTuple):
    """What the function returned, with each of `made` in place of a tensor."""

    template: Any
    made: list[Made]

    def filled(self, arguments: Sequence[Tensor], memories: Sequence[Memory]) -> Any:
        if isinstance(self.template, Made):
            return self.template.tensor(arguments, memories)
        tensors = {id(made): made.tensor(arguments, memories) for made in self.made}
        return mapped(self.template, lambda leaf: tensors.get(id(leaf), leaf))


class Alarms(NamedTuple):
    """A slot takes the alarms that these given slots came with, and these new words."""

    slot: int
    sources: list[int]


class Effects(NamedTuple):
    """`writes` are the given slots that change. Regions are those that tensors end with."""

    writes: list[int]
    alarms: list[Alarms]
    argument_regions: dict[int, ValidRegion | None]
    captured_regions: dict[Storage, ValidRegion | None]


class Replay:
    """Slots are the arguments, the `fixed` memory, and then new memory of the given `sizes`.

    Captured tensors that each call looks up afresh count as arguments, after the function's own.
    """

    def __init__(
        self,
        program: Program | None,
        fixed: list[Storage],
        sizes: list[int],
        results: Results,
        effects: Effects,
        guards: list[tuple[Callable[[], object], object]],
    ) -> None:
        self._program, self._sizes = program, sizes
        self._held, self._fixed = fixed, [storage._memory for storage in fixed]
        self._results, self._effects = results, effects
        self.writes, self.guards = effects.writes, guards
        # All new memory but an alarm's word has an entry in `effects.alarms`, as every write does.
        self._makes_alarms = len(sizes) + len(self.writes) > len(effects.alarms)

    def is_stale(self) -> bool:
        return any(read() != value for read, value in self.guards)

    def sharing(self, arguments: Sequence[Tensor]) -> Sharing:
        """Empty unless memory that is written is also known by another name."""
        memories = [tensor._memory for tensor in arguments] + self._fixed
        if all(memories.count(memories[slot]) == 1 for slot in self.writes):
            return ()
        firsts = (
            (number, memory if memory in self._fixed else memories.index(memory))
            for number, memory in enumerate(memories[: len(arguments)])
        )
        return tuple((number, first) for number, first in firsts if first != number)

    def run(self, arguments: Sequence[Tensor]) -> Any:
        memories = [tensor._memory for tensor in arguments] + self._fixed
        inherited = [memory.alarms for memory in memories]
        if program := self._program:
            memories += map(program.device._backend.allocate, self._sizes)
            program.run(memories)
            if self._makes_alarms or any(inherited):
                self._pass_on_alarms(inherited, memories, program.device)
        for number, region in self._effects.argument_regions.items():
            arguments[number]._region = region
        for storage, region in self._effects.captured_regions.items():
            storage._region = region
        return self._results.filled(arguments, memories)

    def explain(self) -> str:
        return self._program.explain() if self._program else "no launches"

    def _pass_on_alarms(
        self, inherited: list[tuple[Memory, ...]], memories: list[Memory], device: Device
    ) -> None:
        inherited += [(word,) for word in memories[len(inherited) :]]
        for slot, sources in self._effects.alarms:
            alarms = tuple({alarm: None for source in sources for alarm in inherited[source]})
            memories[slot].alarms = alarms
            if len(alarms) > MOST_ALARMS:
                find_raised_alarm(Storage(_NO_ELEMENTS, device, memories[slot]))

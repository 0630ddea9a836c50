"""From a function and its arguments to a replay: traces it on stand-ins for the tensors."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, cast

from gcbackend.core.regions import ValidRegion
from gcbackend.graph.arguments import Arguments, call_on_copies
from gcbackend.graph.nodes import Graph
from gcbackend.graph.replay import Effects, ErrorFlags, Made, Memories, Replay, Results
from gcbackend.graph.rewrites.pruning import without_dead_nodes
from gcbackend.graph.sharing import Share, Sharing
from gcbackend.graph.slots import Slots
from gcbackend.graph.trace import Cell, Trace, is_traced
from gcbackend.graph.trees import leaves_of, mapped
from gcbackend.runtime.backend import Memory
from gcbackend.tensors.array_arguments import ArrayArgument
from gcbackend.tensors.storage import TRACER, Storage, view_of
from gcbackend.tensors.tensor import Tensor


def capture(
    fn: Callable[..., Any], arguments: Arguments, sharing: Sharing, rebindable: Sequence[Tensor]
) -> tuple[Replay, list[Tensor]]:
    """Also gives those of the `rebindable` captured tensors that the replay takes as arguments."""
    recording = _Recording(leaves_of(arguments), sharing, rebindable)
    stand_ins = mapped(arguments, recording.stand_in)
    token = TRACER.set(recording.trace)
    try:
        try:
            result = call_on_copies(fn, stand_ins)
        finally:
            TRACER.reset(token)
        return recording.finish(result), recording.lifted
    finally:
        for storage in recording.trace.written:
            storage._region = recording.trace.regions[storage]


class _Recording:
    def __init__(self, leaves: list[Any], sharing: Sharing, rebindable: Sequence[Tensor]) -> None:
        self.trace = Trace()
        self.lifted: list[Tensor] = []
        self._rebindable = [(tensor, tensor._region) for tensor in rebindable]
        self._rebindable_memory = {tensor._memory for tensor in rebindable}
        self._shares = {share.argument: share for share in sharing}
        self._views = [view_of(leaf) for leaf in leaves if isinstance(leaf, Tensor)]
        # The slots that are just the bytes which some arguments span. See `Memories`.
        self._spans: dict[int, int] = {}
        # The valid region that each argument came with.
        self._regions: list[ValidRegion | None] = []
        self._stand_ins: list[Tensor] = []

    def stand_in(self, leaf: Any) -> Any:
        if not isinstance(leaf, Tensor):
            return leaf
        number = len(self._stand_ins)
        view, (_, holder, offset) = self._views[number], self._share(number)
        if holder == number:
            self._spans[number] = offset
            memory = cast(Memory, self.trace.given(self._span_bytes(number)))
        else:
            memory = self._stand_ins[holder]._memory if isinstance(holder, int) else holder
        whole = type(leaf)(leaf._info, leaf._device, memory)
        tensor = whole._seen_as(leaf._info, view.shifted(offset - view.extent[0]))
        tensor._region, tensor._writeable = leaf._region, leaf._writeable
        self._regions.append(leaf._region)
        self._stand_ins.append(tensor)
        return tensor

    def _share(self, number: int) -> Share:
        return self._shares.get(number, Share(number, number, 0))

    def _span_bytes(self, holder: int) -> int:
        members = [holder, *(n for n, share in self._shares.items() if share.holder == holder)]
        extents = ((self._share(n).offset, *self._views[n].extent) for n in members)
        return max(offset + stop - start for offset, start, stop in extents)

    def finish(self, result: Any) -> Replay:
        trace, made = self.trace, dict[Tensor, Made]()
        self._lift(result)
        template = mapped(result, partial(self._placeholder, made))
        slots = self._slots(made)
        for tensor, each in made.items():
            each.slot = slots.number(trace.cell_of(tensor))
        fixed = [memory for memory, (x, _) in trace.captured.items() if self._is_fixed(x)]
        sizes = [each.nbytes for each in slots.fresh]
        memories = Memories(len(self._stand_ins), self._spans, fixed, sizes)
        results = Results(template, list(made.values()))
        graph, effects = self._graph(slots), self._effects(slots)
        return Replay(trace.device, graph, memories, results, effects, self._guards())

    def _lift(self, result: Any) -> None:
        """Make an argument of each rebindable tensor whose memory was used."""
        returned = {leaf._memory for leaf in leaves_of(result) if isinstance(leaf, Tensor)}
        for tensor, region in self._rebindable:
            if tensor._memory in self.trace.captured or tensor._memory in returned:
                self.lifted.append(tensor)
                self._stand_ins.append(tensor)
                self._regions.append(region)

    def _is_fixed(self, storage: Storage) -> bool:
        return storage._memory not in self._rebindable_memory

    def _slots(self, returned: Iterable[Tensor]) -> Slots:
        trace = self.trace
        given = [trace.cell_of(tensor) for tensor in self._stand_ins]
        given += [cell for storage, cell in trace.captured.values() if self._is_fixed(storage)]
        new, known = dict[Cell, None](), set(given)
        for tensor in returned:
            if (cell := trace.cell_of(tensor)) not in known:
                trace.use_device(tensor._device)
                new[cell] = None
        return Slots(given, list(new))

    def _graph(self, slots: Slots) -> Graph | None:
        if (device := self.trace.device) is None:
            return None
        graph = Graph(tuple(self.trace.calls), slots.homes(), slots.wanted(), device._target)
        return without_dead_nodes(graph)

    def _placeholder(self, returned: dict[Tensor, Made], leaf: Any) -> Any:
        """A fixed tensor stands for itself."""
        if not isinstance(leaf, Tensor):
            return leaf
        argument = next((n for n, each in enumerate(self._stand_ins) if each is leaf), None)
        if isinstance(leaf, ArrayArgument):
            # The caller gets an ordinary tensor on its memory.
            argument = None
        if argument is None and not is_traced(leaf) and self._is_fixed(leaf):
            return leaf
        made = Made(argument, leaf._info, leaf._device, leaf._region, leaf._view, leaf._writeable)
        return returned.setdefault(leaf, made)

    def _effects(self, slots: Slots) -> Effects:
        number, pairs = slots.number, enumerate(zip(self._regions, self._stand_ins, strict=True))
        return Effects(
            [number(cell) for cell in slots.written],
            [ErrorFlags(number(cell), list(map(number, cell.marks))) for cell in slots.changed],
            {n: after._region for n, (before, after) in pairs if after._region != before},
            {storage: storage._region for storage in filter(self._is_fixed, self.trace.written)},
        )

    def _guards(self) -> list[tuple[Callable[[], object], object]]:
        trace = self.trace
        fixed = filter(self._is_fixed, trace.regions_read)
        regions = [(partial(getattr, x, "_region"), trace.regions[x]) for x in fixed]
        return [*regions, *((read, read()) for read in trace.guards)]

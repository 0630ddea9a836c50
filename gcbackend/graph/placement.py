"""Gives each value a slot of memory. Those that are never alive together share one."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gcbackend.core.plan import Plan
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.graph.nodes import Call, Graph, Node, Value
from gcbackend.schedules.copy.op import copy_op


class Task(NamedTuple):
    """A node with the slots of its inputs and outputs, and of its plan's temporaries."""

    node: Node
    # None on the reference device.
    plan: Plan | None
    slots: tuple[int, ...]
    scratch: tuple[int, ...]


class Placement(NamedTuple):
    """Slots from `first_temporary` on are temporaries, of these sizes."""

    tasks: list[Task]
    first_temporary: int
    temporaries: list[int]


def place(
    graph: Graph, homes: Mapping[Value, int], first_temporary: int, has_shaders: bool
) -> Placement:
    """Some values start in their `homes`. Only slots in which a value is wanted are written."""
    placer = _Placer(graph, homes, first_temporary, has_shaders)
    for node in graph.nodes:
        placer.add(node)
    return placer.finish()


class _Placer:
    def __init__(
        self, graph: Graph, homes: Mapping[Value, int], first: int, has_shaders: bool
    ) -> None:
        self._homes, self._wanted = dict(homes), graph.wanted
        self._target = graph.target if has_shaders else None
        self._placement = Placement([], first, [])
        self._now = 0
        self._last_use: dict[Value, float] = {
            value: time
            for time, node in enumerate(graph.nodes)
            for value in (*node.inputs, *node.bases.values())
        } | dict.fromkeys(graph.wanted.values(), math.inf)
        self._busy_until = {slot: self._last_use.get(value, -1) for value, slot in homes.items()}
        # A value is best made where it, or what is later written over it, is wanted.
        self._goals = {value: slot for slot, value in graph.wanted.items()}
        for node in reversed(graph.nodes):
            for value, base in node.bases.items():
                if value in self._goals:
                    self._goals.setdefault(base, self._goals[value])

    def add(self, node: Node) -> None:
        for value in node.inputs:
            if value not in self._homes:
                # It is from `empty`, so any contents will do.
                self._settle(value, self._temporary(value.nbytes))
        for value in node.outputs:
            self._settle(value, self._slot_for(value, node))
        self._run(node, tuple(self._homes[value] for value in (*node.inputs, *node.outputs)))
        self._now += 1

    def finish(self) -> Placement:
        """Copy the values that could not be made where they are wanted."""
        homes = self._homes
        missing = {s: value for s, value in self._wanted.items() if homes.get(value, s) != s}
        for value in missing.values():
            if homes[value] in missing:
                self._settle(value, self._copy(value, self._temporary(value.nbytes)))
        for slot, value in missing.items():
            self._copy(value, slot)
        return self._placement

    def _slot_for(self, value: Value, node: Node) -> int:
        base = node.bases.get(value)
        home = self._homes.get(base) if base else None
        if base and home is not None and self._last_use[base] == self._now:
            is_writable = home in self._wanted or home >= self._placement.first_temporary
            if is_writable and base not in node.inputs and (*node.bases.values(),).count(base) == 1:
                return home
        slot = self._goals.get(value)
        if slot is None or self._busy_until.get(slot, -1) >= self._now:
            slot = self._temporary(value.nbytes)
        return self._copy(base, slot) if base and home is not None else slot

    def _settle(self, value: Value, slot: int) -> None:
        self._homes[value] = slot
        self._busy_until[slot] = self._last_use.get(value, self._now)

    def _run(self, node: Node, slots: tuple[int, ...]) -> None:
        plan = node.plan(self._target) if self._target else None
        scratch = tuple(map(self._temporary, plan.temporaries if plan else ()))
        self._placement.tasks.append(Task(node, plan, slots, scratch))

    def _copy(self, value: Value, slot: int) -> int:
        view = View.dense(np.dtype(np.uint8), (value.nbytes - value.start,), value.start)
        if view.size:
            op = copy_op("copy", view.shape, view.shape, view.dtype)
            source, dest = Operand(value, view), Operand(Value(value.nbytes), view)
            self._run(Call((op.name,), op, (source,), (dest,)), (self._homes[value], slot))
        return slot

    def _temporary(self, nbytes: int) -> int:
        """The smallest free one that is large enough, else the largest, which grows."""
        _, first, sizes = self._placement
        free = [n for n in range(len(sizes)) if self._busy_until[first + n] < self._now]
        number = min(free, key=lambda n: (sizes[n] < nbytes, abs(sizes[n] - nbytes)), default=None)
        if number is None:
            number = len(sizes)
            sizes.append(0)
        sizes[number] = max(sizes[number], nbytes)
        self._busy_until[first + number] = self._now
        return first + number

"""A graph made ready for a device: rewritten, placed, and joined into one plan."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import cast

from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.plan import Launch, Plan
from gcbackend.core.target import Target
from gcbackend.core.tuning import LEAST
from gcbackend.graph.constants import constants_of, uploaded
from gcbackend.graph.nodes import Call, Graph
from gcbackend.graph.placement import Task, place
from gcbackend.graph.rewrites import fused
from gcbackend.graph.rewrites.shifting import with_leads
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import OPEN_PROFILES, run_profiled
from gcbackend.runtime.reference import ReferenceBackend
from gcbackend.runtime.refusals import smaller_variant
from gcbackend.schedules.reference import run_reference


class PlacedGraph:
    """For arguments that lie `leads` bytes into their slots. Constants follow the other slots."""

    def __init__(
        self, device: Device, graph: Graph, slot_count: int, leads: Mapping[int, int]
    ) -> None:
        has_shaders = device.kind != "reference"
        self._made_from = graph, slot_count, leads
        graph = with_leads(graph, leads)
        graph = fused(graph) if has_shaders and graph.target.tuning is not LEAST else graph
        constants = constants_of(graph)
        homes = {**graph.homes, **{x: slot for slot, x in enumerate(constants, slot_count)}}
        self._device = device
        self._placement = place(graph, homes, slot_count + len(constants), has_shaders)
        self._constants = [uploaded(value, device) for value in constants]
        self._plan = self._joined() if has_shaders else None

    def run(self, memories: list[Memory], starts: Sequence[int]) -> None:
        """`starts` says where the first slots begin in their memories."""
        plan = self._plan
        try:
            if plan is None or OPEN_PROFILES:
                if plan and plan.launches:
                    # A refusal must come before the first task is queued.
                    self._device._backend.prepare(plan, memories + self._constants, starts)
                self._run_each_task(memories + self._constants, starts)
            elif plan.launches:
                self._device._backend.run(plan, memories + self._constants, starts)
        except RefusedShaderError as error:
            if not (plan and self._became_smaller(plan, error, memories, starts)):
                raise
            self.run(memories, starts)

    def explain(self) -> str:
        rows = [("calls", "shader", "workgroups"), *self._rows()]
        calls, shaders = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = [f"{a:<{calls}}  {b:<{shaders}}  {c:>10}" for a, b, c in rows]
        temporaries = sum(self._placement.temporaries)
        return "\n".join([*lines, f"launches: {len(rows) - 1}, temporary bytes: {temporaries:,}"])

    def _became_smaller(
        self,
        refused: Plan,
        error: RefusedShaderError,
        memories: list[Memory],
        starts: Sequence[int],
    ) -> bool:
        """Take on a program with smaller shaders. The last resort fuses nothing."""
        device, (graph, slot_count, leads) = self._device, self._made_from

        def make(target: Target) -> tuple[PlacedGraph, Plan, list[Memory]]:
            program = PlacedGraph(device, replace(graph, target=target), slot_count, leads)
            return program, cast(Plan, program._plan), memories + program._constants

        if smaller := smaller_variant(
            device._backend, device._target, refused, error, starts, make
        ):
            # In one step, since another thread may be running it.
            vars(self).update(vars(smaller))
        return smaller is not None

    def _rows(self) -> Iterator[tuple[str, str, str]]:
        for task in self._placement.tasks:
            if task.plan is None:
                yield _name(task), "NumPy", "-"
                continue
            for launch in task.plan.launches:
                shader = PurePosixPath(launch.shader.path).with_suffix("")
                yield _name(task), str(shader), f"{launch.groups:,}"

    def _joined(self) -> Plan:
        tasks, first_temporary, temporaries = self._placement
        plans = [cast(Plan, task.plan) for task in tasks]
        distinct = dict.fromkeys(table for plan in plans for table in plan.tables)
        tables = {table: number for number, table in enumerate(distinct, first_temporary)}

        def buffer(slot: int) -> int:
            return slot if slot < first_temporary else slot + len(tables)

        launches: list[Launch] = []
        for task, plan in zip(tasks, plans, strict=True):
            numbers = [*map(buffer, task.slots), *(tables[table] for table in plan.tables)]
            numbers += map(buffer, task.scratch)
            launches += (launch.renumbered(numbers) for launch in plan.launches)
        return Plan(tuple(launches), tuple(tables), tuple(temporaries))

    def _run_each_task(self, memories: list[Memory], starts: Sequence[int]) -> None:
        memories += map(self._device._backend.allocate, self._placement.temporaries)
        starts = [*starts, *[0] * (len(memories) - len(starts))]
        for task in self._placement.tasks:
            chosen = [memories[slot] for slot in task.slots], [starts[slot] for slot in task.slots]
            work = partial(self._run_task, task, *chosen)
            if OPEN_PROFILES:
                run_profiled(_name(task), task.node.moved_bytes, self._device, work)
            else:
                work()

    def _run_task(self, task: Task, memories: list[Memory], starts: list[int]) -> None:
        backend = self._device._backend
        if task.plan is not None:
            backend.run(task.plan, memories, starts)
            return
        assert isinstance(task.node, Call) and isinstance(backend, ReferenceBackend)
        operands, _ = task.node.numbered
        buffers = [backend.contents(memories[x.number])[starts[x.number] :] for x in operands]
        run_reference(task.node.op, buffers, [operand.view for operand in operands])


def _name(task: Task) -> str:
    return "+".join(task.node.names)

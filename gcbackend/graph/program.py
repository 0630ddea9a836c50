"""The tasks of a graph, run as one plan."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from gcbackend.core.plan import Launch, Plan
from gcbackend.graph.placement import Placement
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import OPEN_PROFILES
from gcbackend.tensors.execute import execute
from gcbackend.tensors.storage import Storage


class Program:
    def __init__(self, device: Device, placement: Placement) -> None:
        self.device, self._placement = device, placement
        self._plan = None if device.kind == "reference" else self._joined()

    def run(self, memories: Sequence[Memory]) -> None:
        """`memories` fill the slots before the temporaries."""
        if self._plan is None or OPEN_PROFILES:
            self._run_each_task(memories)
        elif self._plan.launches:
            self.device._backend.run(self._plan, memories)

    def explain(self) -> str:
        rows = [("calls", "shader", "workgroups"), *self._rows()]
        calls, shaders = (max(len(row[column]) for row in rows) for column in (0, 1))
        lines = [f"{a:<{calls}}  {b:<{shaders}}  {c:>10}" for a, b, c in rows]
        temporaries = sum(self._placement.temporaries)
        return "\n".join([*lines, f"launches: {len(rows) - 1}, temporary bytes: {temporaries:,}"])

    def _rows(self) -> Iterator[tuple[str, str, str]]:
        for operation, _, _ in self._placement.tasks:
            if self._plan is None:
                yield operation.name, "NumPy", "-"
                continue
            for launch in operation.cached_plan(self.device.limits).launches:
                shader = PurePosixPath(launch.shader.path).with_suffix("")
                yield operation.name, str(shader), f"{launch.groups:,}"

    def _joined(self) -> Plan:
        tasks, first_temporary, temporaries = self._placement
        plans = [task.operation.cached_plan(self.device.limits) for task in tasks]
        distinct = dict.fromkeys(table for plan in plans for table in plan.tables)
        tables = {table: number for number, table in enumerate(distinct, first_temporary)}

        def operand(slot: int) -> int:
            return slot if slot < first_temporary else slot + len(tables)

        launches: list[Launch] = []
        for task, plan in zip(tasks, plans, strict=True):
            numbers = [*map(operand, task.operands), *(tables[table] for table in plan.tables)]
            numbers += map(operand, task.scratch)
            launches += (launch.renumbered(numbers) for launch in plan.launches)
        return Plan(tuple(launches), tuple(tables), tuple(temporaries))

    def _run_each_task(self, memories: Sequence[Memory]) -> None:
        tasks, _, temporaries = self._placement
        slots = [*memories, *map(self.device._backend.allocate, temporaries)]
        for operation, operands, _ in tasks:
            pairs = zip(operation.inputs + operation.outputs, operands, strict=True)
            storages = [Storage(info, self.device, slots[slot]) for info, slot in pairs]
            count = len(operation.inputs)
            execute(operation, storages[:count], storages[count:])

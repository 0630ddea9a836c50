"""A device that runs nothing and notes what it was asked, which turns any call into one plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Launch, Plan, Shader
from gcbackend.runtime.backend import Backend, Bytes, Memory
from gcbackend.runtime.device import Adapter, Device, Rank
from gcbackend.tensors.tensor import Tensor


@dataclass(frozen=True)
class Buffer:
    """Memory that a call uses. Inputs and outputs have an `info`, and tables their `contents`."""

    role: Literal["input", "output", "table", "temporary", "alarm"]
    nbytes: int
    info: TensorInfo | None = None
    contents: bytes | None = None
    zeroed: bool = False


@dataclass(frozen=True)
class Recording:
    """Launches whose bindings count in `buffers`: the inputs, the outputs, and then the rest."""

    buffers: Sequence[Buffer]
    launches: Sequence[Launch]

    @property
    def shaders(self) -> list[Shader]:
        return list(dict.fromkeys(launch.shader for launch in self.launches))


def record(call: Callable[..., Any], inputs: Sequence[TensorInfo], limits: Limits) -> Recording:
    """What a device with these limits would do for `call` on tensors like `inputs`."""
    recorder = _Recorder(limits)
    adapter = Adapter("plan", "plan", "plan", "", limits, Rank.HOST, lambda _: recorder)
    with Device(adapter, limits) as device:
        tensors = [Tensor(info, device) for info in inputs]
        results = call(*tensors)
    outputs = [results] if isinstance(results, Tensor) else list(results)
    for alarm in (alarm for output in outputs for alarm in output._memory.alarms):
        recorder.note(alarm, role="alarm")
    for role, group in (("output", outputs), ("input", tensors)):
        for tensor in group:
            recorder.note(tensor._memory, role=role, info=tensor.info)
    return recorder.finish([tensor._memory for tensor in tensors + outputs])


class _Recorder(Backend):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._buffers: dict[Memory, Buffer] = {}
        self._runs: list[tuple[Plan, list[Memory]]] = []

    def note(self, memory: Memory, **facts: Any) -> None:
        known = self._buffers.get(memory, Buffer("temporary", memory.nbytes))
        self._buffers[memory] = replace(known, **facts)

    def finish(self, first: Sequence[Memory]) -> Recording:
        bound = (memory for _, operands in self._runs for memory in operands)
        numbers = {memory: n for n, memory in enumerate(dict.fromkeys((*first, *bound)))}
        launches: list[Launch] = []
        for plan, operands in self._runs:
            in_recording = [numbers[memory] for memory in operands]
            launches += (launch.renumbered(in_recording) for launch in plan.launches)
        return Recording([self._buffers[memory] for memory in numbers], launches)

    def run(self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int] = ()) -> None:
        assert not any(starts)
        tables = [self.allocate(len(table)) for table in plan.tables]
        for memory, table in zip(tables, plan.tables, strict=True):
            self.note(memory, role="table", contents=table)
        memories = [*buffers, *tables, *map(self.allocate, plan.temporaries)]
        for memory in memories:
            self.note(memory)
        self._runs.append((plan, memories))

    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        earlier = self._buffers[memory].contents if offset else None
        self.note(memory, role="table", contents=(earlier or b"") + data.tobytes())

    def clear(self, memory: Memory) -> None:
        self.note(memory, zeroed=True)

    def copy(self, source: Memory, target: Memory) -> None:
        raise ValueError("this call is a plain copy of a buffer, which needs no plan")

    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        raise ValueError("this call depends on an input's values: give them with --arg instead")

    def _nothing(self, *arguments: Any, **keywords: Any) -> None:
        """There is no memory to manage and no work to wait for."""

    synchronize = create_block = destroy_block = addresses_changed = _nothing

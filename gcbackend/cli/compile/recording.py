"""A device that runs nothing and notes what it was asked, which turns any call into one plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, cast

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.plan import Binding, Launch, Plan, Variant
from gcbackend.core.tuning import DEFAULT, Tuning
from gcbackend.graph.trees import leaves_of
from gcbackend.runtime.backend import Backend, Bytes, Memory
from gcbackend.runtime.copying import copy_plan
from gcbackend.runtime.device import Adapter, Device, Rank
from gcbackend.runtime.preparation import padded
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
    # The user's own: a module, or a model and its external data.
    files: Sequence[Path] = ()

    @property
    def shaders(self) -> list[Variant]:
        return list(dict.fromkeys(launch.shader for launch in self.launches))


def record(
    call: Callable[..., Any], inputs: Sequence[TensorInfo], limits: Limits, tuning: Tuning = DEFAULT
) -> Recording:
    """What a device with these limits would do for `call` on tensors like `inputs`."""
    return record_on(recording_device(limits, tuning), call, inputs)


def recording_device(limits: Limits, tuning: Tuning) -> Device:
    """Tensors that are uploaded to it before the call, such as weights, become tables."""
    return Device(Adapter("plan", "plan", "plan", "", limits, Rank.HOST, _Recorder), limits, tuning)


def record_on(device: Device, call: Callable[..., Any], inputs: Sequence[TensorInfo]) -> Recording:
    recorder = cast(_Recorder, device._backend)
    with device:
        tensors = [Tensor(info, device) for info in inputs]
        results = call(*tensors)
        outputs: list[Tensor] = []
        for result in leaves_of(results):
            if not isinstance(result, Tensor):
                raise TypeError(f"a plan's results must be tensors, got {type(result).__name__}")
            # A plan's output is dense, and has a buffer to itself.
            is_shared = any(result._memory is other._memory for other in tensors + outputs)
            needs_copy = result._view or is_shared or recorder.is_table(result._memory)
            outputs.append(result.copy() if needs_copy else result)
    for flag in (flag for output in outputs for flag in output._memory.error_flags):
        recorder.note(flag, role="alarm")
    for role, group in (("output", outputs), ("input", tensors)):
        for tensor in group:
            recorder.note(tensor._memory, role=role, info=tensor.info)
    return recorder.finish([tensor._memory for tensor in tensors + outputs])


class _Recorder(Backend):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._buffers: dict[Memory, Buffer] = {}
        self._runs: list[tuple[Plan, list[Memory], Sequence[int]]] = []

    def note(self, memory: Memory, **facts: Any) -> None:
        known = self._buffers.get(memory, Buffer("temporary", memory.nbytes))
        self._buffers[memory] = replace(known, **facts)

    def is_table(self, memory: Memory) -> bool:
        return memory in self._buffers and self._buffers[memory].contents is not None

    def finish(self, first: Sequence[Memory]) -> Recording:
        used = (memory for _, memories, _ in self._runs for memory in memories)
        numbers = {memory: n for n, memory in enumerate(dict.fromkeys((*first, *used)))}
        launches = []
        for plan, memories, starts in self._runs:
            shifts = dict(enumerate(starts))
            for launch in plan.launches:
                bindings = (
                    Binding(numbers[memories[buffer]], offset + shifts.get(buffer, 0), size)
                    for buffer, offset, size in launch.bindings
                )
                launches.append(launch._replace(bindings=tuple(bindings)))
        return Recording([self._buffers[memory] for memory in numbers], launches)

    def run(self, plan: Plan, buffers: Sequence[Memory], starts: Sequence[int] = ()) -> None:
        tables = [self.allocate(len(table)) for table in plan.tables]
        for memory, table in zip(tables, plan.tables, strict=True):
            self.note(memory, role="table", contents=table)
        memories = [*buffers, *tables, *map(self.allocate, plan.temporaries)]
        for memory in memories:
            self.note(memory)
        self._runs.append((plan, memories, starts))

    def upload(self, memory: Memory, offset: int, data: Bytes) -> None:
        if any(memory in memories for _, memories, _ in self._runs):
            raise ValueError("a plan cannot upload to a tensor that it has already used")
        known = self._buffers[memory].contents if memory in self._buffers else None
        contents = bytearray(known or b"").ljust(offset, b"\0")
        contents[offset : offset + data.nbytes] = data.tobytes()
        self.note(memory, role="table", contents=bytes(contents), zeroed=False)

    def clear(self, memory: Memory) -> None:
        self.note(memory, zeroed=True)

    def copy(self, source: Memory, dest: Memory) -> None:
        self.run(copy_plan(padded(source.nbytes), self.limits), (source, dest))

    def download(self, memory: Memory, offset: int, into: Bytes) -> None:
        raise ValueError("this call depends on an input's values: give them with --arg instead")

    def _nothing(self, *arguments: Any, **keywords: Any) -> None:
        """There is no memory to manage and no work to wait for."""

    synchronize = create_block = destroy_block = addresses_changed = _nothing

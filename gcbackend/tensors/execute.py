"""The one place that every op passes through on its way to a device."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import round_down, round_up
from gcbackend.core.plan import Plan
from gcbackend.core.target import Target
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import OPEN_PROFILES, run_profiled
from gcbackend.runtime.reference import ReferenceBackend
from gcbackend.runtime.refusals import smaller_variant
from gcbackend.schedules.op import Op
from gcbackend.schedules.planning import Planned
from gcbackend.schedules.reference import run_reference
from gcbackend.tensors.storage import (
    TRACER,
    Storage,
    find_raised_flag,
    is_all_of_its_memory,
)

# A chain that is never read would gather error flags without end, so past this many they are read.
MOST_ERROR_FLAGS = 64


def execute(op: Op, inputs: Sequence[Storage], outputs: Sequence[Storage]) -> None:
    """Queue an op on tensors that match its descriptions, as if its inputs were copied first."""
    if tracer := TRACER.get():
        tracer.execute(op, inputs, outputs)
        return
    # Plain loops, since comprehensions would take a tenth of a small call's time.
    device = (inputs or outputs)[0]._device
    memories, regions, are_whole = [], [], True
    inherited: list[Memory] = []
    for storage in inputs:
        if storage._device is not device:
            raise _two_devices(device, storage._device)
        memories.append(storage._memory)
        regions.append(storage._region)
        inherited += storage._memory.error_flags
        are_whole = are_whole and storage._view is None
    sources = set(memories)
    for storage in outputs:
        if storage._device is not device:
            raise _two_devices(device, storage._device)
        memories.append(storage._memory)
        if storage._view is not None or storage._memory in sources:
            are_whole = False
        if op.partial or not (storage._view is None or is_all_of_its_memory(storage)):
            inherited += storage._memory.error_flags
    error_flags = tuple(dict.fromkeys(inherited)) if inherited else ()

    storages = None if are_whole else (*inputs, *outputs)
    if OPEN_PROFILES:
        work = partial(_queue, op, device, memories, storages)
        run_profiled(op.name, op.moved_bytes, device, work)
    else:
        _queue(op, device, memories, storages)

    region = op.valid_region(regions)
    for storage in outputs:
        storage._region = region
        storage._memory.error_flags = error_flags
        if len(error_flags) > MOST_ERROR_FLAGS:
            find_raised_flag(storage._memory, device)


def operand_views(op: Op, storages: Sequence[Storage]) -> list[View]:
    """The views of an op's inputs and outputs."""
    pairs = zip(storages, op.inputs + op.outputs, strict=True)
    return [_as_described(storage._view, info) for storage, info in pairs]


def common_device(operands: Sequence[Storage]) -> Device:
    device = operands[0]._device
    for operand in operands:
        if operand._device is not device:
            raise _two_devices(device, operand._device)
    return device


def _two_devices(first: Device, second: Device) -> ValueError:
    return ValueError(
        f"the operands are on two devices, {first} and {second}; move one with to_device"
    )


def _queue(
    op: Op, device: Device, memories: list[Memory], storages: Sequence[Storage] | None
) -> None:
    """With no `storages`, the operands are whole memories, and no output is an input."""
    for info in op.outputs:
        if info.size:
            break
    else:
        return
    backend, target = device._backend, device._target
    if type(backend) is ReferenceBackend:
        views = operand_views(op, storages) if storages else None
        run_reference(op, list(map(backend.contents, memories)), views)
    elif storages is None:
        try:
            backend.run(op.planned(target).plan, memories)
        except RefusedShaderError as error:
            if not _ran_smaller(op, device, error, memories, ()):
                raise
    else:
        given = tuple([storage._view for storage in storages])
        numbers = dict(zip(memories, range(len(memories)), strict=True))
        sharing = tuple(map(numbers.__getitem__, memories))
        operands, staged, starts = _placed(op.inputs, op.outputs, given, sharing, target.alignment)
        try:
            backend.run(op.planned(target, operands, len(operands), staged).plan, memories, starts)
        except RefusedShaderError as error:
            if not _ran_smaller(op, device, error, memories, starts, operands, len(given), staged):
                raise


def _ran_smaller(
    op: Op,
    device: Device,
    error: RefusedShaderError,
    memories: list[Memory],
    starts: Sequence[int],
    *operands: Any,
) -> bool:
    """Queue a plan with smaller shaders, which from now on is the op's own for this device."""
    backend, target = device._backend, device._target

    def make(smaller: Target) -> tuple[Planned, Plan, list[Memory]]:
        planned = op.planned(smaller, *operands)
        return planned, planned.plan, memories

    refused = op.planned(target, *operands).plan
    if planned := smaller_variant(backend, target, refused, error, starts, make):
        op.remember((target, *operands), planned)
        backend.run(planned.plan, memories, starts)
    return planned is not None


def _as_described(view: View | None, info: TensorInfo) -> View:
    """An op may see a tensor with more axes of length 1."""
    if view is None:
        return info._dense_view
    seen = view if view.shape == info.shape else view.reshaped(info.shape)
    assert seen is not None
    return seen.tidied()


@lru_cache(maxsize=256)
def _placed(
    inputs: tuple[TensorInfo, ...],
    outputs: tuple[TensorInfo, ...],
    given: tuple[View | None, ...],
    memories: tuple[int, ...],
    alignment: int,
) -> tuple[tuple[Operand, ...], frozenset[int], list[int]]:
    """The operands, the inputs to stage, and where each buffer starts in its numbered memory.

    A plan serves views at any multiple of the alignment, since its bindings can be moved.
    """
    views = list(map(_as_described, given, inputs + outputs))
    starts, buffers, staged = _buffers(memories, views, len(inputs), alignment)
    pairs = zip(buffers, views, strict=True)
    operands = [Operand(buffer, view.shifted(-starts[buffer])) for buffer, view in pairs]
    return tuple(operands), staged, starts


def _buffers(
    memories: Sequence[int], views: Sequence[View], input_count: int, alignment: int
) -> tuple[list[int], list[int], frozenset[int]]:
    """Where each buffer starts in its memory, each operand's buffer, and the inputs to stage.

    An operand is a buffer of its own, unless an output's binding may overlap another in its memory.
    Then all those are one buffer, so that the plan's barriers keep them in order.
    """
    extents = [view.extent for view in views]
    starts = [round_down(start, alignment) for start, _ in extents]
    buffers = list(range(len(views)))
    if len(set(memories)) == len(memories):
        return starts, buffers, frozenset()
    staged: set[int] = set()
    sharers: dict[int, list[int]] = {}
    for place, memory in enumerate(memories):
        sharers.setdefault(memory, []).append(place)
    for places in sharers.values():
        if len(places) == 1:
            continue
        clashes = {
            other
            for output in places
            if output >= input_count
            for other in places
            if other < output
            and starts[other] < round_up(extents[output][1], alignment)
            and starts[output] < round_up(extents[other][1], alignment)
        }
        if clashes:
            staged |= {place for place in clashes if place < input_count}
            starts[places[0]] = min(starts[place] for place in places)
            for place in places:
                buffers[place] = places[0]
    return starts, buffers, frozenset(staged)

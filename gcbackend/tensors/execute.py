"""The one place that every operation passes through on its way to a device."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from gcbackend.runtime.backend import Backend, Memory
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import OPEN_PROFILES, run_profiled
from gcbackend.runtime.reference import ReferenceBackend
from gcbackend.schedules.op import Array, Op
from gcbackend.tensors.storage import TRACER, Storage, find_raised_alarm

# A chain that is never read would gather alarms without end, so past this many they are read.
MOST_ALARMS = 64


def execute(operation: Op, inputs: Sequence[Storage], outputs: Sequence[Storage]) -> None:
    """Queue an operation on tensors that match its descriptions."""
    if tracer := TRACER.get():
        tracer.execute(operation, inputs, outputs)
        return
    # Plain loops, since comprehensions would take a tenth of a small call's time.
    device = (inputs or outputs)[0]._device
    operands, regions = [], []
    inherited: list[Memory] = []
    for storage in inputs:
        if storage._device is not device:
            raise _two_devices(device, storage._device)
        operands.append(storage._memory)
        regions.append(storage._region)
        inherited += storage._memory.alarms
    sources, overlaps = set(operands), False
    for storage in outputs:
        if storage._device is not device:
            raise _two_devices(device, storage._device)
        overlaps = overlaps or storage._memory in sources
        operands.append(storage._memory)
        if operation.partial:
            inherited += storage._memory.alarms
    alarms = tuple(dict.fromkeys(inherited)) if inherited else ()

    if OPEN_PROFILES:
        work = partial(_queue, operation, device._backend, operands, overlaps)
        run_profiled(operation.name, operation.moved_bytes, device, work)
    else:
        _queue(operation, device._backend, operands, overlaps)

    region = operation.valid_region(regions)
    for storage in outputs:
        storage._region = region
        storage._memory.alarms = alarms
        if len(alarms) > MOST_ALARMS:
            find_raised_alarm(storage)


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


def _queue(operation: Op, backend: Backend, operands: list[Memory], overlaps: bool) -> None:
    for info in operation.outputs:
        if info.size:
            break
    else:
        return
    if overlaps:
        sources, dests = operands[: len(operation.inputs)], operands[len(operation.inputs) :]
        copies = {memory: backend.duplicate(memory) for memory in set(dests) & set(sources)}
        operands = [copies.get(memory, memory) for memory in sources] + dests
    if type(backend) is ReferenceBackend:
        _run_reference(operation, backend, operands)
    else:
        backend.run(operation.cached_plan(backend.limits), operands)


def _run_reference(operation: Op, backend: ReferenceBackend, operands: Sequence[Memory]) -> None:
    arrays: list[Array] = [
        backend.view(memory)[: info.nbytes].view(_plain(info.dtype)).reshape(info.shape)
        for memory, info in zip(operands, operation.inputs + operation.outputs, strict=True)
    ]
    count = len(operation.inputs)
    # A GPU overflows and makes NaNs in silence.
    with np.errstate(all="ignore"):
        operation.reference(arrays[:count], arrays[count:])


def _plain(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """NumPy copies a structure field by field, and would drop the bytes between them."""
    return np.dtype((np.void, dtype.itemsize)) if dtype.fields else dtype

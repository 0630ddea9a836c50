"""Plans for tensors too large to run in a test, and the memory that moves take."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import gcbackend as gcb
from gcbackend import TensorInfo
from gcbackend.core.limits import MINIMUM
from gcbackend.schedules.copy import gathering, joining, splitting, strided
from gcbackend.schedules.copy.conversion import Request

MIB = 1 << 20
FRAMES = TensorInfo((640, 1080, 1920, 3), "uint8")
ODD = TensorInfo((65521, 32749), "float16")
PLANE = TensorInfo((640, 1080, 1920, 1), "uint8")


@pytest.mark.parametrize(
    "operation",
    [
        strided.permute(FRAMES, (0, 3, 1, 2)),
        strided.permute(ODD, None),
        splitting.split(ODD, (7, 32000, -1), 1),
        joining.concat((PLANE,) * 3, 3, Request()),
        gathering.gather(FRAMES, TensorInfo(3, "int64"), 3, 0, "wrap", Request()),
        gathering.gather(ODD, TensorInfo(5000, "int32"), 0, 0, "fill", Request()),
    ],
    ids=lambda operation: operation.name,
)
def test_tensors_near_4_gib_are_planned_within_the_floor(operation):
    plan = operation.plan(MINIMUM)
    sizes = [info.nbytes for info in operation.inputs + operation.outputs]
    sizes += [*map(len, plan.tables), *plan.temporaries]
    for launch in plan.launches:
        assert 0 < launch.groups <= MINIMUM.max_group_count
        assert len(launch.bindings) <= MINIMUM.max_bindings
        for operand, offset, size in launch.bindings:
            assert offset % MINIMUM.offset_alignment == 0
            assert 0 < size <= MINIMUM.max_binding_bytes
            assert offset + size < sizes[operand] + 16
    assert sum(map(len, plan.tables)) + sum(plan.temporaries) < 4 * MIB
    assert 30 <= len(plan.launches) < 3000


def test_a_strided_array_is_moved_without_a_copy_on_the_host(gpu):
    array = np.broadcast_to(np.arange(4096, dtype=">f4"), (5120, 4096))
    tracemalloc.start()
    try:
        result = gcb.gather(array, [4095, 1], 1).numpy()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result[-1].tolist() == [4095, 1]
    assert peak < 32 * MIB < array.nbytes


def test_a_new_shape_needs_no_new_compile(gpu):
    gcb.permute(gcb.zeros((256, 512)))
    before = gpu.stats().compiles
    gcb.permute(gcb.zeros((768, 320)))
    assert gpu.stats().compiles == before


def test_no_two_passes_claim_one_byte_modulo_4_gib():
    table = TensorInfo((7 << 25, 4), "int32")
    operation = gathering.gather(table, TensorInfo(1, "int32"), 0, 0, "fill", Request())
    launches = operation.plan(replace(MINIMUM, max_binding_bytes=1536 * MIB)).launches
    assert sum(launch.parameters["pass_bytes"] for launch in launches) == table.nbytes


def test_scales_are_not_stored_again_and_again():
    scales = gcb.Quantization(np.linspace(0.1, 1, 32000), axis=0)
    table, floats = TensorInfo((32000, 4), "int8", scales), Request(dtype=np.dtype("float32"))
    gathers = [
        gathering.gather(table, TensorInfo(n, "int32"), 0, 0, "fill", floats) for n in (5, 9)
    ]
    first, second = (operation.plan(MINIMUM).tables for operation in gathers)
    assert first[0] is second[0]

    parts = tuple(TensorInfo((100, 4), "int8", gcb.Quantization(n + 1)) for n in range(320))
    assert sum(map(len, joining.concat(parts, 0, Request(scales)).plan(MINIMUM).tables)) < MIB

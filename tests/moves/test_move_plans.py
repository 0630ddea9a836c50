"""Plans for tensors too large to run in a test, and the memory that moves take."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from samples import plan_of

import gcbackend as gcb
from gcbackend import TensorInfo
from gcbackend.core.limits import MINIMUM
from gcbackend.ops.concat import concat_op
from gcbackend.ops.gather import gather_op
from gcbackend.ops.permute import permute_op
from gcbackend.ops.result_type import ResultType
from gcbackend.ops.split import split_op

MIB = 1 << 20
FRAMES = TensorInfo((640, 1080, 1920, 3), "uint8")
ODD = TensorInfo((65521, 32749), "float16")
PLANE = TensorInfo((640, 1080, 1920, 1), "uint8")


@pytest.mark.parametrize(
    "operation",
    [
        permute_op(FRAMES, (0, 3, 1, 2)),
        permute_op(ODD, None),
        split_op(ODD, (7, 32000, -1), 1),
        concat_op((PLANE,) * 3, 3, ResultType()),
        gather_op(FRAMES, TensorInfo(3, "int64"), 3, 0, "wrap", ResultType()),
        gather_op(ODD, TensorInfo(5000, "int32"), 0, 0, "fill", ResultType()),
    ],
    ids=lambda operation: operation.name,
)
def test_tensors_near_4_gib_are_planned_within_the_floor(operation):
    plan = plan_of(operation, MINIMUM)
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
    operation = gather_op(table, TensorInfo(1, "int32"), 0, 0, "fill", ResultType())
    launches = plan_of(operation, replace(MINIMUM, max_binding_bytes=1536 * MIB)).launches
    assert sum(launch.parameters["pass_bytes"] for launch in launches) == table.nbytes


def test_scales_are_not_stored_again_and_again():
    scales = gcb.Quantization(np.linspace(0.1, 1, 32000), axis=0)
    table, floats = TensorInfo((32000, 4), "int8", scales), ResultType(dtype=np.dtype("float32"))
    gathers = [gather_op(table, TensorInfo(n, "int32"), 0, 0, "fill", floats) for n in (5, 9)]
    first, second = (plan_of(operation, MINIMUM).tables for operation in gathers)
    assert first[0] is second[0]

    parts = tuple(TensorInfo((100, 4), "int8", gcb.Quantization(n + 1)) for n in range(320))
    assert sum(map(len, plan_of(concat_op(parts, 0, ResultType(scales)), MINIMUM).tables)) < MIB

"""Each way of sharing out a reduction or a scan, within a device's limits, and fused under jit."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.sampling import noise

import gcbackend as gcb
from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import MINIMUM
from gcbackend.core.target import Target
from gcbackend.core.tuning import H100, ROWS, tuning_for
from gcbackend.ops.reduction_op import CumulativeSum, Reduction


def check(name, dtype, shape, axis, view=lambda x: x):
    """Floats are small whole numbers, so every order of adding gives the same sums."""
    x = noise(shape, "int8").astype(dtype) if dtype == "float32" else noise(shape, dtype)
    expected = getattr(np, name.replace("cumulative_", "cum"))(view(x), axis=axis)
    assert_array_equal(getattr(gcb, name)(view(gcb.asarray(x)), axis=axis), expected)


@pytest.mark.parametrize(
    "case",
    [
        ("sum", "float32", (301, 333), None),
        ("sum", "float32", (2000, 20), 0),
        ("sum", "uint8", (3, 101, 103, 3), (0, 1, 2)),
        ("sum", "int16", (41, 21, 7), 1),
        ("sum", "int16", (301, 61), 1, lambda x: x[1:]),
        ("argmax", "float32", (101, 29, 2), 1),
        ("max", "uint8", (301, 63), 1),
        ("max", "uint8", (64, 48, 3), 2),
        ("min", "int8", (61, 47, 3), 2),
        ("max", "uint8", (7, 5, 333), 1),
        ("max", "int16", (3001, 35), 0),
        ("argmax", "float16", (3001, 35), 0),
        ("argmin", "int16", (150_001,), 0),
        ("argmax", "float32", (2, 21, 16, 16), 1),
        ("argmin", "uint8", (90, 301), None, lambda x: x.T[::-1, 1:]),
        ("sum", "int32", (9, 30, 5, 11), (0, 2), lambda x: x[:, ::2, :, ::-2]),
        ("cumulative_sum", "float32", (5, 2048), 1),
        ("cumulative_sum", "uint8", (100_003,), 0),
        ("cumulative_sum", "int16", (300, 37), 0, lambda x: x[::-1]),
        ("cumulative_sum", "uint8", (4, 701, 3), 1),
    ],
    ids=lambda case: "-".join(map(str, case[:4])),
)
def test_each_kind_of_cell(lowered, case):
    check(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("argmax", "uint8", (20_000,), None),
        ("sum", "int32", (5, 700), 0),
        ("cumulative_sum", "float32", (3, 2500), 1),
        ("cumulative_sum", "uint8", (3, 2500), 0, lambda x: x[::-1, 1:]),
        ("cumulative_sum", "float32", (2, 9, 301), 1),
    ],
    ids=lambda case: "-".join(map(str, case[:4])),
)
def test_lines_that_span_several_bindings(cramped, case):
    check(*case)


@pytest.mark.parametrize("row", ["nvidia", "generic"])
@pytest.mark.parametrize(
    "dtype, shape",
    [
        ("float32", (40, 1_000_000)),
        ("uint8", (2049, 99_999)),
        ("float32", (40, 9000)),
        ("int64", (1 << 25, 2)),
    ],
)
def test_scratch_is_under_a_hundredth_or_a_mebibyte(row, dtype, shape):
    x, target = TensorInfo(shape, dtype), Target(MINIMUM, tuning=ROWS[row])
    for op in Reduction("sum", x, (0,), False, None, 0), CumulativeSum(x, 0, None, False):
        assert sum(op.planned(target).plan.temporaries) < max(x.nbytes / 100, 1 << 20)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_short_axis_past_one_binding_takes_few_launches(dtype):
    op = CumulativeSum(TensorInfo((3, 100_000_000), dtype), 0, None, False)
    plan = op.planned(Target(MINIMUM)).plan
    assert len(plan.launches) < 100
    assert not plan.temporaries


def test_a_long_column_does_not_lose_its_small_terms(gpu_spec):
    # Each is just too small to change a running sum of 1.
    x = np.full((1 << 19, 14), 5.9e-8, np.float32)
    x[0] = 1
    with gcb.device(gpu_spec, tuning="adreno"):
        assert_allclose(gcb.sum(x, axis=0), x.sum(0, float), rtol=1e-5)


def launches_of(function, *tensors):
    device = tensors[0].device
    before = device.stats().dispatches
    return function(*tensors).numpy(), device.stats().dispatches - before


def test_steps_on_two_tensors_join_the_loads(lowered):
    a, b = noise((2, 40, 50, 3), "int16") // 256
    weights = np.int16([1, 2, -3])
    changed = gcb.jit(lambda a, b: gcb.sum(abs(a - b) > 25, axis=(0, 1)))
    weighted = gcb.jit(lambda a, b: gcb.cumulative_sum(a * weights - b[:, :1], axis=1))
    for function, expected in [
        (changed, (abs(a - b) > 25).sum((0, 1))),
        (weighted, (a * weights - b[:, :1]).cumsum(1)),
    ]:
        result, launches = launches_of(function, gcb.asarray(a), gcb.asarray(b))
        assert_array_equal(result, expected)
        assert launches == 1


def test_positions_fit_beside_widened_bytes_in_the_largest_workgroup(gpu_spec):
    x = np.zeros(1 << 20, np.uint8)
    x[70_000] = 1
    with gcb.device(gpu_spec, tuning=tuning_for(replace(H100, group_size=256))):
        assert gcb.jit(lambda x: gcb.argmax(x.astype("int16")))(x).item() == x.argmax()


def test_steps_keep_their_launch_when_bindings_run_out(gpu_spec):
    arrays = noise((3, 200))
    with gcb.device(gpu_spec, limits="minimum"):
        a, b, c = map(gcb.asarray, arrays)
        two = launches_of(gcb.jit(lambda a, b: gcb.sum(gcb.absdiff(a, b) > 25)), a, b)
        three = launches_of(gcb.jit(lambda a, b, c: gcb.max(a + b + c)), a, b, c)
    assert two == ((abs(arrays[0].astype(int) - arrays[1]) > 25).sum(), 1)
    assert three == (arrays.sum(0, np.uint8).max(), 2)


def test_no_function_that_may_be_fused_shares_a_name_with_the_schedule():
    def names(*patterns):
        paths = (x for each in patterns for x in (Path(__file__).parents[2] / "shaders").glob(each))
        declared = r"^(?:const \w+|#define|struct|\w+(?= \w+\()) (\w+)"
        return {name for path in paths for name in re.findall(declared, path.read_text(), re.M)}

    own = names("reduce/*.comp", "reduce/cells.glsl", "reduce/re*.glsl")
    assert "combined" in own
    assert not own & names("ops/**/*.glsl")

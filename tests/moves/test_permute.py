from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import WIDTHS, assert_same, counting, dtypes, noise, plan_of, shaders_of, shapes

import gcbackend as gcb
from gcbackend.ops.permute import permute_op

STRATEGIES = [
    ((256, 512), (1, 0), "uint8", "transpose"),
    ((443, 381), (1, 0), "uint8", "transpose"),
    ((3, 192, 256), (0, 2, 1), "float16", "transpose"),
    ((331, 187), (1, 0), "float16", "transpose"),
    ((128, 192), (1, 0), "float32", "transpose"),
    ((11, 15, 3, 9, 14), (4, 3, 2, 1, 0), "float32", "transpose"),
    ((2, 96, 128, 3), (0, 3, 1, 2), "uint8", "shuffle"),
    ((2, 3, 97, 131), (0, 2, 3, 1), "uint8", "shuffle"),
    ((151, 113, 3), (1, 0, 2), "uint8", "shuffle"),
    ((1001, 7, 5), (0, 2, 1), "float16", "shuffle"),
    ((4, 2, 2, 27, 40), (0, 3, 1, 4, 2), "float32", "shuffle"),
    ((251, 93), (1, 0), "float64", "transpose"),
    ((63, 61), (1, 0), "complex128", "transpose"),
    ((701, 3, 5), (0, 2, 1), "float64", "shuffle"),
    ((2,) * 14, tuple(range(14))[::-1], "float32", "transpose"),
    ((9, 11, 64), (1, 0, 2), "float32", "vectors"),
    ((9, 11, 333), (1, 0, 2), "uint8", "vectors"),
    ((5, 7, 9), (1, 0, 2), "uint8", "vectors"),
    ((1001, 3), (1, 0), "uint8", "words"),
    ((30001, 139), (1, 0), "uint8", "transpose"),
    ((1040, 29), (1, 0), "float16", "transpose"),
    ((2101, 150), (1, 0), "float32", "transpose"),
    ((401, 3, 4), (0, 2, 1), "complex128", "shuffle"),
    ((301, 8, 17), (0, 2, 1), "float32", "shuffle"),
]


@pytest.mark.parametrize(("shape", "axes", "dtype", "shader"), STRATEGIES)
def test_each_strategy_equals_numpy(gpu, shape, axes, dtype, shader):
    x = noise(shape, dtype)
    assert shader in shaders_of(permute_op(gcb.TensorInfo(shape, dtype), axes))
    assert_same(gcb.permute(x, axes), x.transpose(axes))


@pytest.mark.parametrize(("shape", "axes", "dtype"), [case[:3] for case in STRATEGIES[1::2]])
def test_lower_limits_change_nothing(gpu, shape, axes, dtype):
    x = noise(shape, dtype)
    floor = {"max_invocations": 128, "max_shared_bytes": 16384, "max_bindings": 4}
    with gcb.device(gpu.spec, limits={**floor, "max_binding_bytes": 65536, "max_group_count": 3}):
        assert_same(gcb.permute(x, axes), x.transpose(axes))


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((12, 129, 29, 2, 18, 4), (3, 2, 0, 4, 5, 1)), ((2, 5, 231, 11, 14, 29), (0, 2, 5, 4, 1, 3))],
)
def test_large_tensors_take_larger_tiles_for_longer_runs(gpu, shape, axes):
    x = noise(shape, "uint8")
    limits = replace(gpu.limits, max_shared_bytes=49152)
    plan = plan_of(permute_op(gcb.TensorInfo(shape, x.dtype), axes), limits)
    defines = dict(plan.launches[0].shader.defines)
    assert defines["GROUP_SIZE"] * defines["LOADS"] > gpu._target.tuning.copy.shuffle.usual_slots
    assert_same(gcb.permute(x, axes), x.transpose(axes))


@settings(max_examples=40)
@given(shapes(shortest=0), dtypes, st.data())
def test_small_tensors_equal_numpy(device, shape, dtype, data):
    x, axes = noise(shape, dtype), data.draw(st.permutations(range(len(shape))))
    assert_same(gcb.permute(x, axes), x.transpose(axes))


@pytest.mark.parametrize("seed", range(12))
def test_random_tiled_shapes_equal_numpy(gpu, seed):
    rng = np.random.default_rng(seed)
    rank, dtype = rng.integers(2, 7), WIDTHS[seed % 5]
    shape = np.rint((200_000 / np.dtype(dtype).itemsize) ** rng.dirichlet([2] * rank)).astype(int)
    x, axes = noise(shape, dtype), rng.permutation(rank)
    assert_same(gcb.permute(x, axes), x.transpose(axes))


@pytest.mark.parametrize("dtype", WIDTHS)
def test_tensors_past_one_binding(cramped, dtype):
    x = noise((37, 5, 61), dtype)
    for axes in (2, 1, 0), (1, 0, 2), (0, 1, 2):
        assert_same(gcb.permute(x, axes), x.transpose(axes))


def test_a_permutation_that_is_not_its_own_inverse(device):
    result = gcb.permute(counting(2, 3, 5), (2, 0, 1)).numpy()
    assert result.ravel()[:7].tolist() == [0, 5, 10, 15, 20, 25, 1]


def test_default_and_negative_axes_and_high_ranks(device):
    x = counting(2, 3, 2, 2, 3, 2, 2, 3, 2)
    assert_same(gcb.permute(x), x.T)
    assert_same(
        gcb.permute(x[0, 0, 0, 0, 0, 0], np.array([-1, 0, -2])), x[(0,) * 6].transpose(2, 0, 1)
    )
    assert gcb.permute(counting(0, 3)).shape == (3, 0)


@pytest.mark.parametrize("dtype", ["bool", "int64", ml_dtypes.bfloat16, "M8[s]", "S4", "i2,i2"])
def test_any_fixed_size_dtype(device, dtype):
    x = noise((5, 7), dtype) if dtype != "bool" else noise((5, 7), "uint8") > 127
    assert_same(gcb.permute(x), x.T)


def test_neighbours_in_one_word_keep_their_bytes(gpu):
    x = noise((1001, 3), "uint8")
    tensor = gcb.asarray(x)
    for result in [gcb.permute(tensor) for _ in range(50)]:
        assert_same(result, x.T)


@pytest.mark.parametrize("shape", [(65535 * 256 + 1,), (70000, 1), (1, 70000)])
def test_more_elements_than_a_grid_has_invocations(device, shape):
    x = noise(shape, "uint8")
    assert_same(gcb.permute(x), x.T)


def test_out_may_be_the_input(device):
    x = noise((129, 129), "float32")
    tensor = gcb.asarray(x)
    assert gcb.permute(tensor, out=tensor) is tensor
    assert_same(tensor, x.T)


def test_descriptions_follow_their_axes(device):
    quantization = gcb.Quantization([1, 2, 3], [4, 5, 6], axis=-1)
    x = gcb.asarray(counting(2, 4, 5, 3, dtype="uint8"), quantization=quantization, layout="NHWC")
    x.valid_region = gcb.ValidRegion((0, 1, 2, 0), (2, 2, 1, 3))
    result = gcb.permute(x, (0, 3, 1, 2))
    assert result.layout == "NCHW"
    assert result.quantization == gcb.Quantization([1, 2, 3], [4, 5, 6], axis=1)
    assert result.valid_region == gcb.ValidRegion((0, 0, 1, 2), (2, 3, 2, 1))


@pytest.mark.parametrize(
    ("axes", "error", "words"),
    [
        ((0,), ValueError, "each of the tensor's 2 axes once"),
        ((0, 0), ValueError, "each of the tensor's 2 axes once"),
        ((0, 2), ValueError, "use -2 to 1"),
        ((0.0, 1.0), TypeError, "axes must be integers"),
    ],
)
def test_bad_axes_are_named(device, axes, error, words):
    with pytest.raises(error, match=words):
        gcb.permute(counting(2, 3), axes)


def test_a_refused_out_is_untouched(device):
    x, out = counting(2, 3), gcb.asarray(counting(2, 3))
    with pytest.raises(ValueError, match=r"out has shape \(2, 3\)"):
        gcb.permute(x, out=out)
    with pytest.raises(TypeError, match="out has dtype int32"):
        gcb.permute(x.T.astype("float32"), out=out)
    with pytest.raises(TypeError, match="out must be a Tensor"):
        gcb.permute(x, out=np.empty((3, 2), "int32"))
    assert_same(out, x)


def test_operands_on_two_devices_are_refused(gpu):
    with pytest.raises(ValueError, match="two devices"):
        gcb.permute(gcb.zeros(3), out=gcb.zeros(3, device="reference"))

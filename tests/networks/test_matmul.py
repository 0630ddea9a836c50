"""Small whole numbers have exact sums in float32, so each result is compared exactly."""

import math
import operator
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.guards import guarded

import gcbackend as gcb
from gcbackend.cli.compile.recording import record
from gcbackend.compiler.program import build
from gcbackend.core.limits import MINIMUM
from gcbackend.core.target import Target, Traits
from gcbackend.core.tuning import H100, ROWS, Tuning
from gcbackend.ops.matmul import Matmul
from gcbackend.schedules.matmul.tiles import Tiling, most_depth

RNG = np.random.default_rng(0)
# Each tile, with a GPU that has it.
TILES = {tile: tuning.gpu for tuning in ROWS.values() for tile in tuning.matmul.tiles}
SHAPES = [
    ((5, 7), (7, 3)),
    ((7,), (7,)),
    ((7,), (2, 7, 3)),
    ((2, 5, 7), (7,)),
    ((2, 3, 4, 5, 7), (7, 3)),
    ((5, 7), (2, 7, 3)),
    ((2, 1, 4, 5, 7), (3, 1, 7, 3)),
    ((5, 1), (1, 3)),
    ((5, 0), (0, 3)),
    ((0, 5, 7), (7, 3)),
]


def whole(*shape, dtype="float32"):
    return RNG.integers(-4, 5, shape).astype(dtype)


def check(a, b, tensors=None):
    expected = np.asarray(a.astype(float) @ b).astype(a.dtype)
    assert_array_equal(gcb.matmul(*tensors or (a, b)).numpy(), expected, strict=True)


def test_batches_broadcast_and_vectors_lose_their_axis(any_spec):
    with gcb.device(any_spec) as device, guarded(device):
        for left, right in SHAPES:
            check(whole(*left), whole(*right))


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_real_numbers(device, dtype):
    a, b = RNG.standard_normal((2, 72, 72)).astype(dtype)
    product = gcb.matmul(a, b).numpy()
    assert_allclose(product, a.astype(float) @ b, rtol=np.finfo(dtype).eps, atol=2e-5)


@pytest.mark.parametrize("tile", TILES, ids=lambda tile: "x".join(f"{n:d}" for n in tile))
def test_each_tile_with_ragged_edges(gpu_spec, tile):
    tuning = Tuning(TILES[tile])
    tuning.matmul.tiles, tuning.matmul.direct_cycles = (tile,), math.inf
    dtype = "float16" if tile.is_cooperative else "float32"
    a = whole(tile.rows + 3, 2 * tile.depth + 8, dtype=dtype)
    b = whole(tile.columns + 8, a.shape[1], dtype=dtype)
    with gcb.device(gpu_spec, tuning=tuning) as device, guarded(device):
        check(a, b.T, (a, gcb.asarray(b).T))
        # Then with cells of columns, but only where that is cheap or the cells lie differently.
        if tile.is_cooperative or tile.teams > 8:
            check(a, b.T.copy())


@pytest.mark.parametrize("tiles", [(), Tuning(H100).matmul.tiles[:1]], ids=["direct", "tiles"])
def test_the_deepest_launch_ends_its_loops(gpu_spec, tiles):
    tuning = Tuning(H100)
    tuning.matmul.tiles, tuning.matmul.launch_cycles = tiles, 1 << 60
    tuning.matmul.direct_cycles = 1000
    depth = most_depth(Tiling(*tiles[0]) if tiles else None) - 1
    with gcb.device(gpu_spec, tuning=tuning):
        check(whole(2, depth), whole(depth, 4))


def test_cooperative_shaders_compile():
    target = Target(MINIMUM, Traits(cooperative_matrices=True))
    square = gcb.TensorInfo((1024, 1024), "float16")
    shader = Matmul(square, square).planned(target).plan.launches[-1].shader
    assert b"SPV_KHR_cooperative_matrix" in build(shader, "vulkan1.1").code


@pytest.mark.parametrize("row", ROWS)
def test_every_gpu_has_tiles_within_the_minimum_limits(row):
    infos = [gcb.TensorInfo((1024, 1024), "float32")] * 2
    assert any(
        "ROWS" in dict(x.defines) for x in record(gcb.matmul, infos, MINIMUM, ROWS[row]).shaders
    )
    assert all(Tiling(*tile).group_size % 32 == 0 for tile in ROWS[row].matmul.tiles)


def test_float16_is_summed_in_float32(gpu):
    ones = np.ones((72, 4096), "float16")
    assert_array_equal(gcb.matmul(ones, gcb.asarray(ones).T).numpy(), 4096)


def test_the_slices_of_a_long_sum_are_few():
    infos = [gcb.TensorInfo((4_000_000,), "float32")] * 2
    limits = replace(MINIMUM, max_shared_bytes=H100.shared_bytes_per_core)
    assert len(record(gcb.matmul, infos, limits, Tuning(H100)).launches) <= 3


def test_a_long_sum_is_sliced(lowered):
    check(whole(3, 200_003), whole(200_003, 2))


@pytest.mark.parametrize(("depth", "dtype"), [(64, "float32"), (61, "float16")])
def test_operands_are_packed_where_that_pays(gpu_spec, depth, dtype):
    tuning = Tuning(H100)
    tuning.matmul.launch_cycles, tuning.matmul.element_cycles = 0, 100
    tuning.matmul.direct_cycles = math.inf
    with gcb.device(gpu_spec, tuning=tuning) as device, guarded(device):
        before = device.stats().dispatches
        check(whole(2, 1, 9, depth, dtype=dtype), whole(3, depth, 7, dtype=dtype))
        assert device.stats().dispatches - before > 1


def test_an_infinity_reaches_only_its_own_row(gpu):
    a, b = whole(70, 70), np.ones((70, 70), "float32")
    a[1, 0], a[-1, -1] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        check(a, b)


def test_past_one_binding(cramped):
    check(whole(40, 40), whole(40, 40))
    check(whole(2, 1500, dtype="float16"), whole(1500, 2, dtype="float16"))


def test_views_and_overlap(gpu):
    a = whole(12, 12, dtype="float16")
    x, expected = gcb.asarray(a), a.copy()
    expected.T[1:8:2, :5] = a[::-3, 1:] @ a[1:, 2:7]
    gcb.matmul(x[::-3, 1:], x[1:, 2:7], out=x.T[1:8:2, :5])
    assert_array_equal(x.numpy(), expected)


def test_a_linear_layer_is_one_launch(gpu):
    x, weights, bias, residual = whole(2, 9, 16), whole(12, 16), whole(12), whole(2, 9, 12)
    tensors = [gcb.asarray(each) for each in (x, weights, bias, residual)]
    layer = gcb.jit(lambda x, weights, bias, residual: gcb.relu(residual + (x @ weights.T + bias)))
    assert_array_equal(layer(*tensors).numpy(), np.maximum(x @ weights.T + bias + residual, 0))
    before = gpu.stats().dispatches
    layer(*tensors)
    assert gpu.stats().dispatches - before == 1


@pytest.mark.parametrize("multiply", [operator.matmul, np.matmul])
def test_the_operator_and_numpy_give_tensors(reference, multiply):
    a = whole(3, 3)
    x = gcb.asarray(a)
    for operands in (x, x), (a, x), (x, a), (a.astype(float), x), (x, x.astype("int8")):
        product = multiply(*operands)
        assert isinstance(product, gcb.Tensor)
        assert_array_equal(product.numpy(), a @ a, strict=True)


def test_numpy_keeps_what_the_device_does_not_compute_in(reference):
    a = whole(3, 3, dtype="int32")
    for product in a @ gcb.asarray(a), gcb.asarray(a) @ a, np.matmul(*[gcb.asarray(a)] * 2):
        assert type(product) is np.ndarray
        assert_array_equal(product, a @ a, strict=True)


def test_in_place(reference):
    a = whole(3, 3, dtype="float16")
    same = x = gcb.asarray(a)
    x @= a.astype("float32")
    assert x is same
    assert_array_equal(x.numpy(), a @ a, strict=True)
    with pytest.raises(ValueError, match="cannot keep the shape"):
        x @= a[:, :1]


@pytest.mark.parametrize(
    ("a", "b", "error", "message"),
    [
        (whole(2, 3), whole(4, 5), ValueError, "a has 3 columns, and b 4 rows"),
        (whole(2, 3, 3), whole(4, 3, 3), ValueError, "batch axes"),
        (whole(3), 2.0, ValueError, "needs an axis"),
        (whole(3, dtype="int32"), whole(3, dtype="int32"), TypeError, "a is int32"),
        (whole(3), whole(3, dtype="complex64"), TypeError, "b is complex64"),
    ],
)
def test_bad_operands(reference, a, b, error, message):
    with pytest.raises(error, match=message):
        gcb.matmul(a, b)


def test_quantised_operands_are_refused(reference):
    x = gcb.asarray(whole(3, dtype="int8"), quantization=gcb.Quantization(0.5, 0))
    with pytest.raises(TypeError, match="b is quantised"):
        gcb.matmul(whole(3), x)

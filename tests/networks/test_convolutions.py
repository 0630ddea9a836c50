"""Small whole numbers have exact sums in float32, so each result is compared exactly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import helper
from onnx.reference import ReferenceEvaluator
from support import convolutions

import gcbackend as gcb
from gcbackend.cli.compile.recording import record

RNG = np.random.default_rng(0)
ONE = (1, 1), (1, 1)
# The function, the shapes of NCHW images and of weights, and the options.
CASES = {
    "1x1": ("conv2d", (1, 32, 9, 9), (40, 32, 1, 1), {}),
    "1x1 of planes": ("conv2d", (2, 64, 8, 16), (80, 32, 1, 1), {"groups": 2}),
    "1x1 strided": ("conv2d", (2, 32, 9, 9), (40, 32, 1, 1), {"stride": (2, 2)}),
    "3x3": ("conv2d", (2, 32, 9, 7), (40, 32, 3, 3), {"padding": ONE}),
    "first layer": ("conv2d", (1, 3, 21, 20), (16, 3, 7, 7), {"stride": (2, 2), "padding": ONE}),
    "groups": (
        "conv2d",
        (2, 6, 8, 9),
        (9, 2, 2, 3),
        {"stride": (1, 2), "padding": ((0, 7), (5, 1)), "dilation": (3, 2), "groups": 3},
    ),
    "doubling": ("conv_transpose2d", (1, 32, 5, 6), (32, 8, 2, 2), {"stride": (2, 2)}),
    "transposed": (
        "conv_transpose2d",
        (2, 4, 4, 5),
        (4, 3, 3, 4),
        {
            "stride": (4, 3),
            "padding": ((1, 2), (0, 3)),
            "output_padding": (3, 1),
            "dilation": (2, 2),
            "groups": 2,
        },
    ),
}


def whole(*shape, dtype="float32"):
    return RNG.integers(-4, 5, shape).astype(dtype)


def operands_of(case, dtype="float32"):
    name, images, weights, options = CASES[case]
    made = weights[0] if name == "conv2d" else weights[1] * options.get("groups", 1)
    return [whole(*shape, dtype=dtype) for shape in (images, weights, (made,))]


def packed(weights):
    return gcb.asarray(weights.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2)


def check(case, layout, dtype):
    (name, *_, options), (x, weights, bias) = CASES[case], operands_of(case, dtype)
    expected = getattr(convolutions, name)(x, weights, bias, **options).astype(dtype)
    if layout == "NHWC":
        x, expected = x.transpose(0, 2, 3, 1), expected.transpose(0, 2, 3, 1)
        weights = packed(weights)
    result = getattr(gcb, name)(x, weights, bias, **options, layout=layout)
    assert result.layout == layout
    assert_array_equal(result.numpy(), expected, strict=True)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("layout", "dtype"), [("NHWC", "float16"), ("NCHW", "float32")])
def test_values(gpu, case, layout, dtype):
    check(case, layout, dtype)


def test_every_device(device):
    check("3x3", "NHWC", "float32")


@pytest.mark.parametrize("case", ["1x1 of planes", "3x3", "groups"])
def test_past_one_binding(cramped, case):
    check(case, "NCHW", "float32")


@pytest.mark.parametrize("case", CASES)
def test_the_reference_agrees_with_onnx(reference, case):
    check(case, "NHWC", "float16")
    (name, *_, options), (x, weights, bias) = CASES[case], operands_of(case)
    if name == "conv_transpose2d" and "groups" in options:
        # ONNX's reference has neither groups nor dilation for it.
        return
    names = {"stride": "strides", "dilation": "dilations", "groups": "group"}
    attributes = {names[key]: value for key, value in options.items() if key in names}
    attributes["pads"] = np.transpose(options.get("padding", np.zeros((2, 2), int))).ravel()
    kind = "Conv" if name == "conv2d" else "ConvTranspose"
    node = helper.make_node(kind, ["x", "w", "b"], ["y"], **attributes)
    (expected,) = ReferenceEvaluator(node).run(None, {"x": x, "w": weights, "b": bias})
    result = getattr(gcb, name)(x, weights, bias, **options, layout="NCHW")
    assert_array_equal(result.numpy(), expected)


def test_nothing_to_sum_leaves_the_bias(gpu):
    bias = whole(4)
    for x, weights in (
        (whole(1, 0, 2, 2), whole(4, 0, 1, 1)),
        (whole(1, 3, 0, 2), whole(4, 3, 1, 1)),
    ):
        result = gcb.conv2d(x, weights, bias, padding=1, layout="NCHW").numpy()
        assert result.shape == (1, 4, x.shape[2] + 2, 4)
        assert (result == bias[:, None, None]).all()
    assert gcb.conv2d(whole(0, 5, 5, 3), whole(4, 3, 3, 3)).shape == (0, 3, 3, 4)


def test_one_image_and_a_wider_bias(reference):
    x, weights, bias = whole(5, 6, 3, dtype="float16"), whole(4, 3, 2, 2, dtype="float16"), whole(4)
    expected = convolutions.conv2d(x.transpose(2, 0, 1)[None], weights, bias)[0].astype("float16")
    assert_array_equal(
        gcb.conv2d(x, weights, bias).numpy(), expected.transpose(1, 2, 0), strict=True
    )


def test_planes_move_in_vectors_and_keep_their_epilogue(gpu):
    x, weights, bias = operands = whole(2, 32, 8, 16), whole(32, 32, 1, 1), whole(32)
    layer = gcb.jit(lambda x, *others: gcb.conv2d(x, *others, layout="NCHW") + x)
    assert_array_equal(layer(*operands).numpy(), convolutions.conv2d(x, weights, bias) + x)
    infos = [gcb.TensorInfo(each.shape, each.dtype) for each in operands]
    (launch,) = record(layer, infos, gpu.limits, gpu._target.tuning).launches
    assert {("CELL_COLUMNS", 4), ("RUN", 4)} <= set(launch.shader.defines)


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_a_residual_block_is_a_launch_for_each_convolution(gpu, layout):
    """Its sums are too short to be sliced, which would take a second launch."""
    x = gcb.asarray(whole(1, 6, 6, 8) if layout == "NHWC" else whole(1, 8, 6, 6), layout=layout)
    weights, bias = packed(whole(8, 8, 3, 3) / 16), gcb.asarray(whole(8))
    variance = gcb.asarray(abs(whole(8)) + 1)

    def block(x):
        y = gcb.batch_norm(gcb.conv2d(x, weights, padding=1), bias, variance, variance, bias)
        y = gcb.relu(x + y)
        halves = [gcb.relu(gcb.conv2d(y, weights, bias, padding=1)) for _ in range(2)]
        return gcb.concat(halves, layout.index("C"))

    fused = gcb.jit(block)
    assert_allclose(fused(x).numpy(), block(x).numpy(), rtol=1e-6)
    before = gpu.stats().dispatches
    fused(x)
    assert gpu.stats().dispatches - before == 3


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ((4, 3, 3), {}, "weights must have four axes"),
        ((4, 3, 0, 3), {}, "each at least 1"),
        ((4, 2, 3, 3), {}, "take 2 channels, but x has 3"),
        ((4, 1, 3, 3), {"groups": 3}, "groups must be positive and divide"),
        ((4, 3, 3, 3), {"groups": 0}, "groups must be positive"),
        ((4, 3, 3, 3), {"bias": whole(3)}, r"bias must have shape \(4,\)"),
        ((4, 3, 3, 3), {"dilation": 3}, "height is 7 with its dilation"),
        ((4, 3, 3, 3), {"stride": 0}, "stride must be"),
        ((4, 3, 3, 3), {"padding": -1}, "padding must be"),
        ((4, 3, 3, 3), {"layout": "NHW"}, "needs an axis of channels"),
    ],
)
def test_bad_arguments(reference, weights, options, message):
    with pytest.raises(ValueError, match=message):
        gcb.conv2d(whole(6, 6, 3), whole(*weights), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"output_padding": 1}, "less than the stride"), ({"padding": 4}, "a height of 0")],
)
def test_bad_transposed_arguments(reference, options, message):
    with pytest.raises(ValueError, match=message):
        gcb.conv_transpose2d(whole(6, 6, 3), whole(3, 4, 3, 3), **options)

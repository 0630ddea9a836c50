"""Random attributes and older opsets against ONNX Runtime, with the channels first and last."""

import numpy as np
import onnx
import pytest
from model_samples import assert_close, model_of, noise, one_node, oracle, statistics

import gcbackend as gcb
from gcbackend.onnx import Backend, load

DRAWS = 60
AS_PYTORCH = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}


@pytest.fixture(autouse=True)
def _on_the_reference():
    with gcb.device("reference"):
        yield


def check(model, x):
    expected, loaded = oracle(model, x), load(model)
    note = f"{x.shape} {onnx.printer.to_text(model.graph)}"
    assert_close(loaded(x), expected, 1e-5, note)
    if x.ndim > 2:
        channels_last = gcb.asarray(np.moveaxis(x, 1, -1))
        assert_close(loaded(gcb.moveaxis(channels_last, -1, 1)), expected, 1e-5, note)


def windows(rng, rank):
    """An input's lengths, and attributes whose windows fit it."""
    sizes = rng.integers(1, 4, rank)
    attributes = {"kernel_shape": sizes, "strides": rng.integers(1, 4, rank)}
    if rng.random() < 0.3:
        attributes["auto_pad"] = rng.choice(["VALID", "SAME_UPPER", "SAME_LOWER"]).item()
        # ONNX Runtime crops where a stride is longer than its window, and ONNX does not.
        attributes["strides"] = np.minimum(attributes["strides"], sizes)
    else:
        attributes["pads"] = rng.integers(0, np.tile(sizes, 2))
        attributes["dilations"] = rng.choice([1, 1, 2], rank)
    return rng.integers(5, 9, rank), attributes


def convolution(rng, op_type="Conv"):
    (lengths, attributes), group = windows(rng, rng.integers(1, 4)), rng.choice([1, 2, 4]).item()
    is_transposed = op_type == "ConvTranspose"
    channels = (4, 8 // group) if is_transposed else (8, 4 // group)
    if is_transposed and "auto_pad" not in attributes:
        attributes["output_padding"] = rng.integers(0, attributes["strides"])
    constants = noise(*channels, *attributes["kernel_shape"]), noise(8)
    model = one_node(op_type, *constants[: rng.integers(1, 3)], group=group, **attributes)
    return model, noise(2, 4, *lengths)


def transposed_convolution(rng):
    return convolution(rng, "ConvTranspose")


def pool(rng):
    lengths, attributes = windows(rng, rng.integers(1, 4))
    op_type = rng.choice(["MaxPool", "AveragePool"]).item()
    if op_type == "AveragePool":
        attributes["count_include_pad"] = rng.integers(2)
    elif has_indices := rng.integers(2):
        attributes["storage_order"] = rng.integers(2)
    model = one_node(op_type, ceil_mode=rng.integers(2), **attributes)
    if op_type == "MaxPool" and has_indices:
        model.graph.node[0].output.append("indices")
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info("indices"))
    return model, noise(2, 3, *lengths).round()


def resize(rng):
    transforms = "half_pixel pytorch_half_pixel half_pixel_symmetric align_corners asymmetric"
    roundings = "round_prefer_floor round_prefer_ceil floor ceil"
    attributes = {
        "mode": rng.choice(["nearest", "linear", "cubic"]).item(),
        "coordinate_transformation_mode": rng.choice(transforms.split()).item(),
        "nearest_mode": rng.choice(roundings.split()).item(),
    }
    scales = np.float32([1, 1, *rng.choice([0.25, 0.5, 0.75, 1.25, 1.5, 2, 3], 2)])
    given = (scales,) if rng.integers(2) else (None, [2, 3, *rng.integers(1, 20, 2)])
    return one_node("Resize", None, *given, **attributes), noise(2, 3, *rng.integers(4, 10, 2))


def slices(rng):
    bounds = [*range(-8, 9), 2**63 - 2, -(2**63)]
    starts, ends = rng.choice(bounds, (2, 2))
    axes, steps = rng.permutation(3)[:2] - rng.choice([0, 3]), rng.choice([-3, -1, 1, 2], 2)
    return one_node("Slice", starts, ends, axes, steps), noise(4, 5, 6)


def pads(rng):
    mode = rng.choice(["constant", "edge", "reflect"]).item()
    value = np.float32(1.5) if mode == "constant" else None
    model = one_node("Pad", rng.integers(-1, 3, 4), value, rng.permutation(4)[:2], mode=mode)
    return model, noise(5, 6, 5, 7)


@pytest.mark.parametrize("draw", [convolution, transposed_convolution, pool, resize, slices, pads])
def test_random_attributes(draw):
    for seed in range(DRAWS):
        check(*draw(np.random.default_rng(seed)))


@pytest.mark.parametrize(
    "model",
    [
        one_node("Clip", opset=9, min=-0.5, max=0.25),
        one_node("Clip", None, np.float32(0.5), opset=11),
        one_node("Dropout", opset=9, ratio=0.3),
        one_node("LogSoftmax", opset=11, axis=2),
        one_node("Pad", opset=9, pads=[0, 0, 1, 2, 0, 1, 0, 3], value=2.0),
        one_node("ReduceMean", opset=9, axes=[0, -1], keepdims=0),
        one_node("Resize", np.float32([1, 1, 0.6, 0.75]), opset=10),
        one_node("Resize", np.float32([1, 1, 2, 1.5]), opset=10, mode="linear"),
        one_node("Resize", np.float32([]), np.float32([]), [1, 4, 3, 9], opset=11),
        one_node("Slice", opset=9, starts=[1, -3], ends=[9, -1], axes=[1, 3]),
        one_node("Softmax", opset=9),
        one_node("Squeeze", opset=11, axes=[0]),
        one_node("Unsqueeze", opset=11, axes=[-1, 1]),
        one_node("Upsample", np.float32([1, 1, 2, 3]), opset=9),
        one_node("BatchNormalization", *statistics("", 4).values(), opset=9, epsilon=0.1),
        one_node("ConvTranspose", noise(4, 2, 3, 3), strides=[2, 2], output_shape=[10, 12]),
        one_node("Gather", [3, 0, -1], axis=1),
        one_node("LRN", size=3, alpha=0.5),
        one_node("InstanceNormalization", noise(4), noise(4, seed=1)),
        one_node("Pow", np.float32(2)),
        one_node("DepthToSpace", blocksize=2, mode="CRD"),
        one_node("Flatten", axis=2),
        one_node("GatherElements", [[[[2, -1]], [[0, 4]]]], axis=2),
        one_node("Resize", None, np.float32([1, 1, 0.4, 1.2]), **AS_PYTORCH),
    ],
    ids=lambda model: model.graph.node[0].op_type,
)
def test_older_opsets_and_the_other_operators(model):
    check(model, noise(1, 4, 5, 6))


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (one_node("Resize", None, None, [0, 2, 6, 6]), (0, 2, 3, 3)),
        (one_node("Conv", noise(3, 2, 2, 2)), (0, 2, 3, 3)),
        (one_node("LogSoftmax"), (3, 0)),
    ],
)
def test_an_empty_input(model, shape):
    check(model, noise(*shape))


def test_an_integers_whole_power_is_exact():
    model = model_of("(int64[1] x) => (int64[] y) { y = Pow(x, two) }", two=np.float32(2))
    check(model, np.array([9733]))


@pytest.mark.parametrize("op_type", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize("outputs", ["float[] y", "float[] y, float[] between"])
def test_a_batch_norm_is_folded_unless_its_input_is_wanted(op_type, outputs):
    text = f"""(float[] x) => ({outputs}) {{
        between = {op_type}<group=2>(x, weights, bias)
        y = BatchNormalization<epsilon=0.01>(between, n0, n1, n2, n3)
    }}"""
    model = model_of(text, weights=noise(6, 3, 2, 2), bias=noise(6), **statistics("n", 6))
    check(model, x := noise(2, 6, 4, 5))
    assert ("multiply" in load(model).explain(x)) == ("between" in outputs)


def test_a_models_own_functions_are_inlined():
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 17, "own": 1]>
        sample (float[3] x) => (float[3] y) { t = own.Leak(x) y = own.Leak<slope=3.0>(t) }
        <domain: "own", opset_import: ["": 17]>
        Leak <slope: float = 0.5> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }
    """)
    check(model, np.float32([-2, 0, 1]))
    model.functions[0].node.append(model.graph.node[0])
    with pytest.raises(ValueError, match="cannot inline"):
        load(model)


def test_the_backend_runs_one_node_and_names_its_results():
    node, x = onnx.helper.make_node("Softmax", ["x"], ["y"]), noise(2, 3, 4)
    for opset in 11, 13:
        results = Backend.run_node(node, [x], opset_version=opset)
        assert type(results["y"]) is np.ndarray
        assert_close(results, oracle(one_node("Softmax", opset=opset), x))
    with pytest.raises(ValueError, match="CUDA"):
        Backend.prepare(one_node("Relu"), "CUDA")

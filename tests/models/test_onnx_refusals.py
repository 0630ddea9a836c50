"""Bad files, models and inputs. Each error names its cause, and comes before anything runs."""

import numpy as np
import onnx
import pytest
from model_samples import assert_close, classifier, model_of, noise, one_node, oracle, statistics

import gcbackend as gcb
from gcbackend.onnx import load

TWO = "(float[n, 3] a, float[n, 3] b) => (float[] y) { y = Add(a, b) }"
X = noise(2, 3)


@pytest.fixture(autouse=True)
def _on_the_reference():
    with gcb.device("reference"):
        yield


def test_a_truncated_or_foreign_file(tmp_path):
    whole, path = classifier().SerializeToString(), tmp_path / "model.onnx"
    cuts = [whole[:length] for length in [*range(0, len(whole), 97), len(whole) - 6]]
    for contents in *cuts, b"\x89PNG\r\n\x1a\n", b"some text\n", noise(99).tobytes():
        path.write_bytes(contents)
        with pytest.raises(ValueError, match=r"model\.onnx is truncated, or is not an ONNX model"):
            load(path)
    with pytest.raises(FileNotFoundError):
        load(str(tmp_path / "absent.onnx"))
    with pytest.raises(TypeError, match="a path or a ModelProto"):
        load(whole)


def test_one_error_lists_all_the_unsupported_nodes():
    text = """(float[2] x, bool flag) => (float[] y) {
        q = QuantizeLinear(x, scale)
        r = DequantizeLinear(q, scale)
        s = DequantizeLinear(q, scale)
        t = vendor.Relu(s)
        y = If<then_branch = a () => (float[] r) {}, else_branch = b () => (float[] t) {}>(flag)
    }"""
    with pytest.raises(ValueError, match=r": QuantizeLinear, DequantizeLinear, vendor\.Relu, If$"):
        load(model_of(text, scale=np.float32(1)))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (one_node("BatchNormalization", *statistics("", 3).values(), training_mode=1), "training"),
        (one_node("Add", X, opset=6), "Add of opset 6"),
        (one_node("Relu", opset=999), "opset 999"),
        (one_node("Relu", slope=2), "Relu .*slope"),
        (one_node("Add"), "Add .*missing"),
        (one_node("Cast", to=onnx.TensorProto.STRING), "STRING"),
        (model_of("(float[] x) => (float[] y) { y = Add(x, z) }"), "Add node 'y' reads 'z'"),
        (model_of("(float[] x) => (float[] y) { y = Neg(z) z = Neg(y) }"), "'y' reads 'z'"),
        (model_of("(float[] x) => (float[] y) { x = Neg(x) }"), "gives 'x'"),
        (model_of("(float[] x) => (float[] y) { z = Neg(x) }"), "output 'y'"),
        (model_of("(seq(float[]) x) => (float[] y) { y = Neg(x) }"), "'x' is not a tensor"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_model(model, words):
    with pytest.raises(ValueError, match=words):
        load(model)


def test_weights_of_the_wrong_size_and_a_wrong_dtype():
    model = one_node("Add", X)
    with pytest.raises(ValueError, match="float16 or float32, got int8"):
        load(model, dtype="int8")
    model.graph.initializer[0].dims[0] = 10**12
    with pytest.raises(ValueError, match="cannot read the tensor 'c0'"):
        load(model)


@pytest.mark.parametrize(
    ("inputs", "named", "kind", "words"),
    [
        ([X], {}, ValueError, r"'b' is missing: the model's inputs are \['a', 'b'\]"),
        ([X], {"c": X}, ValueError, "'c' is unknown"),
        ([X], {"a": X}, ValueError, "'a' is given twice"),
        ([X, X, X], {}, ValueError, "got 3 inputs"),
        ([X, X.T], {}, ValueError, r"'b' has shape \(3, 2\), but the model takes \(n, 3\)"),
        ([X, X[0]], {}, ValueError, r"'b' has shape \(3,\)"),
        ([X, X[:1]], {}, ValueError, "n is 2 already"),
        ([X.astype("u1"), X], {}, TypeError, "'a' has dtype uint8, but the model takes float32"),
    ],
)
def test_a_bad_input(gpu, inputs, named, kind, words):
    loaded, before = load(model_of(TWO), device=gpu), gpu.stats()
    with pytest.raises(kind, match=words):
        loaded(*inputs, **named)
    assert gpu.stats() == before


def test_an_input_on_another_device(gpu):
    with pytest.raises(ValueError, match="'b' is on"):
        load(model_of(TWO), device=gpu)(X, gcb.asarray(X, device="reference"))


def test_a_size_that_a_node_cannot_take_names_the_node():
    with pytest.raises(ValueError, match="in the MaxPool node 'd'"):
        load(classifier())(noise(1, 3, 1, 1))


@pytest.mark.parametrize(
    ("op_type", "constants", "attributes", "message"),
    [
        ("Slice", ([0], [1], [7]), {}, "axis 7 is out of range"),
        ("Split", ([6],), {"axis": 7}, "axis 7 is out of range"),
        ("Flatten", (), {"axis": 9}, "axis 9 is out of range"),
        ("Reshape", ([1, 4, 6, 6, 0],), {}, "keeps an axis"),
        ("Pad", ([1, 1],), {}, "4 axes need 8 pads"),
        ("DepthToSpace", (), {"blocksize": 3}, "blocks of 3 by 3"),
        ("SpaceToDepth", (), {"blocksize": 4}, "blocks of 4 by 4"),
        ("Conv", (noise(2, 4, 3, 3),), {"kernel_shape": [5, 5]}, "kernel_shape is"),
        ("ConvTranspose", (noise(4, 2, 3, 3),), {"output_padding": [0]}, "needs 2 numbers"),
    ],
)
def test_a_malformed_node(op_type, constants, attributes, message):
    with pytest.raises(ValueError, match=f"in the {op_type} node 'y': .*{message}"):
        load(one_node(op_type, *constants, **attributes))(noise(1, 4, 6, 6))


def test_shapes_that_do_not_join_are_given_in_the_models_order():
    text = "(float[] x) => (float[] y) { a = Conv(x, w) y = Concat<axis=1>(a, x) }"
    with pytest.raises(ValueError, match=r"\(1, 9, 4, 5\), \(1, 2, 6, 7\).* axis 1 only"):
        load(model_of(text, w=noise(9, 2, 3, 3)))(noise(1, 2, 6, 7))


def test_a_shape_that_depends_on_data_is_not_computed_on_the_host():
    text = "(float[100] x) => (float[] y) { n = ArgMax(x) y = Tile(x, n) }"
    with pytest.raises(ValueError, match="depends on the values of the input 'x'"):
        load(model_of(text))(noise(100))


@pytest.fixture
def path(tmp_path):
    """Of a model with external data, which has a copy outside its folder."""
    path = tmp_path / "folder" / "model.onnx"
    path.parent.mkdir()
    onnx.save(classifier(), path, save_as_external_data=True, location="data", size_threshold=0)
    (tmp_path / "outside").write_bytes((path.parent / "data").read_bytes())
    return path


def change(path, key, value):
    model = onnx.load(path, load_external_data=False)
    for tensor in model.graph.initializer:
        next(entry for entry in tensor.external_data if entry.key == key).value = value
    path.write_bytes(model.SerializeToString())


def test_external_data(path):
    x = noise(1, 3, 9, 9)
    assert_close(load(path)(x), oracle(classifier(), x))
    with pytest.raises(ValueError, match="pass the path"):
        load(onnx.load(path, load_external_data=False))


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("location", "../outside", "outside the model's folder"),
        ("location", "{folder}/outside", "outside the model's folder"),
        ("location", "absent", "'absent', is no file"),
        ("location", "", "is no file"),
        ("offset", "100000", "truncated"),
        ("offset", "-4", "truncated"),
        ("length", "1", "bytes of external data, but has 1"),
    ],
)
def test_bad_external_data(path, key, value, words):
    change(path, key, value.format(folder=path.parents[1]))
    with pytest.raises(ValueError, match=words):
        load(path)


def test_a_link_may_lead_only_to_the_models_own_folder(path):
    links = path.parents[1] / "links"
    links.mkdir()
    for name in "model.onnx", "data":
        (links / name).symlink_to(path.parent / name)
    assert load(links / "model.onnx").inputs[0].name == "picture"
    (path.parent / "link").symlink_to(path.parents[1] / "outside")
    change(path, "location", "link")
    with pytest.raises(ValueError, match="outside the model's folder"):
        load(path)

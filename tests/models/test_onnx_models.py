"""Whole models against ONNX Runtime, and what `load` promises about them."""

import gc
import weakref

import numpy as np
import onnx
import pytest
from model_samples import (
    assert_close,
    classifier,
    kernels,
    model_of,
    noise,
    one_node,
    oracle,
    segmenter,
    transformer,
)

import gcbackend as gcb
from gcbackend.cli.bench.onnx_graphs import onnx_model
from gcbackend.cli.compile.recording import record, recording_device
from gcbackend.core.limits import MINIMUM
from gcbackend.core.tuning import DEFAULT
from gcbackend.onnx import load

SAMPLES = {classifier: (2, 3, 17, 14), segmenter: (1, 4, 6, 10), transformer: (2, 3, 8, 8)}
BOUNDS = {None: 1e-4, "float16": 1e-2}
RESHAPE = "(float[6] x, int64[2] shape) => (float[] y) { r = Reshape(x, shape) y = Neg(r) }"


@pytest.fixture
def reference():
    with gcb.device("reference") as device:
        yield device


def check(sample, dtype, shape):
    model, x = sample(), noise(*shape)
    assert_close(load(model, dtype=dtype)(x), oracle(model, x), BOUNDS[dtype])


@pytest.mark.parametrize(
    ("sample", "dtype"), [(classifier, None), (segmenter, "float16"), (transformer, None)]
)
def test_a_model_in_shaders(gpu, sample, dtype):
    check(sample, dtype, SAMPLES[sample])


def test_a_model_past_one_binding(cramped):
    check(segmenter, None, (1, 4, 14, 20))


@pytest.mark.parametrize("dtype", BOUNDS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_model_on_the_reference(reference, sample, dtype):
    check(sample, dtype, SAMPLES[sample])


@pytest.mark.filterwarnings("error")
def test_symbolic_sizes_are_bound_at_each_call(reference):
    model = classifier()
    loaded = load(model)
    for side in range(8, 20):
        x = noise(side % 3 + 1, 3, side, 30 - side)
        assert_close(loaded(x), oracle(model, x))


def test_a_model_inside_jit_is_one_submit(gpu):
    model, x = one_node("Gemm", noise(6, 4), noise(4)), noise(5, 6)
    loaded = load(model)
    pipeline = gcb.jit(lambda x: loaded(x=x)[0].argmax(1))
    pipeline(x := gcb.asarray(x)).numpy()
    before = gpu.stats().submits
    best = pipeline(x)
    gpu.synchronize()
    assert gpu.stats().submits == before + 1
    assert best.numpy().tolist() == oracle(model, x.numpy())[0].argmax(1).tolist()


def test_the_weights_are_on_the_device_once_and_go_with_the_model(gpu):
    weights = kernels(256, 256, 2, 2)
    text = (
        "(float[n, 256, 3, 3] x) => (float[] y) { v = Identity(w) a = Conv(x, w) y = Conv(a, v) }"
    )
    gc.collect()
    before = gpu.stats().live_bytes
    loaded = load(model_of(text, w=weights))
    jitted = gcb.jit(loaded)
    for batch in 1, 2:
        loaded.explain(noise(batch, 256, 3, 3))
        jitted.explain(noise(batch, 256, 3, 3))
    assert weights.nbytes <= gpu.stats().live_bytes - before < 1.5 * weights.nbytes
    alive = weakref.ref(loaded)
    del loaded, jitted
    assert not alive()
    assert gpu.stats().live_bytes - before < 0.5 * weights.nbytes


@pytest.mark.parametrize(("name", "layers"), [("mobilenet_v2", 53), ("squeezenet1_1", 29)])
def test_only_the_layers_are_launched(name, layers):
    """Beside them come the last mean and the softmax: no move, no activation and no residual."""
    with recording_device(gcb.device("reference").limits, DEFAULT):
        table = load(onnx_model(name, (1, 3, 224, 224))).explain(gcb.empty((1, 3, 224, 224)))
    calls = [line.split()[0].partition("+")[0] for line in table.splitlines()[1:-1]]
    rest = [call for call in calls if call not in ("mean", "softmax")]
    assert set(rest) <= {"conv2d", "matmul", "max_pool"}
    assert len(rest) >= layers


def test_the_channels_stay_last(reference):
    """Through pools, a residual, a shuffle, a split, a resize and a concat."""
    for sample, shape in SAMPLES.items():
        if sample is transformer:
            continue
        model = sample()
        for name in {classifier: "dko", segmenter: ["right", "f", "g"]}[sample]:
            del model.graph.output[:]
            model.graph.node.append(
                onnx.helper.make_node("Transpose", [name], [f"{name}'"], perm=[0, 2, 3, 1])
            )
            model.graph.output.append(onnx.helper.make_empty_tensor_value_info(f"{name}'"))
            copies = load(model).explain(noise(*shape)).count("copy")
            # A shuffle is a copy, and so is a result that is half of a tensor.
            assert copies == (name in ("o", "right")), name


def test_a_shape_may_be_an_input(reference):
    loaded, x = load(model_of(RESHAPE)), noise(6)
    for shape in (2, 3), np.array([3, -1]), gcb.asarray([6, 1], "int64"):
        assert_close(loaded(x, shape), [-x.reshape(np.asarray(shape))])
    assert gcb.jit(loaded)(x, (3, 2))[0].shape == (3, 2)
    with pytest.raises(TypeError, match="'shape' decides a shape"):
        gcb.jit(loaded)(x, np.array([3, 2]))


def test_a_shape_may_be_scaled_in_float64(reference):
    text = """(float[] x) => (float[] y) {
        a = Shape(x) b = Cast<to=11>(a) c = Mul(b, scale) d = Floor(c) e = Cast<to=7>(d)
        y = Slice(x, zero, e)
    }"""
    model, x = model_of(text, scale=np.float64(0.29), zero=[0]), noise(100)
    assert_close(load(model)(x), oracle(model, x), 0)


def test_nodes_may_come_in_any_order(reference):
    model, x = classifier(), noise(*SAMPLES[classifier])
    model.graph.node.reverse()
    assert_close(load(model)(x), oracle(classifier(), x))


def test_inputs_in_other_forms(reference):
    text = "(float[2, 3] a, float[2, 3] self) => (float[] y) { y = Sub(a, self) }"
    loaded, a, b = load(model_of(text)), noise(2, 3), noise(2, 3, seed=1)
    for results in (
        loaded(self=b, a=a),
        loaded({"self": b, "a": a}),
        loaded(a.tolist(), self=b.astype(">f8")),
        loaded(gcb.asarray(a.T, layout="HW").T, np.asfortranarray(b)),
    ):
        assert_close(results, [a - b])


def test_results_are_tensors_of_their_own(reference):
    text = "(float[40] x) => (float[] x, float[] w, float[] y, float[] y) { y = Add(x, w) }"
    loaded, x = load(model_of(text, w=(w := noise(40, seed=1)))), gcb.asarray(noise(40))
    for _ in range(2):
        for result, expected in zip(loaded(x), [noise(40), w, *[noise(40) + w] * 2], strict=True):
            assert_close([result], [expected])
            result[...] = 0


def test_float16_keeps_a_constant_that_it_cannot_hold(reference):
    model = model_of("(float[3] x) => (float[] y) { y = Mul(x, huge) }", huge=np.float32(1e6))
    x = np.float32([0, 0.01, -0.03])
    assert_close(load(model, dtype="float16")(x), oracle(model, x), 1e-2)


@pytest.mark.parametrize("square", ["Pow(x, two)", "Mul(x, x)"])
def test_float16_takes_a_norm_whose_squares_it_cannot_hold(reference, square):
    text = f"""(float[2, 8] x) => (float[] y) {{
        a = {square} b = ReduceMean<axes=[1]>(a) c = Add(b, eps) d = Sqrt(c) y = Div(x, d)
    }}"""
    model = model_of(text, two=np.float32(2), eps=np.float32(1e-8))
    x = noise(2, 8) * np.float32([[1000], [0]])
    assert_close(load(model, dtype="float16")(x), oracle(model, x), 1e-2)


@pytest.mark.parametrize(
    ("nodes", "scale"),
    [
        ("a = Pow(x, two) b = MatMul(a, weights) c = Sqrt(b) y = Div(x, c)", 400),
        ("a = Mul(x, x) b = Add(a, row) c = Sqrt(b) y = Div(x, c)", 400),
        ("a = ReduceL2<axes=[1]>(x) b = Clip(a, eps) y = Div(x, b)", 0),
        ("a = Add(x, eps) y = Log(a)", 0),
        ("a = Gather(x, one) b = Pow(a, two) y = ScatterND(x, place, b)", 1),
        ("a = ArgMax<axis=1>(x) b = Add(a, far) c = Cast<to=1>(b) y = Sin(c)", 1),
        ("a = Size(x) b = Cast<to=1>(a) c = Mul(b, row) d = Sin(c) y = Add(x, d)", 1),
    ],
)
def test_float16_widens_what_it_cannot_hold(gpu, nodes, scale):
    floats = {"two": np.float32(2), "eps": np.float32(1e-12), "row": abs(noise(16, scale=30))}
    integers = {"one": [1], "place": [[0]], "far": 9001}
    text = f"(float[2, 16] x) => (float[] y) {{ {nodes} }}"
    model = model_of(text, weights=abs(noise(16, 16)), **floats, **integers)
    x = noise(2, 16, scale=scale)
    assert_close(load(model, dtype="float16")(x), oracle(model, x), 1e-2)


def test_a_bad_index_raises_when_the_result_is_read(gpu):
    text = "(int64[2] i) => (float[] y) { y = Gather(table, i) }"
    loaded = load(model_of(text, table=(table := noise(9, 4))))
    assert_close(loaded([8, -2]), [table[[8, -2]]], 0)
    with pytest.raises(IndexError):
        loaded([0, 9])[0].numpy()


def test_names_never_reach_a_shader():
    model, hostile = segmenter(), '*/ }\n#error "hostile" \\\n'
    for node in model.graph.node:
        node.name = hostile
        for names in node.input, node.output:
            names[:] = [name and hostile + name for name in names]
    for each in *model.graph.input, *model.graph.output, *model.graph.initializer:
        each.name = hostile + each.name

    def shaders(model):
        inputs = [gcb.TensorInfo(SAMPLES[segmenter], "float32")]
        return record(lambda x: load(model)(x), inputs, MINIMUM).shaders

    assert shaders(model) == shaders(segmenter())

"""Small models from ONNX's text format, and ONNX Runtime as their oracle."""

import numpy as np
import onnx
import onnxruntime

_OPTIONS = onnxruntime.SessionOptions()
_OPTIONS.intra_op_num_threads, _OPTIONS.log_severity_level = 1, 4
_OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL


def noise(*shape, scale=1.0, seed=0):
    return (scale * np.random.default_rng([seed, *shape]).standard_normal(shape)).astype("f4")


def kernels(*shape):
    """Weights that keep the size of what passes through them."""
    return noise(*shape, scale=np.prod(shape[1:]) ** -0.5)


def statistics(prefix, channels):
    """A batch norm's four inputs, named `prefix` and then 0 to 3."""
    return {f"{prefix}{n}": abs(noise(channels, seed=n)) + np.float32(0.2) for n in range(4)}


def model_of(text, opset=17, **constants):
    """`text` is a graph without its name."""
    graph = onnx.parser.parse_graph(f"sample {text}")
    graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()
    )
    opsets = [onnx.helper.make_opsetid("", opset)]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)


def one_node(op_type, *constants, opset=19, **attributes):
    """A node of the float32 input `x`, and of constants, which may be None."""
    named = {f"c{n}": x for n, x in enumerate(constants) if x is not None}
    names = ["" if x is None else f"c{n}" for n, x in enumerate(constants)]
    model = model_of("(float[] x) => (float[] y) {}", opset, **named)
    model.graph.node.append(onnx.helper.make_node(op_type, ["x", *names], ["y"], **attributes))
    return model


def oracle(model, *inputs):
    session = onnxruntime.InferenceSession(model.SerializeToString(), _OPTIONS)
    names = [each.name for each in session.get_inputs()]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def assert_close(results, expected, bound=1e-4, note=""):
    """The bound is a share of the largest result."""
    for result, wanted in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype), note
        allowed = bound * np.abs(wanted).max(initial=0) if wanted.dtype.kind == "f" else 0
        np.testing.assert_allclose(np.asarray(result), wanted, 0, allowed, err_msg=note)


def classifier():
    """A stem, a residual block with a depthwise layer and a gate, a channel shuffle and a head."""
    text = """(float[n, 3, h, w] picture) => (float[n, 10] scores) {
        a = Conv<pads=[1, 1, 1, 1], strides=[2, 2]>(picture, stem)
        b = BatchNormalization(a, norm0, norm1, norm2, norm3)
        c = Relu(b)
        d = MaxPool<kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1>(c)
        e = Conv<pads=[1, 1, 1, 1], group=8>(d, depthwise, bias)
        f = HardSwish(e)
        g = GlobalAveragePool(f)
        gate = HardSigmoid(g)
        i = Mul(gate, f)
        j = Conv(i, pointwise)
        k = Add(d, j)
        dims = Shape(k)
        batch, channels, pixels = Split(dims, cuts)
        grouped = Concat<axis=0>(batch, groups, pixels)
        l = Reshape(k, grouped)
        m = Transpose<perm=[0, 2, 1, 3, 4]>(l)
        o = Reshape(m, dims)
        p = BatchNormalization(o, norm0, norm1, norm2, norm3)
        q = ReduceMean<axes=[2, 3], keepdims=0>(p)
        scores = Gemm<transB=1>(q, dense, dense_bias)
    }"""
    weights = {"stem": (8, 3, 3, 3), "depthwise": (8, 1, 3, 3), "pointwise": (8, 8, 1, 1)}
    weights |= {"bias": (8,), "dense": (10, 8), "dense_bias": (10,)}
    arrays = {name: kernels(*shape) for name, shape in weights.items()}
    return model_of(text, cuts=[1, 1, 2], groups=[2, -1], **arrays, **statistics("norm", 8))


def segmenter():
    """Down and up again, with skip connections, as in a U-Net and in YOLO's neck."""
    text = """(float[1, 4, h, w] picture) => (float[1, 2, h, w] map, float[1, 8, ?] boxes) {
        a = Conv<auto_pad="SAME_UPPER">(picture, first)
        s = Sigmoid(a)
        b = Mul(a, s)
        left, right = Split<axis=1>(b)
        c = AveragePool<kernel_shape=[2, 2], strides=[2, 2]>(right)
        d = ConvTranspose<strides=[2, 2]>(c, up)
        e = BatchNormalization(d, norm0, norm1, norm2, norm3)
        f = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(c, "", twice)
        g = Concat<axis=1>(left, e, f)
        map = Conv(g, last)
        rows = Reshape(b, flat)
        boxes = Softmax<axis=1>(rows)
    }"""
    arrays = {"first": kernels(8, 4, 3, 3), "up": kernels(4, 4, 2, 2), "last": kernels(2, 12, 1, 1)}
    twice = np.float32([1, 1, 2, 2])
    return model_of(text, twice=twice, flat=[0, 0, -1], **arrays, **statistics("norm", 4))


def transformer():
    """Patches, a class token, attention with two heads, and a GELU written with Erf."""
    text = """(float[n, 3, 8, 8] picture) => (float[n, 8] token) {
        a = Conv<strides=[4, 4]>(picture, patches)
        b = Reshape(a, flat)
        c = Transpose<perm=[0, 2, 1]>(b)
        batch = Shape<end=1>(picture)
        repeats = Concat<axis=0>(batch, ones)
        first = Expand(class, repeats)
        d = Concat<axis=1>(first, c)
        e = LayerNormalization(d, gain, gain)
        f = MatMul(e, qkv)
        g = Reshape(f, heads)
        h = Transpose<perm=[2, 0, 3, 1, 4]>(g)
        zero = Constant<value_int=0>()
        q = Gather(h, zero)
        k = Gather(h, one)
        v = Gather(h, last)
        kt = Transpose<perm=[0, 1, 3, 2]>(k)
        i = MatMul(q, kt)
        j = Softmax(i)
        l = MatMul(j, v)
        m = Transpose<perm=[0, 2, 1, 3]>(l)
        o = Reshape(m, joined)
        p = Add(o, d)
        r = Div(p, root)
        s = Erf(r)
        t = Mul(p, s)
        u = Add(p, t)
        token = Gather<axis=1>(u, zero)
    }"""
    arrays = {"patches": kernels(8, 3, 4, 4), "class": noise(1, 1, 8), "qkv": kernels(8, 24)}
    shapes = {"flat": [0, 0, -1], "ones": [1, 1], "heads": [0, 0, 3, 2, 4], "joined": [0, 0, 8]}
    numbers = {"one": 1, "last": -1, "root": np.float32(2**0.5), "gain": noise(8)}
    return model_of(text, **arrays, **shapes, **numbers)

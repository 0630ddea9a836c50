"""Users' kernels with several inputs, or with a number of channels of their own."""

import numpy as np
import pytest
from filter_oracles import noise, windows
from test_user_kernels import kernel

import gcbackend as gcb

SIZE = 21, 37
RGB = *SIZE, 3


class Blend(gcb.SimpleKernel):
    inputs = ("a", "b", "mask")
    body = "return mix(a(0,0), b(0,0), mask(0,0) / 255.0);"

    def reference(self, a, b, mask):
        return a(0, 0) + (b(0, 0) - a(0, 0)) * mask(0, 0) / 255


class Grey(gcb.SimpleKernel):
    channels = 1
    body = "return 0.299*at(0,0,0) + 0.587*at(0,0,1) + 0.114*at(0,0,2);"

    def reference(self, at):
        return 0.299 * at(0, 0, 0) + 0.587 * at(0, 0, 1) + 0.114 * at(0, 0, 2)


class Shear(gcb.SimpleKernel):
    """Exact, and reads every side of both inputs."""

    inputs = ("image", "weight")
    border_size = gcb.BorderSize(1, 2)
    compute_type = "int"
    params = {"gain": 1}  # noqa: RUF012
    body = "return gain * image(-1, 2) - image(1, -2) + weight(1, 1) - weight(-1, -2);"

    def reference(self, image, weight, gain):
        return gain * image(-1, 2) - image(1, -2) + weight(1, 1) - weight(-1, -2)


class Misspelt(gcb.SimpleKernel):
    inputs = ("left", "right")
    body = """
        float near = left(0, 0);
        return near - rihgt(0, 0);
    """


def sheared(image, weight, border="replicate", constant=0):
    """Of HWC arrays."""
    x, w = (windows(each.astype(int), (3, 5), border, constant) for each in (image, weight))
    return x[..., 0, 4] - x[..., 2, 0] + w[..., 2, 3] - w[..., 0, 0]


def blend_inputs(shape=RGB):
    return noise(shape, "uint8", 1), noise(shape, "uint8", 2), noise(shape[:-1], "uint8", 3)


def blended(a, b, mask):
    """No result is nearer to a tie than 1/510."""
    return np.rint(a + (b - a.astype(float)) * mask[..., None] / 255).astype(np.uint8)


def assert_equal(result, expected):
    np.testing.assert_array_equal(result.numpy(), expected, strict=True)


def dispatches(function, *arrays):
    tensors = [gcb.asarray(x) for x in arrays]
    before = gcb.device().stats().dispatches
    function(*tensors)
    return gcb.device().stats().dispatches - before


@pytest.fixture
def on_host():
    with gcb.device("reference"):
        yield


def test_blend(device):
    inputs = blend_inputs()
    assert_equal(Blend()(*inputs), blended(*inputs))


def test_grey(device):
    x = noise((2, *RGB), "uint8")
    grey = Grey()(x).numpy()
    assert (grey.shape, grey.dtype) == ((2, *SIZE, 1), np.uint8)
    assert np.abs(grey[..., 0] - x @ [0.299, 0.587, 0.114]).max() < 0.501


@pytest.mark.parametrize("border", ["constant", "wrap"])
def test_borders_past_one_binding(cramped, border):
    image, weight = noise((40, 50, 3), "uint8"), noise((40, 50, 1), "int16")
    result = Shear()(image, weight, border=border, constant=7, dtype="int32")
    assert_equal(result, sheared(image, weight, border, 7).astype(np.int32))


@pytest.mark.parametrize("border", ["replicate", "constant", "reflect"])
def test_every_input_has_the_border(gpu, border):
    image, weight = noise(RGB, "uint8"), noise((*SIZE, 1), "int8")
    expected = sheared(image, weight, border, 7).clip(0, 255).astype(np.uint8)
    for device in gpu, "reference":
        x = gcb.asarray(image, device=device)
        assert_equal(Shear()(x, weight[..., 0], border=border, constant=7), expected)


def test_planes_further_apart_than_a_binding(cramped):
    a, b, mask = blend_inputs((2, 40, 60, 3))
    planar = (np.moveaxis(x, -1, 1) for x in (a, b))
    result = Blend()(*planar, mask, layout="NCHW")
    assert result.layout == "NCHW"
    assert_equal(result, np.moveaxis(blended(a, b, mask), -1, 1))


def test_views(gpu):
    rgba, bgr = noise((25, 43, 4), "uint8"), noise(RGB, "uint8")
    whole, top = gcb.asarray(rgba), rgba[2:23, 5:42]
    crop, out = whole[2:23, 5:42], gcb.zeros((23, 41, 3), "uint8")
    Blend()(crop[..., :3], gcb.asarray(bgr)[::-1, :, ::-1], crop[..., 3], out=out[1:-1, 1:-3])
    expected = blended(top[..., :3], bgr[::-1, :, ::-1], top[..., 3])
    assert_equal(out, np.pad(expected, ((1, 1), (1, 3), (0, 0))))

    a, b, mask = blend_inputs()
    x = gcb.asarray(a)
    Blend()(x, b, gcb.asarray(mask.T.copy()).T, out=x[:, ::-1])
    assert_equal(x, blended(a, b, mask)[:, ::-1])


def test_more_inputs_than_bindings(cramped):
    names = [f"x{n}" for n in range(6)]
    body = f"return x0(0, dx) + {' + '.join(f'{x}(0, 0)' for x in names[1:])};"
    total = kernel(body, inputs=names, params={"dx": 0}, compute_type="int")
    dtypes = "int32", "uint8", "int8", "int16", "uint16"
    arrays = [noise(SIZE, dtype, seed) // 4 for seed, dtype in enumerate(dtypes)]
    arrays.append(arrays[0] > 0)
    assert_equal(total(*arrays), sum(arrays))
    total.dx = 1
    with pytest.raises(IndexError, match="border_size"):
        total(*arrays).numpy()


def test_many_channels(gpu):
    a, b, mask = blend_inputs((9, 11, 7))
    assert_equal(Blend()(a, b, mask), blended(a, b, mask))
    body = "int best = 0; for (int c = 1; c < 7; c++) if (at(0,0,c) > at(0,0,best)) best = c;"
    argmax = kernel(body + "return float(best);", channels=1)
    assert_equal(argmax(a), a.argmax(-1, keepdims=True).astype(np.uint8))


def test_channels_may_be_added(gpu):
    x = noise(SIZE, "int16") // 2
    body = "return at(0, 0) + channel * pos.x - pos.y + extent.x;"
    rows, columns, channels = np.indices(RGB)
    expected = x[..., None] + channels * columns - rows + 37
    assert_equal(kernel(body, channels=3, compute_type="int")(x), expected.astype(np.int16))

    rgb, opaque = noise(RGB, "uint8"), kernel("return channel < 3 ? at(0,0) : 255.0;", channels=4)
    assert_equal(opaque(rgb), np.pad(rgb, ((0, 0), (0, 0), (0, 1)), constant_values=255))


def test_quantised_inputs_give_real_values(device):
    a, b = noise((5, 6, 3), "int8"), noise((5, 6, 3), "uint8")
    scales = gcb.Quantization([0.5, 1.0, 2.0], [1, 0, -1], 2)
    x, y = gcb.asarray(a, quantization=scales), gcb.asarray(b, quantization=gcb.Quantization(2, 9))
    attributes = {"inputs": ("x", "y"), "border_size": gcb.BorderSize(0, 1)}
    attributes["reference"] = lambda self, x, y: x(0, 0) + y(0, 1, 2)
    result = kernel("return x(0, 0) + y(0, 1, 2);", **attributes)(x, y, border="constant")
    shifted = np.pad(2.0 * b[:, 1:, 2:] - 18, ((0, 0), (0, 1), (0, 0)))
    assert result.quantization == x.quantization
    assert_equal(result, (a + shifted / [0.5, 1.0, 2.0]).clip(-128, 127).astype(np.int8))


def test_a_missing_channel_raises(gpu):
    a, b, mask = blend_inputs()
    pick = kernel("return b(0, 0, c) - mask(0, 0, c);", inputs=Blend.inputs, params={"c": 1})
    assert_equal(pick(a, b[..., :2], mask), np.dstack([b[..., 1].clip(mask) - mask] * 3))
    for pick.c in 2, -1:
        with pytest.raises(IndexError, match="channel"):
            pick(a, b[..., :2], mask).numpy()
    with pytest.raises(IndexError, match="channel"):
        Grey()(a[:4, :4, :2]).numpy()


def test_a_single_channel_serves_for_all(device):
    x = noise((4, 4), "uint8")
    assert_equal(Grey()(x), x)


def test_jit_fuses_into_loads_and_stores(gpu):
    a, b, mask = blend_inputs()
    gains = np.array([1, 2, 3], np.uint8)
    chain = gcb.jit(lambda a, b, m: Blend()(a[..., ::-1], b * gains, m + 1) - 1)
    assert_equal(chain(a, b, mask), blended(a[..., ::-1], b * gains, mask + 1) - 1)
    chain = gcb.jit(lambda a, b, m: Blend()(a[..., ::-1], b + 3, m + 1) - 1)
    assert dispatches(chain, a, b, mask) == 1


def test_inputs_of_one_shape_make_a_pointwise_kernel(gpu):
    a, b, _ = blend_inputs()
    larger = kernel("return max(x(0, 0), vec2(y(0, 0)).x);", inputs=("x", "y"))
    assert_equal(larger(a, b), np.maximum(a, b))
    chain = gcb.jit(lambda a, b: larger(larger(a, b) - a, b))
    assert_equal(chain(a, b), np.maximum(np.maximum(a, b) - a, b))
    assert dispatches(chain, a, b) == 1


def test_a_profile_counts_every_input(device):
    inputs = [gcb.asarray(x) for x in blend_inputs()]
    with gcb.profile() as profile:
        Blend()(*inputs)
    assert [(x.name, x.bytes) for x in profile.events] == [("Blend", 10 * 21 * 37)]


def test_configure_takes_a_sequence(device):
    image, weight = noise(RGB, "uint8"), noise(SIZE, "int8")
    inputs, out = [gcb.asarray(image), gcb.asarray(weight)], gcb.zeros(RGB, "uint8")
    assert Shear.validate([x.info for x in inputs], out.info, border_undefined=True)
    shear = Shear()
    shear.configure(inputs, out, border_undefined=True)
    assert shear.window == gcb.Window([(1, 20, 1), (2, 35, 16), (0, 3, 1)])
    for part in shear.window.split(2, 1, 2), shear.window.split(2, 0, 2):
        shear.run(part)
    expected = sheared(image, weight[..., None]).clip(0, 255).astype(np.uint8)
    assert_equal(out, np.pad(expected[1:-1, 2:-2], ((1, 1), (2, 2), (0, 0))))


@pytest.mark.usefixtures("on_host")
class TestLiningUp:
    @pytest.mark.parametrize(
        ("first", "other", "layout", "as_first"),
        [
            ((2, 5, 6, 3), (2, 5, 6), None, (2, 5, 6, 1)),
            ((2, 5, 6, 3), (5, 6), None, (1, 5, 6, 1)),
            ((2, 5, 6, 3), (5, 6, 3), None, (1, 5, 6, 3)),
            ((2, 5, 6, 3), (1, 5, 6, 1), None, (1, 5, 6, 1)),
            ((3, 5, 6), (5, 6), "CHW", (1, 5, 6)),
            ((2, 3, 5, 6), (2, 5, 6), "NCHW", (2, 1, 5, 6)),
            ((2, 5, 6), (5, 6), "NHW", (1, 5, 6)),
            ((5, 6), (5, 6, 1), None, (5, 6)),
            ((0, 6, 3), (0, 6), None, (0, 6, 1)),
        ],
    )
    def test_an_input_may_serve_many(self, first, other, layout, as_first):
        x, y = noise(first, "float32"), noise(other, "int8")
        add = kernel("return 0.0;", inputs=("x", "y"), reference=lambda _, x, y: x(0, 0) + y(0, 0))
        assert_equal(add(x, y, layout=layout), x + y.reshape(as_first))

    def test_inputs_keep_their_own_layouts(self):
        a, b, mask = blend_inputs()
        planar = gcb.asarray(np.moveaxis(b, -1, 0), layout="CHW")
        assert_equal(Blend()(gcb.asarray(a, layout="HWC"), planar, mask), blended(a, b, mask))

    @pytest.mark.parametrize(
        ("shape", "layout", "channels", "result"),
        [
            ((5, 6), None, 1, ((5, 6), None)),
            ((5, 6), None, 2, ((5, 6, 2), None)),
            ((2, 5, 6), "NHW", 4, ((2, 5, 6, 4), "NHWC")),
            ((3, 5, 6), "CHW", 1, ((1, 5, 6), "CHW")),
        ],
    )
    def test_the_results_axes(self, shape, layout, channels, result):
        first = kernel("return at(0,0,0);", channels=channels, reference=lambda _, at: at(0, 0, 0))
        made = first(noise(shape, "uint8"), layout=layout, dtype="int16")
        assert (made.shape, made.layout) == result

    def test_valid_regions_meet(self):
        image = gcb.box(noise(RGB, "uint8"), (5, 1), border="undefined")
        weight = gcb.box(noise(SIZE, "uint8"), (1, 3), border="undefined")
        result = Shear()(image, weight, border="undefined")
        assert result.valid_region == gcb.ValidRegion((3, 3, 0), (15, 31, 3))

    @pytest.mark.parametrize(
        ("shapes", "error", "message"),
        [
            ([RGB, RGB], TypeError, r"takes 3 inputs \(a, b, mask\), got 2"),
            ([RGB, RGB, (37, 21)], ValueError, "'mask' has shape .* share their height"),
            ([RGB, (*SIZE, 4), SIZE], ValueError, "'b' has 4 channels, but the result has 3"),
            ([SIZE, RGB, SIZE], ValueError, "set Blend.channels"),
            ([(2, *RGB), (3, *RGB), SIZE], ValueError, "batch"),
            ([RGB, RGB, (5,)], ValueError, "input 'mask': an image has 2 to 4 axes"),
        ],
    )
    def test_inputs_that_do_not_agree(self, shapes, error, message):
        with pytest.raises(error, match=message) as raised:
            Blend()(*(np.zeros(shape, np.uint8) for shape in shapes))
        infos = [gcb.TensorInfo(shape, "uint8") for shape in shapes]
        assert Blend.validate(infos, infos[0]).message == str(raised.value)

    @pytest.mark.parametrize(
        ("attributes", "error", "message"),
        [
            ({"inputs": "ab"}, TypeError, "tuple of names"),
            ({"inputs": ()}, ValueError, "1 to 32"),
            ({"inputs": ("a", "a")}, ValueError, "twice"),
            ({"inputs": ("a(); b",)}, ValueError, "identifier"),
            ({"inputs": ("input",)}, ValueError, "reserved"),
            ({"inputs": ("pos",)}, ValueError, "reserved"),
            ({"inputs": ("min",)}, ValueError, "function of GLSL's"),
            ({"inputs": ("a",), "params": {"a": 1}}, ValueError, "and of a parameter"),
            ({"inputs": ("a",), "preamble": "float a;"}, ValueError, "preamble"),
            ({"inputs": ("a",), "preamble": "#define F a(0, 1)"}, gcb.ShaderError, r"a\(0, 1\)"),
            ({"channels": 0}, ValueError, "at least 1"),
            ({"channels": "3"}, TypeError, "channels"),
            ({"channels": 1.5}, TypeError, "channels"),
        ],
    )
    def test_a_wrong_definition(self, attributes, error, message):
        with pytest.raises(error, match=message):
            kernel("return 0.0;", **attributes)(np.zeros(SIZE, np.uint8))

    def test_a_change_of_channels_is_seen(self):
        x, grey = gcb.asarray(noise(RGB, "uint8")), Grey()
        jitted = gcb.jit(lambda x: grey(x))
        grey.configure(x, jitted(x))
        grey.channels = 2
        assert jitted(x).shape == (*SIZE, 2)
        with pytest.raises(ValueError, match="output has shape"):
            grey.run()

    @pytest.mark.parametrize("name", ["inputs", "channels"])
    def test_a_parameter_may_have_either_name(self, name):
        fill = kernel("return 0.0;", params={name: 2}, reference=lambda _, at, **given: given[name])
        setattr(fill, name, 5)
        assert getattr(fill, name) == fill.params[name] == 5
        assert_equal(fill(noise(RGB, "uint8")), np.full(RGB, 5, np.uint8))

    @pytest.mark.parametrize(
        "own",
        [{"channels": x} for x in ((0, 2), "bgr", np.arange(2), lambda self: 1)]
        + [{"inputs": x} for x in ([], [np.ones(2)], {}, 0, None)],
    )
    def test_a_subclass_may_mean_something_else_by_either_name(self, own):
        x = noise(RGB, "uint8")
        assert_equal(kernel("return at(0,0);", reference=lambda _, at: at(0, 0), **own)(x), x)

    def test_a_call_takes_no_list_of_inputs(self):
        with pytest.raises(TypeError, match=r"takes 3 inputs .* got 1"):
            Blend()(list(blend_inputs()))


def test_an_inputs_name_does_not_meet_the_librarys(gpu):
    names = "p", "table", "DEST", "at", "dx"
    body = "vec4 v = vec4(p(0,0), table(0,0), DEST(0,0), at(0,0)); return v.p + dx(0,0,0);"
    arrays = [noise((2, 3), "float32", seed) for seed in range(5)]
    assert_equal(kernel(body, inputs=names)(*arrays), arrays[2] + arrays[4])


def test_an_error_points_at_the_users_line(gpu):
    with pytest.raises(gcb.ShaderError, match="rihgt") as raised:
        Misspelt()(np.zeros(SIZE, np.uint8), np.zeros(SIZE, np.uint8))
    assert raised.value.file == __file__
    assert raised.value.source_line.strip() == "return near - rihgt(0, 0);"


@pytest.mark.parametrize(("side", "channels"), [(2, None), (3, 3), (4, None)])
def test_a_matrix_multiplies_as_numpys(gpu, side, channels):
    class Transform(gcb.SimpleKernel):
        params = {"shift": 1.0, "m": np.eye(side, dtype=int)}  # noqa: RUF012
        reads = ", ".join(f"at(0, 0, {c})" for c in range(side))
        body = f"return (m * vec{side}({reads}))[channel] + shift;"

        def reference(self, at, shift, m):
            return at(0, 0) @ m.T + shift

    x, m = noise((5, 6, side), "int8").astype(np.float32), noise((side, side), "int8") / 4
    transform, expected = Transform(), (x @ m.T + 1).astype(np.float32)
    transform.channels = channels
    assert_equal(transform(x), x + 1)
    before = gpu.stats().compiles
    transform.m = m
    assert_equal(transform(x), expected)
    assert gpu.stats().compiles == before
    assert_equal(transform(gcb.asarray(x, device="reference")), expected)
    transform.m = gcb.asarray(m.T.astype(np.float32)).T
    assert_equal(transform(x), expected)


def test_a_matrix_in_a_fused_kernel(gpu):
    x, m = noise((5, 6), "int8").astype(np.float32), np.array([[1, 2], [3, 4]], np.float32)
    first = kernel("return (m * vec2(at(0, 0), 1.0)).x;", params={"m": m * 0})
    chain = gcb.jit(lambda x, m: type(first)(m=m)(x) + 1)
    assert_equal(chain(x, m), x + 3)


@pytest.mark.parametrize("shape", [(2, 3), (5, 5), (1, 1), (2, 2, 2)])
def test_a_matrix_is_square(shape):
    with pytest.raises(TypeError, match="square matrix"):
        kernel("return 0.0;", params={"m": np.ones(shape)})
    with pytest.raises(TypeError, match="mat2"):
        kernel("return 0.0;", params={"m": np.eye(2)}).m = np.ones(shape)

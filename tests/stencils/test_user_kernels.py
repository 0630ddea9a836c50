import weakref
from pathlib import Path

import numpy as np
import pytest
from filter_oracles import assert_gives, noise, windows
from scipy import ndimage
from support.borders import SCIPY_MODES

import gcbackend as gcb

SMALL = np.arange(12, dtype=np.float32).reshape(3, 4)


class Sharpen(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1)
    params = {"gain": 1.0}  # noqa: RUF012
    body = "return at(0,0) + gain * (4.0*at(0,0) - at(-1,0) - at(1,0) - at(0,-1) - at(0,1));"

    def reference(self, at, gain):
        return at(0, 0) + gain * (4 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1))


class Misspelt(gcb.SimpleKernel):
    body = """
        float centre = at(0, 0);
        return center;
    """


def kernel(body, **attributes):
    return type("Mine", (gcb.SimpleKernel,), {"body": body, **attributes})()


def sharpened(x, gain, mode="nearest"):
    return x - gain * ndimage.laplace(x.astype(float), mode=mode)


def test_sharpen(gpu):
    floats, pixels = noise((30, 40), "float32"), noise((35, 41), "uint8")
    for border, mode in SCIPY_MODES.items():
        sharpen = Sharpen(gain=0.5)
        assert_gives(sharpened(floats, 0.5, mode), sharpen, floats, border=border, tolerance=1e-5)
        expected = np.rint(sharpened(pixels, 0.5, mode)).clip(0, 255).astype(np.uint8)
        assert_gives(expected, sharpen, pixels, border=border)


@pytest.mark.parametrize(("source", "result"), [("uint8", "float32"), ("int32", "float16")])
def test_dtype_names_the_result(gpu, source, result):
    x = noise((33, 35), "uint8").astype(source)
    assert_gives(sharpened(x, 1).astype(result), Sharpen(), x, dtype=result)
    assert_gives(sharpened(x, 1).astype(result), Sharpen(dtype=result), x)


def test_quantised_values_are_real(gpu):
    x, scales = noise((5, 6), "int8"), gcb.Quantization(0.25, -3)
    real = sharpened((x + 3.0) / 4, 1)
    assert_gives(real.astype(np.float32), Sharpen(), x, quantization=scales, dtype="float32")
    assert_gives((4 * real - 3).clip(-128, 127).astype(np.int8), Sharpen(), x, quantization=scales)


def test_a_new_parameter_value_needs_no_compile(gpu):
    sharpen, out = Sharpen(), gcb.empty(SMALL.shape, "float32")
    sharpen.configure(gcb.asarray(SMALL), out)
    sharpen.run()
    before = gpu.stats().compiles
    sharpen.params["gain"] = 3
    sharpen.run()
    np.testing.assert_array_equal(out.numpy(), sharpened(SMALL, 3))
    assert gpu.stats().compiles == before
    assert Sharpen().params == Sharpen.params == {"gain": 1.0}


def test_parameters_have_their_defaults_types(gpu):
    params = {"n": 7, "on": True, "v": (1.0, 2.0), "big": np.uint32(2**32 - 1)}
    params |= {f"k{i}": float(i) for i in range(50)}
    typed = kernel("return on ? float(n / 2) + v.y + float(big >> 31) + k49 : 0.0;", params=params)
    assert (typed(SMALL).numpy() == 3 + 2 + 1 + 49).all()
    for name, value in {"n": 1.5, "on": 1, "v": 1.0, "k0": "1.0); evil(", "other": 1}.items():
        with pytest.raises(TypeError, match=name):
            typed.params[name] = value
    with pytest.raises(ValueError, match="32-bit"):
        typed.params["n"] = 2**31


@pytest.mark.parametrize(
    "name", ["at", "pos", "float", "in", "gl_x", "a__b", "vec3", "a b", "1a", 1]
)
def test_reserved_parameter_names(name):
    with pytest.raises(ValueError, match="name"):
        kernel("return 0.0;", params={name: 1.0})


def test_a_users_names_do_not_meet_the_librarys(gpu):
    preamble = """
        #define ROWS 2
        const int WIDTH = 3, WRAP = 4;
        const float[2] tile = float[2](1.0, 2.0);
        struct Quantization { float origin; };
        float divide(float a, float b) { float step = a / b; return step * source; }
    """
    body = """const int TOP = 5;
        return divide(float(ROWS * WIDTH * WRAP), tile[1]) + Quantization(p).origin + float(TOP)
            + step(1.0, x) + float(pos.x);"""
    result = kernel(body, preamble=preamble, params={"source": 10.0, "p": 0.5, "x": 2.0})(SMALL)
    np.testing.assert_array_equal(result.numpy(), 126.5 + SMALL % 4)


@pytest.mark.parametrize(("layout", "shape"), [("HWC", (20, 21, 3)), ("NCHW", (2, 3, 20, 21))])
def test_position_extent_and_channels(cramped, layout, shape):
    x, place = noise(shape, "int16"), dict(zip(layout, np.indices(shape), strict=True))
    body = "return at(0, 1, 2 - channel) + pos.x + 100 * pos.y + extent.x * channel - extent.y;"
    mixer = kernel(body, compute_type="int", border_size=gcb.BorderSize(0, 1))
    other = np.roll(np.flip(x, layout.index("C")), -1, layout.index("W"))
    expected = other + place["W"] + 100 * place["H"] + 21 * place["C"] - 20
    result = mixer(x, layout=layout, border="wrap", dtype="int32")
    np.testing.assert_array_equal(result.numpy(), expected)


def test_a_reference_reads_channels(gpu):
    x = noise((3, 4, 5), "float32")
    first = kernel("#define AT at\nreturn AT(0, 0, 1);", reference=lambda self, at: at(0, 0, 1))
    assert_gives(x[[1, 1, 1]], first, x, layout="CHW")


@pytest.mark.parametrize(("compute_type", "dtype"), [("int", "int32"), ("uint", "uint32")])
def test_integer_compute_types_are_exact(gpu, compute_type, dtype):
    x = noise((5, 6), dtype)
    attributes = {"compute_type": compute_type, "reference": lambda self, at: ~at(0, 0)}
    assert_gives(~x, kernel("return ~at(0, 0);", **attributes), x)


def test_offsets_may_be_computed(gpu):
    x, reach = noise((40, 41), "uint8"), gcb.BorderSize(2, 1, 0, 3)
    shift = kernel("return at(dy, dx);", params={"dy": 0, "dx": 0}, border_size=reach)
    around = windows(x, (7, 7), "reflect")
    for dy, dx in (-1, 1), (-2, -3), (0, 1):
        shift.params.update(dy=dy, dx=dx)
        expected = around[..., 3 + dy, 3 + dx]
        np.testing.assert_array_equal(shift(x, border="reflect").numpy(), expected)


def test_a_literal_offset_beyond_the_border_is_refused(device):
    far = kernel("// at(9, 9)\nreturn at(0, 1)\n + at( -2 , 0);", border_size=gcb.BorderSize(1))
    with pytest.raises(gcb.ShaderError, match="dy must be from -1 to 1") as raised:
        far(SMALL)
    assert (raised.value.line, raised.value.source_line) == (3, " + at( -2 , 0);")


def test_an_error_points_at_the_line_of_the_python_file(gpu):
    with pytest.raises(gcb.ShaderError, match="center") as raised:
        Misspelt()(SMALL)
    assert raised.value.file == __file__
    assert (
        Path(__file__).read_text().splitlines()[raised.value.line - 1].strip() == "return center;"
    )


def test_a_body_may_be_a_file(gpu, tmp_path):
    path = tmp_path / "my body.glsl"
    path.write_bytes("\ufeff// déjà vu\r\nreturn 2.0 * at(0, 0); // twice".encode())
    np.testing.assert_array_equal(kernel(path)(SMALL).numpy(), 2 * SMALL)
    for mistake in ("float a = 1.0;\nreturn a", "float a = 1.0;\nreturn a > 0.0;", "\nfloat a;"):
        path.write_text(mistake)
        with pytest.raises(gcb.ShaderError) as raised:
            kernel(path)(SMALL)
        assert (raised.value.file, raised.value.line) == (str(path), 2)


def test_an_empty_body_is_refused(device):
    with pytest.raises(gcb.ShaderError, match=r"<Mine\.body>:1: the body is empty"):
        kernel("// to do")(SMALL)


def test_the_reference_device_needs_a_reference():
    with pytest.raises(gcb.DeviceError, match="reference"):
        kernel("return 1.0;")(gcb.asarray(SMALL, device="reference"))


@pytest.mark.parametrize(("value", "error"), [(None, TypeError), (np.ones(5), ValueError)])
def test_a_reference_must_return_the_result(value, error):
    faulty = kernel("return 1.0;", reference=lambda self, at: value)
    with pytest.raises(error, match=r"Mine\.reference must return"):
        faulty(gcb.asarray(SMALL, device="reference"))


def test_a_subclass_may_have_its_own_constructor(gpu):
    class Strong(Sharpen):
        def __init__(self, gain):
            self.params["gain"] = gain

    first, second = Strong(2), Strong(3)
    np.testing.assert_array_equal(first(SMALL).numpy(), sharpened(SMALL, 2))
    second.body = "return gain / 2.0;"
    assert (second(SMALL).numpy() == 1.5).all()
    assert Sharpen.params == {"gain": 1.0}


def test_no_cache_keeps_a_kernels_tensors_alive(device):
    sharpen, x = Sharpen(), gcb.asarray(SMALL)
    sharpen.configure(x, x)
    sharpen.run()
    alive = weakref.ref(x)
    del sharpen, x
    assert alive() is None

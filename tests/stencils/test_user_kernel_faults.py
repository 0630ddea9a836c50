"""A user's kernel gives the right value or raises: far reads, globals and long loops."""

import numpy as np
import pytest
from filter_oracles import noise, windows
from scipy import ndimage
from test_user_kernels import SMALL, kernel

import gcbackend as gcb

ONE = gcb.BorderSize(1)
SUM = "float s = 0.0; {} return s;"


def dispatches(function, x):
    x = gcb.asarray(x)
    before = x.device.stats().dispatches
    function(x)
    return x.device.stats().dispatches - before


@pytest.mark.parametrize(
    "statements",
    [
        "for (int i = -2; i <= 1; i++) s += at(0, i);",
        "for (int i = 0; i < 3; i++) s += at(i, 0);",
        "for (int i = 1; i >= -2; i--) s += at(i, 0);",
        "for (int i = 0; i < 2; i++) s += at(0, 1 - i * 3);",
        "for (int i = 0; i < 2; i++) { i += 2; s += at(0, i); }",
        "for (int i = 0; i < 2; i++) { bump(i); s += at(0, i); }",
        "for (int i = 0; i < 2; i++) { bump_twice(i); s += at(0, i); }",
        "for (int i = 0; i > -3 && i < 1; i--) s += at(0, i);",
        "for (int i = 0; i < 1; i--) { s += at(0, i); if (i < -2) break; }",
        "int i; for (i = 0; i < 2; i++) s += 1.0; s += at(0, i);",
        "int i = 0; do { s += at(0, i); } while (++i < 3);",
        "s = tap(1) + tap(2);",
        "s = TAP(2);",
        "s = at(0, 2147483647 + channel + 1);",
        "s = at(0, pos.x == 3 && pos.y == 2 ? 2 : 0);",
        "s = at(int(at(0, 0)) / 5, 0);",
    ],
)
def test_a_read_beyond_the_border_raises(gpu, statements):
    preamble = """
        #define TAP(d) at(0, d)
        float tap(int d) { return at(d, 0); }
        void bump(inout int i) { i += 2; }
        void bump_twice(inout int i) { bump(i); bump(i); }
    """
    result = kernel(SUM.format(statements), preamble=preamble, border_size=ONE)(SMALL)
    with pytest.raises(IndexError, match="border_size"):
        result.numpy()


@pytest.mark.parametrize(
    "loop",
    [
        "for (int i = -1; i <= 1; i++) s += at(0, i);",
        "for (int i = R; i > -R - 1; --i) s += tap(-i);",
        "for (int i = 0; i < 3; i += 1) { int d = i - R; s += at(0, d, channel); }",
        "for (int i = -1; i < 2; i++) s += at(clamp(pos.y, 0, 0), i);",
    ],
)
def test_loops_within_the_border_need_no_checks(gpu, loop):
    preamble = "const int R = 1; float tap(int d) { return at(0, d); }"
    blur = kernel(SUM.format(loop), preamble=preamble, border_size=ONE)
    expected = ndimage.correlate1d(SMALL, [1, 1, 1], mode="nearest")
    np.testing.assert_array_equal(blur(SMALL).numpy(), expected)
    assert dispatches(blur, SMALL) == 1


@pytest.mark.parametrize("wrap", [lambda f: f, gcb.jit], ids=["plain", "jit"])
def test_a_parameter_may_lead_too_far(cramped, wrap):
    shift, x = kernel("return at(0, dx);", params={"dx": 0}), noise((40, 41), "uint8")
    chain = wrap(lambda x: gcb.add(shift(gcb.subtract(x, 1)), 1))
    np.testing.assert_array_equal(chain(x).numpy(), np.maximum(x, 1))
    shift.dx = 1
    bad = chain(x)
    shift.dx = 0
    np.testing.assert_array_equal(chain(x).numpy(), np.maximum(x, 1))
    with pytest.raises(IndexError, match="border_size"):
        bad.numpy()


def test_a_pointwise_kernel_that_reads_too_far_is_not_fused_away(gpu):
    far = kernel("return TAP(1);", preamble="#define TAP(d) at(0, d)")
    with pytest.raises(IndexError, match="border_size"):
        gcb.jit(lambda x: gcb.box(far(gcb.add(x, 1))))(SMALL).numpy()


@pytest.mark.parametrize("wrap", [lambda f: f, gcb.jit], ids=["plain", "jit"])
def test_only_elements_in_the_window_can_fault(gpu, wrap):
    x = noise((37, 43), "uint8") % 2 + 100
    x[0], x[:, -1], x[30, 20] = 9, 9, 9
    follow = kernel("return at(0, int(at(0, 0)) - 100);", border_size=ONE)
    out = gcb.zeros(x.shape, x.dtype)
    follow.configure(gcb.asarray(x), out, 1, border_undefined=True)
    wrap(lambda: follow.run([(1, 30, 1), (1, 42, 1)]))()
    expected = np.where(x == 101, windows(x, (3, 3), "replicate")[..., 1, 2], x)
    np.testing.assert_array_equal(out.numpy()[1:30, 1:42], expected[1:30, 1:42])
    wrap(follow.run)()
    with pytest.raises(IndexError, match="border_size"):
        out.numpy()


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_a_missing_channel_raises(gpu, layout):
    x, axis = noise((3, 3, 3), "float32"), layout.index("C")
    for body in "return at(0, 0, 3);", "return at(0, 0, channel - 1);":
        with pytest.raises(IndexError, match="channel"):
            kernel(body)(x, layout=layout).numpy()
    guarded = kernel("return channel == 0 ? at(0, 0) : at(0, 0, channel - 1);")
    np.testing.assert_array_equal(guarded(x, layout=layout).numpy(), x.take([0, 0, 1], axis))


@pytest.mark.parametrize("read", [(0, 1), (-1, 0), (0, 0, 1), (0, 0, -1)])
def test_a_reference_that_reads_too_far_raises(read):
    far = kernel("return 0.0;", reference=lambda self, at: at(*read))
    with pytest.raises(IndexError, match=r"Mine\.reference"):
        far(gcb.asarray(SMALL, device="reference"))


@pytest.mark.parametrize(
    ("preamble", "body"),
    [
        ("float sum = 0.5;", "sum += at(0, 0); return sum + 0.5;"),
        ("int n; void count(inout int c) { c++; }", "count(n); return at(0, 0) + float(n);"),
        (
            "struct S { bool on; vec2 v[2]; mat2 m; };\n#define DECLARE(n) S n = "
            "S(true, vec2[2](vec2(0.0), vec2(3.0, -1.0)), mat2(2.0));\nDECLARE(s)",
            "s.on = !s.on; s.v[1].y += s.m[1][1]++; return s.on ? 0.0 : at(0, 0) + s.v[1].y;",
        ),
        ("", "extent.y -= 19; return at(0, 0) + float(extent.y);"),
    ],
)
def test_each_element_has_fresh_globals(gpu, preamble, body):
    x, counter = noise((20, 64), "uint8") // 2, kernel(body, preamble=preamble)
    np.testing.assert_array_equal(counter(x).numpy(), x + 1)
    np.testing.assert_array_equal(gcb.jit(lambda x: gcb.add(counter(x), 1))(x).numpy(), x + 2)


def test_shared_memory_is_refused(gpu):
    with pytest.raises(gcb.ShaderError, match="'sum' is shared"):
        kernel("sum += 1.0; return sum;", preamble="shared float sum;")(SMALL)


@pytest.mark.parametrize("shape", [(1, 4), (8, 64)])
@pytest.mark.parametrize("limit", ["turns", "20000"])
def test_a_long_loop_is_right_or_raises(gpu, shape, limit):
    body = f"uint s = at(0, 0); for (int i = 0; i < {limit}; i++) s = s * 5u + (s >> 7) + 1u;"
    mixer = kernel(body + "return s >> 24;", compute_type="uint", params={"turns": 20000})
    x = noise(shape, "uint8")
    expected = x.astype(np.uint32)
    for _ in range(20000):
        expected = expected * 5 + (expected >> 7) + 1
    try:
        np.testing.assert_array_equal(mixer(x).numpy(), expected >> 24)
    except gcb.DeviceError as error:
        assert "cut short" in str(error)
        assert "llvmpipe" in gpu.name

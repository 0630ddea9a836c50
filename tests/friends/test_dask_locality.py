"""`apply` gives the result in one piece, or refuses the chunks."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, special
from support.borders import SCIPY_MODES

import gcbackend as gcb
from gcbackend.dask import apply
from gcbackend.kernels import Gaussian

IMAGE = np.random.default_rng(0).integers(0, 256, (24, 24, 3)).astype("float32")
ROWS = np.arange(24, dtype="float32").reshape(24, 1, 1)


@pytest.fixture(autouse=True)
def _on_the_reference():
    with gcb.device("reference"), dask.config.set(scheduler="synchronous"):
        yield


def cut(*axes):
    return da.from_array(IMAGE, dict.fromkeys(axes, 5))


@pytest.mark.parametrize("border", SCIPY_MODES)
def test_the_halo_comes_from_the_trace(border):
    def chain(x):
        return gcb.erode(gcb.dilate(x, 7, border=border), 3, border=border)

    grown = ndimage.maximum_filter(IMAGE, (7, 7, 1), mode=SCIPY_MODES[border])
    expected = ndimage.minimum_filter(grown, (3, 3, 1), mode=SCIPY_MODES[border])
    assert_array_equal(apply(chain, cut(0, 1)).compute(), expected, strict=True)


@pytest.mark.parametrize("border_size", [0, 2, gcb.BorderSize(3, 3, 2, 3)])
def test_too_small_a_halo_is_refused(border_size):
    with pytest.raises(ValueError, match=r"fn reads \(3, 3\)"):
        apply(Gaussian(7), cut(0, 1), border_size=border_size)


@pytest.mark.parametrize("border", SCIPY_MODES)
def test_reflections_of_one_sided_kernels(border):
    class Shift(gcb.SimpleKernel):
        def __init__(self, rows):
            super().__init__()
            self.rows, self.body = rows, f"return at({rows}, 0);"
            self.border_size = gcb.BorderSize(max(-rows, 0), 0, max(rows, 0), 0)

        def reference(self, at):
            return at(self.rows, 0)

    def chain(x):
        return Shift(-3)(Shift(3)(x, border=border), border=border)

    expected = IMAGE
    for weights in np.eye(7)[[6, 0]]:
        expected = ndimage.correlate1d(expected, weights, 0, mode=SCIPY_MODES[border])
    assert_array_equal(apply(chain, da.from_array(IMAGE, 3)).compute(), expected)


def zero_from_row_20(x):
    x[20:] = 0
    return x


def normalised_rows(x):
    return gcb.normalize(x, np.arange(len(x)), 1, layout="CHW")


def shifted_down(x):
    x[1:] += x[:-1]
    return x


def written_upside_down(x):
    result = gcb.empty(x.shape)
    gcb.add(x, 1, out=result[::-1])
    return result


def first_row_cleared_through_a_view(x):
    x.T[:, :, 0] = 0
    return x


# Each cannot be cut along the rows, but can along the columns.
ALONG_ROWS = {
    "flip": (lambda x: x[::-1], IMAGE[::-1]),
    "softmax": (lambda x: gcb.softmax(x, 0), special.softmax(IMAGE, 0)),
    "first row": (lambda x: x - x[:1], IMAGE - IMAGE[:1]),
    "row by index": (lambda x: x - x[0], IMAGE - IMAGE[0]),
    "roll": (lambda x: gcb.concat([x[1:], x[:1]]), np.roll(IMAGE, -1, 0)),
    "gather": (lambda x: gcb.gather(x, np.arange(len(x))[::-1], axis=0), IMAGE[::-1]),
    "assignment": (zero_from_row_20, IMAGE * (ROWS < 20)),
    "shifted": (shifted_down, IMAGE + np.pad(IMAGE[:-1], ((1, 0), (0, 0), (0, 0)))),
    "flipped out": (written_upside_down, IMAGE[::-1] + 1),
    "aliased write": (first_row_cleared_through_a_view, IMAGE * (ROWS > 0)),
    "broadcast row": (lambda x: gcb.broadcast_to(x[3], x.shape), [IMAGE[3]] * 24),
    "channel by length": (lambda x: x * x[..., len(x) // 12, None], IMAGE * IMAGE[..., 2:]),
    "captured ramp": (lambda x: x + ROWS, IMAGE + ROWS),
    "own ramp": (lambda x: x + ROWS[: len(x)], IMAGE + ROWS),
    "length": (lambda x: x * len(x), IMAGE * 24),
    "length in an array": (lambda x: x * np.full(3, len(x), "float32"), IMAGE * 24),
    "statistics": (normalised_rows, IMAGE - ROWS),
    "reshape": (
        lambda x: x.reshape(2, 12, -1, 3)[::-1].reshape(x.shape),
        np.roll(IMAGE, 12, 0),
    ),
    "pad": (
        lambda x: gcb.pad(x[1:], ((0, 1), (0, 0), (0, 0))),
        np.pad(IMAGE[1:], ((0, 1), (0, 0), (0, 0))),
    ),
}


@pytest.mark.parametrize(("fn", "expected"), ALONG_ROWS.values(), ids=ALONG_ROWS)
def test_an_axis_that_is_not_local_must_be_in_one_chunk(fn, expected):
    with pytest.raises(ValueError, match=r"along axis 0.*rechunk"):
        apply(fn, cut(0))
    assert_allclose(apply(fn, cut(1)).compute(), expected, rtol=1e-5, atol=1e-30)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "fn",
    [
        gcb.integral,
        gcb.jit(lambda x: gcb.integral(x + 1)),
        lambda x: gcb.permute(x, (1, 0, 2)),
        lambda x: x.transpose(1, 0, 2),
        lambda x: x + x.transpose(1, 0, 2),
        lambda x: x.reshape(-1, 3)[::-1].reshape(x.shape),
        lambda x: x + gcb.permute(x, (1, 0, 2)),
        lambda x: gcb.resize(gcb.pyr_down(x), x.shape[:2]),
        lambda x: gcb.warp_affine(x, [[1, 0, 9], [0, 1, 9]], x.shape[:2]),
        lambda x: x - float(x.numpy().max()),
        lambda x: x * gcb.integral(gcb.zeros(x.shape) + 1)[-1, -1],
        lambda x: x + gcb.box(gcb.zeros(x.shape) + 1, border="constant"),
        lambda x: gcb.asarray(np.indices(x.shape).sum(0), "int32"),
    ],
)
def test_functions_of_the_whole_image(fn, axis):
    with pytest.raises(ValueError, match=f"along axis {axis}"):
        apply(fn, cut(axis))
    assert_array_equal(apply(fn, cut()).compute(), fn(gcb.asarray(IMAGE)).numpy())


def test_a_function_that_keeps_a_total():
    total = gcb.zeros(())

    def count(x):
        return x + gcb.add(total, 1, out=total)

    with pytest.raises(ValueError, match="writes to a tensor that it captures"):
        apply(count, cut(0))


def test_a_kernel_that_knows_its_position(gpu_spec):
    class Ramp(gcb.SimpleKernel):
        body = "return at(0, 0) + float(pos.y);"

    with pytest.raises(ValueError, match="along axis 0, because Ramp"):
        apply(Ramp(), cut(0))
    assert_array_equal(apply(Ramp(), cut(1), device=gpu_spec).compute(), IMAGE + ROWS)


def with_green_set(x):
    result = gcb.zeros(x.shape)
    result[..., 1] = 7
    result[..., 2] = x[..., 0]
    return result


def filtered_as_planes(x):
    planes = gcb.dilate(gcb.permute(x, (2, 1, 0)), (1, 5), layout="CHW")
    return gcb.permute(planes, (2, 1, 0))


def dilated_into_a_channel(x):
    gcb.dilate(x[..., 0].T, (1, 5), layout="HW", out=x[..., 1].T)
    return x


LOCAL = {
    "reversed channels": (lambda x: x[..., ::-1], IMAGE[..., ::-1]),
    "two flips": (lambda x: x[::-1][::-1], IMAGE),
    "transposed and back": (lambda x: (x.T + 1).T, IMAGE + 1),
    "broadcast channel": (lambda x: gcb.broadcast_to(x[..., :1], x.shape), IMAGE[..., [0, 0, 0]]),
    "out": (
        dilated_into_a_channel,
        np.dstack([IMAGE[..., 0], ndimage.maximum_filter(IMAGE[..., 0], (5, 1)), IMAGE[..., 2]]),
    ),
    "options": (
        lambda x: gcb.threshold(gcb.normalize(x, (1, 2, 3), 2), 50),
        255 * (IMAGE - (1, 2, 3) > 100),
    ),
    "colour": (
        lambda x: gcb.erode(x, border="constant", constant=(0, 255, 255)),
        ndimage.minimum_filter(IMAGE, (3, 3, 1))
        * np.dstack([np.pad(np.ones((22, 22)), 1), np.ones((24, 24, 2))]),
    ),
    "channels": (lambda x: gcb.stack(gcb.unstack(x, -1)[::-1], -1), IMAGE[..., ::-1]),
    "split": (lambda x: gcb.concat(gcb.split(x, 3, -1)[::-1], -1), IMAGE[..., ::-1]),
    "softmax": (lambda x: gcb.softmax(x, -1), special.softmax(IMAGE, -1)),
    "table": (lambda x: gcb.gather(-np.arange(256.0, dtype="f4"), x.astype("int32")), -IMAGE),
    "filled": (lambda x: x + np.ones(x.shape, "float32"), IMAGE + 1),
    "assignment": (
        with_green_set,
        np.dstack([0 * IMAGE[..., 0], np.full((24, 24), 7), IMAGE[..., 0]]),
    ),
    "planes": (filtered_as_planes, ndimage.maximum_filter(IMAGE, (5, 1, 1))),
    "batch": (lambda x: gcb.dilate(x[None])[0], ndimage.maximum_filter(IMAGE, (3, 3, 1))),
    "pool": (
        lambda x: gcb.max_pool(x, 5, stride=1, padding=2),
        ndimage.maximum_filter(IMAGE, (5, 5, 1)),
    ),
}


@pytest.mark.parametrize(("fn", "expected"), LOCAL.values(), ids=LOCAL)
def test_local_functions_are_cut(fn, expected):
    assert_allclose(apply(fn, cut(0, 1)).compute(), expected, rtol=1e-5, atol=1e-30)


def test_a_function_may_insist_on_the_length_of_an_axis_in_one_chunk():
    def one_image(x):
        assert len(x) == 1
        return x + 1

    assert_array_equal(apply(one_image, cut(0)[None]).compute(), [IMAGE + 1])


def test_a_transposition_that_depends_on_the_shape():
    def along_the_longer_axis(x):
        axes = (1, 0, 2) if x.shape[0] < x.shape[1] else (0, 1, 2)
        return gcb.sobel(x.transpose(axes), layout="HWC")[0].transpose(axes)

    with pytest.raises(ValueError, match="depends on the axis's length"):
        apply(along_the_longer_axis, cut(0))


@pytest.mark.parametrize("make", [tuple, gcb.asarray])
@pytest.mark.parametrize("rows", [24, 1])
def test_an_added_border_takes_a_colour(make, rows):
    colour, image = (300, 0, 200), IMAGE[:rows]
    result = apply(gcb.dilate, da.from_array(image, 5), border="constant", constant=make(colour))
    for channel, value in enumerate(colour):
        expected = ndimage.maximum_filter(image[..., channel], 3, mode="constant", cval=value)
        assert_array_equal(result[..., channel].compute(), expected)


def random_view(rng):
    """A function that gives a view with three axes, mostly whole ones."""
    choices = [slice(None)] * 9 + [slice(None, None, -1), slice(1, None), slice(-1), slice(1)]
    key = tuple(choices[n] for n in rng.integers(len(choices), size=3))
    axes = rng.permutation(3).tolist() if rng.random() < 0.2 else [0, 1, 2]
    return lambda x: x[key].transpose(axes)


def random_program(rng):
    """Reads and writes through views of two tensors, and returns one."""
    calls = [(rng.integers(4), *rng.integers(2, size=2), random_view(rng)) for _ in range(3)]
    last, result = random_view(rng), rng.integers(2)

    def program(x):
        tensors = x, gcb.zeros(x.shape)
        for kind, first, second, view in calls:
            source, dest = view(tensors[first]), view(tensors[second])
            if kind == 0:
                dest[...] = 5
            elif kind == 1:
                gcb.dilate(source, (3, 1), layout="HWC", out=dest)
            elif kind == 2:
                dest += source[..., ::-1]
            else:
                dest[..., 0] = source[..., -1]
        return last(tensors[result])

    return program


def test_random_programs_of_views_give_the_one_piece_result_or_are_refused():
    rng, accepted = np.random.default_rng(0), 0
    cube = rng.integers(0, 99, (8, 8, 8)).astype("float32")
    for _ in range(150):
        program, chunks = random_program(rng), {int(rng.integers(2)): int(rng.integers(1, 5))}
        try:
            lazy = apply(program, da.from_array(cube, chunks))
        except ValueError:
            continue
        assert_array_equal(lazy.compute(), program(gcb.asarray(cube)).numpy())
        accepted += 1
    assert accepted > 25


def test_a_mix_of_borders_along_an_axis_in_one_chunk():
    def chain(x):
        return gcb.dilate(gcb.erode(x, (1, 3), border="wrap"))

    shrunk = ndimage.minimum_filter(IMAGE, (1, 3, 1), mode="wrap")
    assert_array_equal(apply(chain, cut(0)).compute(), ndimage.maximum_filter(shrunk, (3, 3, 1)))


def test_no_border_is_added_along_an_axis_that_is_not_local():
    with pytest.raises(ValueError, match="give the border to the filters"):
        apply(lambda x: gcb.integral(gcb.box(x)), cut(), border="constant")


def test_a_large_chunk_is_halved_only_where_the_function_is_local():
    image = np.random.default_rng(0).integers(0, 256, (400, 100), "uint8")
    small = gcb.device("reference", limits={"max_memory_bytes": image.nbytes})
    assert_array_equal(apply(lambda x: x[::-1], image, device=small).compute(), image[::-1])


def test_the_whole_array_is_never_allocated():
    lazy = da.ones((1 << 20, 1 << 20), dtype="uint8", chunks=1 << 18)
    assert apply(Gaussian(7), lazy).chunks == lazy.chunks

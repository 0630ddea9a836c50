"""`gcbackend.dask.apply` in this process. The oracle is SciPy, or the array in one piece."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from support.borders import SCIPY_MODES

import gcbackend as gcb
from gcbackend.dask import apply

BORDERS = [*SCIPY_MODES, "undefined"]


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.fixture(autouse=True)
def _on_the_reference():
    """The cutting is the same for every device, and this one compiles nothing."""
    with gcb.device("reference"), dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("border", SCIPY_MODES)
@pytest.mark.parametrize(("shape", "chunks"), [((23, 17), (8, 6)), ((9, 11), 1), ((2, 1), 1)])
def test_the_border_reaches_a_function_that_names_none(border, shape, chunks):
    image, weights = noise(*shape), np.arange(49).reshape(7, 7)
    lazy = da.from_array(image, chunks)
    result = apply(
        lambda x: gcb.correlate(x, weights, dtype="int32"),
        lazy,
        border_size=3,
        border=border,
        constant=9,
    )
    assert (result.dtype, result.chunks) == ("int32", lazy.chunks)
    expected = ndimage.correlate(image.astype("int32"), weights, mode=SCIPY_MODES[border], cval=9)
    assert_array_equal(result.compute(), expected, strict=True)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("wrap", [lambda fn: fn, gcb.jit], ids=["plain", "jitted"])
def test_a_chain_applies_its_border_at_each_step(border, wrap):
    def chain(x):
        return gcb.box(gcb.sobel(x, border=border)[0], 5, border=border)

    image = noise(21, 19, 2)
    result = apply(wrap(chain), da.from_array(image, (7, 5, 1)), border_size=3, border=border)
    assert_array_equal(result.compute(), chain(image).numpy(), strict=True)


@pytest.mark.parametrize("border", ["replicate", "constant", "wrap"])
def test_a_zarr_volume(border, tmp_path):
    def chain(x):
        return gcb.dilate(gcb.gaussian(x, sigma=(1, 0, 0.5), border=border), 2, border=border)

    volume = noise(18, 8, 13).astype("uint16") * 200
    da.from_array(volume, (9, 4, 7)).to_zarr(tmp_path)
    stored, expected = da.from_zarr(tmp_path), chain(gcb.asarray(volume, layout="DHW")).numpy()
    for size in None, 4:
        result = apply(chain, stored, border_size=size, border=border, layout="DHW")
        assert_array_equal(result.compute(), expected, strict=True)
    with pytest.raises(ValueError, match=r"along axis 0, but fn reads \(4, 3\)"):
        apply(chain, stored, border_size=3, layout="DHW")
    result = apply(gcb.erode, stored, border_size=1, border=border, layout="DHW")
    assert_array_equal(
        result.compute(), ndimage.minimum_filter(volume, 3, mode=SCIPY_MODES[border])
    )


@pytest.mark.parametrize("border", BORDERS)
def test_a_border_that_only_the_function_names(border):
    def chain(x):
        return gcb.median(gcb.box(x, border=border), border=border)

    image = noise(21, 19)
    result = apply(chain, da.from_array(image, 6), border_size=2)
    assert_array_equal(result.compute(), chain(image).numpy(), strict=True)


@pytest.mark.parametrize("border", BORDERS)
def test_layouts_and_uneven_halos(border):
    class Shift(gcb.SimpleKernel):
        border_size = gcb.BorderSize(2, 0, 0, 1)
        body = "return at(-2, -1, 0) - at(0, 0);"

        def reference(self, at):
            return at(-2, -1, 0) - at(0, 0)

    image, options = noise(2, 3, 9, 8), {"border": border, "layout": "NCHW"}
    lazy = da.from_array(image, (1, 1, 4, 3))
    result = apply(Shift(), lazy, border_size=Shift.border_size, **options)
    assert result.chunks[1] == (3,)
    assert_array_equal(result.compute(), Shift()(image, **options).numpy(), strict=True)


@pytest.mark.parametrize("shape", [(), (7,), (0, 5), (3, 2, 20), (2, 2, 2, 2, 3)])
def test_any_shape_without_a_halo(shape):
    values = noise(*shape).astype(">u2")
    result = apply(lambda x: x * 0.5, da.from_array(values, 2)).compute()
    assert_array_equal(result, (values / 2).astype("float32"), strict=True)


def test_nothing_runs_before_compute_and_then_on_the_chosen_device(gpu_spec):
    gpu = gcb.device(gpu_spec, limits="minimum")
    before = gpu.stats()
    result = apply(gcb.box, da.ones((8, 8), dtype="uint8", chunks=4), border_size=1, device=gpu)
    assert gpu.stats() == before
    assert (result.compute() == 1).all()
    assert gpu.stats().dispatches > before.dispatches


def test_a_function_may_read_an_array_of_one_chunk():
    result = apply(lambda x: gcb.asarray(np.sqrt(x)), da.full((4, 4), 9.0, chunks=4))
    assert_array_equal(result.compute(), np.full((4, 4), 3.0), strict=True)


def test_chunks_larger_than_the_device_from_many_threads(gpu_spec):
    image = noise(2, 300, 400, 1)
    small = gcb.device(gpu_spec, limits={"max_memory_bytes": image.nbytes // 4})
    result = apply(gcb.dilate, da.from_array(image, (2, 150, 400, 1)), border_size=1, device=small)
    expected = ndimage.maximum_filter(image, (1, 3, 3, 1))
    assert_array_equal(result.compute(scheduler="threads", num_workers=4), expected)


class _Contrast(gcb.SimpleKernel):
    inputs = ("image", "guide")
    channels = 2
    border_size = gcb.BorderSize(1)
    body = "return image(0, 1, channel + 1) - guide(-1, 0);"

    def reference(self, image, guide):
        return np.concatenate([image(0, 1, 1), image(0, 1, 2)], -1) - guide(-1, 0)


@pytest.mark.parametrize("border", ["replicate", "wrap"])
def test_a_kernel_with_several_inputs_and_other_channels(any_spec, border):
    def contrast(x):
        return _Contrast()(x, gcb.dilate(x[..., 0], border=border), border=border)

    image = noise(12, 14, 3)
    result = apply(contrast, da.from_array(image, (5, 7, 2)), device=any_spec)
    assert result.chunks == ((5, 5, 2), (7, 7), (2,))
    assert_array_equal(result.compute(), contrast(gcb.asarray(image, device="reference")).numpy())


def test_a_device_too_small_for_any_part():
    tiny = gcb.device("reference", limits={"max_memory_bytes": 64})
    with pytest.raises(MemoryError):
        apply(gcb.box, noise(99, 99), border_size=1, device=tiny).compute()


@pytest.mark.parametrize(
    ("fn", "options", "error", "message"),
    [
        (gcb.pyr_down, {}, ValueError, "keep the shape"),
        (gcb.sobel, {}, TypeError, "one Tensor, got tuple"),
        (gcb.relu, {}, TypeError, "uint8"),
        ("box", {}, TypeError, "fn must be a function"),
        (gcb.box, {"border": "mirror"}, ValueError, "border must be one of"),
        (lambda x: gcb.box(gcb.box(x), border="wrap"), {}, ValueError, "mixes the borders"),
        (gcb.box, {"border_size": -1}, ValueError, "negative"),
        (gcb.box, {"border_size": 1.5}, TypeError, "border_size"),
        (gcb.box, {"border": "constant", "constant": 300}, ValueError, "does not fit"),
        (gcb.box, {"constant": 9}, ValueError, "border='constant'"),
        (gcb.box, {"layout": "NHWC"}, ValueError, "names 4 axes"),
        (gcb.box, {"device": 0}, TypeError, "device must be"),
    ],
)
def test_mistakes_raise_at_the_call(fn, options, error, message):
    with pytest.raises(error, match=message):
        apply(fn, da.from_array(noise(8, 8), 4), **options)


def test_chunks_of_unknown_size_are_refused():
    image = da.from_array(noise(8, 8), 4)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        apply(gcb.box, image[image[:, 0] > 9], border_size=1)


def test_a_dask_array_takes_a_tensor_as_an_operand():
    first, second = noise(2, 4, 5)
    lazy, x = da.from_array(first), gcb.asarray(second)
    assert_array_equal(np.concatenate([lazy, x]).compute(), np.concatenate([first, second]))
    assert_array_equal((lazy - x).compute(), first - second)
    assert_array_equal((x - lazy).compute(), second - first)

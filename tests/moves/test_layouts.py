"""Layouts follow the axes, so that an image function never takes the wrong ones."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import gcbackend as gcb

LENGTHS = {"N": 2, "C": 3, "H": 5, "W": 7}


def image(layout, lengths=LENGTHS):
    shape = [lengths[letter] for letter in layout]
    values = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    return gcb.asarray(values, layout=layout)


def dilated(values, layout):
    size = [3 if letter in "HW" else 1 for letter in layout]
    return ndimage.maximum_filter(values, size, mode="nearest")


def table(*shape):
    return np.arange(np.prod(shape), dtype=np.uint8).reshape(shape)


NAMED = [
    ("CHW", lambda x: x[None], "NCHW"),
    ("NCHW", lambda x: x[0], "CHW"),
    ("NCHW", lambda x: x[:, 1], "NHW"),
    ("NCHW", lambda x: next(iter(x)), "CHW"),
    ("HWC", lambda x: x[..., 0], "HW"),
    ("HW", lambda x: x[None], "NHW"),
    ("HW", lambda x: x[..., None], "HWC"),
    ("HW", lambda x: x[None, None], "NCHW"),
    ("NHW", lambda x: x[:, None], "NCHW"),
    ("NCHW", lambda x: x[None][0], "NCHW"),
    ("CHW", lambda x: gcb.stack([x, x]), "NCHW"),
    ("HW", lambda x: gcb.stack([x, x], -1), "HWC"),
    ("NCHW", lambda x: gcb.unstack(x)[1], "CHW"),
    ("CHW", lambda x: gcb.split(x, [1, 2])[1], "CHW"),
    ("CHW", lambda x: gcb.concat([table(1, 5, 7), x]), "CHW"),
    ("HWC", lambda x: gcb.permute(x, (2, 0, 1)), "CHW"),
    ("HW", lambda x: gcb.permute(x[:, None], (1, 0, 2)), "NHW"),
    ("NCHW", lambda x: gcb.gather(x, 1), "CHW"),
    ("CHW", lambda x: gcb.gather(x, [2, 0]), "CHW"),
    ("CHW", lambda x: gcb.gather(x, [[2, 0], [1, 1]]), "NCHW"),
    ("NCHW", lambda x: gcb.gather_nd(x, [[1, 2], [0, 0]]), "NHW"),
    ("CHW", lambda x: gcb.take_along_axis(x, np.ones((3, 5, 6), int)), "CHW"),
    ("CHW", lambda x: gcb.gather(table(256), x), "CHW"),
    ("HW", lambda x: gcb.gather(table(256, 3), x), "HWC"),
    ("CHW", lambda x: x.reshape(1, 3, 5, 7), "NCHW"),
    ("CHW", lambda x: x[:1].reshape(1, 1, 5, 7), "NCHW"),
    ("NCHW", lambda x: x.reshape(6, 5, 7), "NHW"),
    ("HWC", lambda x: x[..., :1].reshape(1, 5, 7), "NHW"),
    ("HW", lambda x: x.reshape(7, 5), "HW"),
    ("CHW", lambda x: gcb.add(table(2, 1, 1, 1), x), "NCHW"),
    ("CHW", lambda x: x[:, 0, 0][:, None, None] + x, "CHW"),
    ("NCHW", lambda x: x[0, 0] * x, "NCHW"),
    ("HW", lambda x: x[:, :5].T + x[:, :5], "HW"),
]

UNNAMED = [
    ("HWC", lambda x: x[0]),
    ("HWC", lambda x: gcb.unstack(x, 1)[0]),
    ("NCHW", lambda x: x[:, :, 0]),
    ("CHW", lambda x: x[..., None]),
    ("HWC", lambda x: x[0][None]),
    ("HW", lambda x: gcb.stack([x, x], 1)),
    ("NHWC", lambda x: gcb.gather(x, 0, axis=1)),
    ("HWC", lambda x: x.reshape(-1, 3)),
    ("CHW", lambda x: x.reshape(-1).reshape(3, 5, 7)),
    ("HWC", lambda x: gcb.pad(gcb.cast(x[0] + 1, "int16"), 1)),
    ("HWC", lambda x: gcb.asarray(x[0])),
    ("HWC", lambda x: x[0] + table(7, 3)),
]


@pytest.mark.parametrize("wrap", [lambda f: f, gcb.jit], ids=["plain", "jit"])
@pytest.mark.parametrize(("layout", "move", "expected"), NAMED)
def test_letters_follow_the_axes(layout, move, expected, wrap):
    with gcb.device("reference"):
        moved, result = wrap(lambda x: (move(x), gcb.dilate(move(x))))(image(layout))
        assert moved.layout == result.layout == expected
        np.testing.assert_array_equal(result, dilated(moved.numpy(), expected))


@pytest.mark.parametrize("wrap", [lambda f: f, gcb.jit], ids=["plain", "jit"])
@pytest.mark.parametrize(("layout", "move"), UNNAMED)
def test_what_has_no_name_must_be_given_one(layout, move, wrap):
    with gcb.device("reference"):
        moved = wrap(move)(image(layout))
        for x in moved, pickle.loads(pickle.dumps(moved)):
            assert x.layout is None
            with pytest.raises(ValueError, match="layout="):
                gcb.dilate(x)
        given = {2: "HW", 3: "CHW", 4: "NCHW"}[moved.ndim]
        result = gcb.dilate(moved, layout=given)
        assert result.layout == given
        np.testing.assert_array_equal(result, dilated(moved.numpy(), given))


def test_a_slice_of_a_batch_is_filtered_as_planes(device):
    batch = image("NCHW")
    np.testing.assert_array_equal(gcb.dilate(batch[1]), dilated(batch.numpy()[1], "CHW"))
    assert gcb.resize(batch[1][None], (4, 6)).shape == (1, 3, 4, 6)


def test_a_pickle_keeps_format_1s_meaning_of_layout(device):
    assert image("HWC")[0].__getstate__()["layout"] is None


def test_a_pixel_takes_no_default_from_an_array(device):
    values = table(5, 7, 3)
    result = gcb.dilate(gcb.add(values, image("HWC")[0, 0] * 0))
    np.testing.assert_array_equal(result, dilated(values, "HWC"))


IMAGE_FUNCTIONS = [
    gcb.box,
    gcb.integral,
    gcb.pyr_down,
    gcb.kernels.Dilate(),
    lambda x, **options: gcb.max_pool(x, 1, **options),
    lambda x, **options: gcb.resize(x, (2, 2), **options),
]


@pytest.mark.parametrize("function", IMAGE_FUNCTIONS)
def test_planes_with_no_layout_are_not_taken_for_rows(function):
    with gcb.device("reference"):
        for shape in (4, 9, 17), (2, 1, 9, 17):
            with pytest.raises(ValueError, match=r"rows of 17 channels: pass layout="):
                function(table(*shape))
        assert function(table(4, 9, 17), layout="CHW").layout == "CHW"
        assert function(table(4, 9, 17), layout="HWC").shape[-1] == 17
        assert function(table(5, 9, 17)).shape[-1] == 17
        assert function(table(4, 9, 16)).shape[-1] == 16


@pytest.mark.parametrize(
    "call",
    [
        lambda a, b: a + b,
        lambda a, b: gcb.absdiff(a, b),
        lambda a, b: gcb.concat([a, b]),
        lambda a, b: gcb.stack([a, b], 2),
        lambda a, b: gcb.box(a, out=b),
        lambda a, b: gcb.add(a, 1, out=b),
        lambda a, b: a.copy_from(b),
        lambda a, b: gcb.kernels.Box().configure(a, b),
        lambda a, b: gcb.kernels.ConcatenateBatch().configure(a.info, 0, b[None].info),
    ],
)
def test_two_layouts_do_not_mix(call):
    cube = dict.fromkeys("HWC", 3)
    with gcb.device("reference"), pytest.raises(ValueError, match=r"CHW.*HWC|HWC.*CHW"):
        call(image("CHW", cube), image("HWC", cube))


def test_planes_can_be_stacked_into_channels(device):
    plane, out = image("HW"), gcb.empty((2, 5, 7), "uint8", layout="CHW")
    assert gcb.stack([plane, plane], out=out).layout == "CHW"


def test_a_dask_chunk_of_few_rows_has_its_arrays_default():
    da = pytest.importorskip("dask.array")
    from gcbackend.dask import apply

    values = table(9, 6, 20)
    result = apply(gcb.dilate, da.from_array(values, (2, 6, 20)), device="reference")
    np.testing.assert_array_equal(result.compute(), dilated(values, "HWC"))

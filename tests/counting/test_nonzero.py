"""`nonzero` gives NumPy's indices, as int32."""

import numpy as np
import pytest

import gcbackend as gcb


def mask_of(shape, share, seed=0):
    return np.random.default_rng(seed).random(shape) < share


def check(x, view=lambda x: x):
    found = gcb.nonzero(view(gcb.asarray(x)))
    assert isinstance(found, tuple)
    for actual, expected in zip(found, np.nonzero(view(x)), strict=True):
        np.testing.assert_array_equal(actual.numpy(), expected.astype(np.int32), strict=True)


def test_lengths_around_words_and_tiles(device):
    for size in 0, 1, 31, 33, 4096, 9001:
        for share in 0, 0.3, 1:
            check(mask_of(size, share))


@pytest.mark.parametrize("share", [0.0001, 0.5])
def test_workgroups_that_take_several_tiles(unusual, share):
    check(mask_of(150_001, share))


@pytest.mark.parametrize("share", [0.002, 0.4, 1])
def test_past_one_binding(cramped, share):
    check(mask_of(13_003, share))


def test_several_axes_and_views(gpu):
    check(mask_of((5, 1, 40, 7), 0.4))
    check(mask_of((3, 0, 2), 1))
    check(mask_of((50, 60), 0.4), lambda x: x[::-1, 3:].T)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nans_and_subnormals_are_not_zero(gpu, dtype):
    check(np.array([0, -0.0, np.nan, np.finfo(dtype).smallest_subnormal, -np.inf, 0], dtype))


def test_any_bit_makes_an_element_true(gpu):
    check(np.array([0, 1 << 40, 256, 0], "int64"))
    check(np.array([0, 2, 128, 255, 0, 1], "uint8").view(bool))


def test_a_profile_has_one_event_for_each_call(gpu):
    x = gcb.asarray(mask := mask_of((50, 60), 0.4))
    with gcb.profile() as profile:
        x[gcb.nonzero(x)] = x[x]
    assert [event.name for event in profile.events] == ["gather", "nonzero", "assign"]
    np.testing.assert_array_equal(x.numpy(), mask)


def test_a_quantised_zero_is_its_zero_point():
    scale = gcb.Quantization(0.5, 10)
    x = gcb.asarray([0, 10, 20], "uint8", quantization=scale, device="reference")
    assert gcb.nonzero(x)[0].numpy().tolist() == [0, 2]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gcb.nonzero(x[0]), ValueError, "0-d"),
        (lambda x: gcb.nonzero(np.zeros(2, "complex64")), TypeError, "complex64"),
        (gcb.jit(lambda x: gcb.nonzero(x)), TypeError, "jit cannot trace"),
        (lambda x: gcb.nonzero(gcb.broadcast_to(x[0], 2**31 + 1)), ValueError, "int32"),
        (lambda x: gcb.nonzero(gcb.gather(x, gcb.asarray([9]))), IndexError, "out of range"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with gcb.device("reference"), pytest.raises(error, match=words):
        call(gcb.zeros(3, "int32"))

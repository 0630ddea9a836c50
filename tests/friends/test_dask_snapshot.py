"""`apply` takes what its function captures as it is at the call."""

import functools
import pickle
import sys
import threading

import cloudpickle
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.tunings import TUNINGS

import gcbackend as gcb
from gcbackend.core.tuning import ROWS
from gcbackend.dask import apply

IMAGE = np.arange(48, dtype="float32").reshape(4, 4, 3)
LAZY = da.from_array(IMAGE, 2)
GAINS = np.ones(3, "float32")
module = sys.modules[__name__]


@pytest.fixture(autouse=True)
def _on_the_reference():
    with gcb.device("reference"):
        yield


def by_global(x):
    return x * GAINS


def by_module(x):
    return x * module.GAINS


@gcb.jit
def jitted(x):
    return by_global(x)


class Scaler:
    def __call__(self, x):
        return x * GAINS


class Gain(gcb.SimpleKernel):
    params = {"gain": 1.0}  # noqa: RUF012
    body = "return gain * at(0, 0);"

    def reference(self, at, gain):
        return gain * at(0, 0)


@functools.cache
def three():
    return gcb.asarray(3.0)


def assert_both(first, second):
    """In one graph, where equal keys would be computed once."""
    assert_array_equal(da.stack([first, second]).compute(), [IMAGE, IMAGE * 2])


@pytest.mark.parametrize("make", [gcb.asarray, np.array], ids=["tensor", "array"])
@pytest.mark.parametrize("fn", [by_global, by_module, jitted, Scaler()])
def test_a_global_changed_in_place(fn, make, monkeypatch):
    monkeypatch.setattr(module, "GAINS", make(np.ones(3, "float32")))
    first = apply(fn, LAZY)
    GAINS[...] = 2
    second = apply(fn, LAZY)
    GAINS[...] = 3
    assert_both(first, second)
    assert_array_equal(fn(gcb.asarray(IMAGE)), IMAGE * 3)


def test_a_captured_tensor_on_a_gpu(gpu):
    gain = gcb.asarray(1.0, device=gpu)
    first = apply(lambda x: x * gain, LAZY, device=gpu)
    gain[...] = 2
    assert_both(first, apply(lambda x: x * gain, LAZY, device=gpu))


def test_a_kernels_parameters():
    kernel = Gain()
    first = apply(kernel, LAZY)
    kernel.params["gain"] = 2.0
    assert_both(first, apply(kernel, LAZY))


def test_a_function_may_read_a_captured_tensor_and_name_a_device():
    gain, here = gcb.asarray(2.0), gcb.device("reference")
    result = apply(lambda x: x * gcb.asarray(float(gain), device=here), LAZY)
    assert_array_equal(result.compute(), IMAGE * 2)


def test_a_function_may_cache_a_tensor():
    assert_array_equal(apply(lambda x: x * three(), LAZY).compute(), IMAGE * 3)
    assert float(three()) == 3


def test_captured_views_are_used_and_read():
    table = gcb.asarray(np.arange(12, dtype="float32").reshape(3, 4))
    column, spread = table[::-1, 1], gcb.broadcast_to(gcb.asarray(np.float32([1, 2, 3])), (4, 4, 3))
    result = apply(
        lambda x: x * column + spread[: len(x), : x.shape[1]] + column[::2].numpy().sum(), LAZY
    )
    table[...] = 0
    assert_array_equal(result.compute(), IMAGE * [9, 5, 1] + [1, 2, 3] + 10)


def test_captured_views_still_alias_each_other():
    scratch = gcb.zeros((3, 4, 4, 3), layout="NHWC")
    written, read = scratch[1], scratch[1:, ::-1]

    def through_scratch(x):
        written[...] = x
        return read[0]

    assert_array_equal(apply(through_scratch, IMAGE).compute(), IMAGE[::-1])
    assert not scratch.numpy().any()


def test_a_named_tuning_travels_with_a_device(monkeypatch):
    monkeypatch.setitem(ROWS, "narrow", TUNINGS["narrow"])
    named = gcb.device("reference", tuning="narrow")
    shipped = pickle.loads(cloudpickle.dumps(apply(gcb.relu, LAZY, device=named)))
    before = named.stats().uploaded_bytes
    assert_array_equal(shipped.compute(), IMAGE)
    assert named.stats().uploaded_bytes - before == IMAGE.nbytes


def test_what_cannot_be_copied_is_named():
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"copied by pickling.*lock"):
        apply(lambda x: lock and x, LAZY)

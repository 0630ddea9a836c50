import array
import ctypes

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal

import gcbackend as gcb

GRID = np.arange(60, dtype=np.int32).reshape(3, 4, 5)
FORMS = {
    "fortran": np.asfortranarray(GRID),
    "strided": GRID[::2, ::-1, 1::2],
    "broadcast": np.broadcast_to(GRID[0, 0], (7, 5)),
    "big-endian": GRID.astype(">i4"),
    "read-only": np.frombuffer(GRID.tobytes(), np.int32),
    "unaligned": np.frombuffer(b"." + GRID.tobytes(), np.int32, offset=1),
    "0-d": np.array(7, np.int32),
    "scalar": np.int32(7),
    "empty": GRID[:, :0],
    "buffer": array.array("i", [1, 2, 3]),
    "list": [[1, 2], [3, 4]],
}


class OnlyDLPack:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array_round_trips(device, form):
    tensor = gcb.asarray(FORMS[form])
    assert tensor.device is device
    assert_array_equal(tensor.numpy(), np.array(FORMS[form], np.int32), strict=True)


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "f2", bfloat16, "f4", "i8", "f8", "c16", "M8[s]", "S4", "u1,u1"]
)
def test_bits_survive(device, dtype):
    bits = np.random.default_rng(0).bytes(13 * np.dtype(dtype).itemsize)
    assert gcb.asarray(np.frombuffer(bits, dtype)).numpy().tobytes() == bits


def test_a_memory_map(device, tmp_path):
    np.save(tmp_path / "grid.npy", GRID)
    assert_array_equal(gcb.asarray(np.load(tmp_path / "grid.npy", mmap_mode="r")).numpy(), GRID)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="no versioned DLPack")
@pytest.mark.parametrize("copy", [None, True])
def test_dlpack_says_that_it_gives_a_copy(gpu, copy):
    capsule = gcb.asarray(GRID).__dlpack__(max_version=(1, 0), copy=copy)
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    # In dlpack.h, the flags follow a version and two pointers, and "is copied" is their bit 1.
    assert ctypes.c_uint64.from_address(address + 8 + 2 * ctypes.sizeof(ctypes.c_void_p)).value == 2


def test_dlpack_both_ways(device):
    assert_array_equal(np.from_dlpack(gcb.asarray(OnlyDLPack(GRID))), GRID, strict=True)


def test_python_numbers_become_32_bit(device):
    dtypes = [gcb.asarray(value).dtype for value in (1, [1.5], True, [1 << 40])]
    assert dtypes == [np.int32, np.float32, np.bool_, np.int64]


def test_dtype_converts(device):
    assert_array_equal(gcb.asarray(GRID.T, "float16").numpy(), GRID.T.astype("f2"), strict=True)


@pytest.mark.parametrize("values", [np.array([None]), np.array(["abc"], "S3")])
def test_unstorable_dtypes_are_refused(device, values):
    with pytest.raises(TypeError, match="1, 2, 4, 8 or 16 bytes"):
        gcb.asarray(values)


def test_uploads_and_downloads_are_snapshots(device):
    values = GRID.copy()
    tensor = gcb.asarray(values)
    values[:] = 0
    np.asarray(tensor)[:] = 0
    assert_array_equal(tensor.numpy(), GRID)


@pytest.mark.parametrize("shape", [(), (0, 3), (5,), (1025, 4099)])
def test_zeros(device, shape):
    assert_array_equal(gcb.zeros(shape, "uint8").numpy(), np.zeros(shape, np.uint8), strict=True)


@pytest.mark.parametrize("order", "CF")
def test_more_bytes_than_the_staging_ring(gpu, order):
    values = np.arange(3001 * 1777, dtype=np.int32).reshape(3001, 1777, order=order)
    assert np.array_equal(gcb.asarray(values).numpy(np.empty_like(values)), values)


def test_many_uploads_with_no_wait_between(gpu_spec):
    tensors = [gcb.asarray(np.full(70_001, i, np.int32), device=gpu_spec) for i in range(100)]
    assert all((tensor.numpy() == i).all() for i, tensor in enumerate(tensors))


@settings(max_examples=30)
@given(st.integers(0, 40), st.binary(min_size=1, max_size=23))
def test_transfers_at_any_offset(device, offset, data):
    tensor, seen = gcb.zeros(63, "uint8"), np.empty(len(data), np.uint8)
    device._backend.write(tensor._memory, offset, np.frombuffer(data, np.uint8))
    twin = tensor.copy()
    device._backend.read(twin._memory, offset, seen)
    assert seen.tobytes() == data
    assert tensor.numpy().tobytes() == (bytes(offset) + data).ljust(63, b"\0")


@pytest.mark.parametrize(
    "out", [np.zeros_like(GRID), np.zeros((5, 4, 6), np.int32)[..., ::2].T, GRID.astype(">i4") * 0]
)
def test_numpy_into_out(device, out):
    out[...] = 0
    assert gcb.asarray(GRID).numpy(out) is out
    assert_array_equal(out, GRID)


@pytest.mark.parametrize(
    ("out", "error"),
    [
        (np.zeros(60, np.int32), ValueError),
        (np.zeros(GRID.shape, np.float32), TypeError),
        (np.broadcast_to(np.int32(0), GRID.shape), ValueError),
        ([], TypeError),
    ],
)
def test_numpy_refuses_a_wrong_out(device, out, error):
    with pytest.raises(error, match="out"):
        gcb.asarray(GRID).numpy(out)


def test_copy_from(device):
    tensor = gcb.zeros(GRID.shape, "int32")
    tensor.copy_from(GRID[::-1])
    with pytest.raises(ValueError, match="shape"):
        tensor.copy_from(GRID[0])
    with pytest.raises(TypeError, match="dtype"):
        tensor.copy_from(GRID + 0.5)
    assert_array_equal(tensor.numpy(), GRID[::-1])


def test_to_device_keeps_the_description(device, any_spec):
    quantization = gcb.Quantization(0.5, 3)
    tensor = gcb.asarray(GRID, "uint8", quantization=quantization, layout="CHW")
    tensor.valid_region = gcb.ValidRegion((0, 1, 1), (3, 2, 3))
    moved = tensor.to_device(any_spec)
    assert moved.device is gcb.device(any_spec)
    assert (moved.info, moved.valid_region) == (tensor.info, tensor.valid_region)
    assert_array_equal(moved.numpy(), GRID)


def test_attributes(device):
    tensor = gcb.empty((2, 3), "int16")
    assert (tensor.shape, tensor.ndim, tensor.size, tensor.nbytes) == ((2, 3), 2, 6, 12)
    assert (len(tensor), tensor.info) == (2, gcb.TensorInfo((2, 3), "int16"))


@pytest.mark.parametrize("dtype", ["int8", ">i8", "float16", "bool"])
def test_a_tensor_changes_dtype_on_its_device(device, dtype):
    values = np.array([[0, 200], [7, 255]], np.uint8)
    tensor = gcb.asarray(values, quantization=gcb.Quantization(0.5, 3), layout="HW")
    before = device.stats().downloaded_bytes
    results = gcb.asarray(tensor, dtype), gcb.jit(lambda x: gcb.asarray(x, dtype))(tensor)
    assert device.stats().downloaded_bytes == before
    tensor.copy_from(np.ones_like(values))
    for result in results:
        assert (result.layout, result.quantization) == ("HW", None)
        assert_array_equal(result.numpy(), values.astype(dtype))


def test_a_tensor_takes_a_dtype_that_no_shader_makes(device):
    assert gcb.asarray(gcb.asarray([1, 2]), "complex64").numpy().tolist() == [1, 2]


def test_python_integers_of_64_bits_are_assigned_exactly():
    values = [2**64 - 1, 2**63 + 1, 1]
    tensor = gcb.zeros(3, "uint64", device="reference")
    tensor.copy_from(values)
    assert tensor.numpy().tolist() == values


@pytest.mark.parametrize("values", [[2**63, 1], 2.0**63, [1, float("nan")], 0.5])
def test_numbers_that_int64_cannot_hold_are_refused(values):
    with pytest.raises(ValueError, match="do not fit int64"):
        gcb.zeros(2, "int64", device="reference")[:] = values

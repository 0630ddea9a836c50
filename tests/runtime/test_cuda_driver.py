"""DLPack with CUDA, whose driver mock_cuda.cpp plays. Its addresses are the host's."""

import ctypes
import gc
import os
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal
from support.guards import guarded
from support.processes import build_library

import gcbackend as gcb
from gcbackend.runtime import cuda, libraries
from gcbackend.runtime.blocks import SHARED_BYTES
from gcbackend.runtime.vulkan import _native, backend, discovery
from gcbackend.tensors import dlpack, transfers

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="no versioned DLPack"
)

CPU, CUDA, ROCM = 1, 2, 10
DEVICE_LOST, OUT_OF_MEMORY = -4, 2
GRID = np.arange(6 * 50, dtype=np.int32).reshape(6, 50)
VIEWS = (
    GRID,
    GRID[2:],
    GRID.T,
    GRID[::-1, 40:3:-3],
    GRID[1, 2, ...],
    GRID[:0],
    GRID[None, 1, :, None],
)


class Mock(ctypes.Structure):
    _fields_ = (
        *(("uuid", ctypes.c_ubyte * 16), ("failing", ctypes.c_char * 64), ("result", ctypes.c_int)),
        *((name, ctypes.c_int) for name in ("allocations", "imports", "contexts", "waits")),
    )


def device_in(capsule):
    """In dlpack.h it follows a version, two pointers, the flags and the data's address."""
    pointer = ctypes.pythonapi["PyCapsule_GetPointer"]
    pointer.restype, pointer.argtypes = ctypes.c_size_t, (ctypes.py_object, ctypes.c_char_p)
    return (ctypes.c_int * 2).from_address(pointer(capsule, b"dltensor_versioned") + 40)


class Elsewhere:
    """An array that says that it is on another device."""

    def __init__(self, array, device=(CUDA, 0)):
        self.array, self.device = array, device

    def __array__(self, *arguments, **options):
        raise TypeError("it is not on the host")

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream=None, **options):
        self.stream, capsule = stream, self.array.__dlpack__(**options)
        device_in(capsule)[:] = self.device
        return capsule


def exported(tensor, number=0):
    """What CUDA would find, as an array that owns the export."""
    capsule = tensor.__dlpack__(max_version=(1, 0), dl_device=(CUDA, number), stream=7)
    assert device_in(capsule)[:] == [CUDA, number % 255]
    device_in(capsule)[:] = CPU, 0
    return np.from_dlpack(type("Once", (), {"__dlpack__": lambda *_, **__: capsule})())


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    return build_library(Path(__file__).with_name("mock_cuda.cpp"), tmp_path_factory.mktemp("cuda"))


def use_driver(monkeypatch, names):
    real = libraries.candidates
    monkeypatch.setattr(libraries, "candidates", lambda x: names if x == "cuda" else real(x))
    monkeypatch.setattr(cuda, "_driver", cuda.cache(cuda._driver.__wrapped__))
    monkeypatch.setattr(cuda, "card", cuda.cache(cuda.Card))


@pytest.fixture
def mock(driver, monkeypatch):
    """Each test must leave the driver as it found it."""
    use_driver(monkeypatch, [str(driver)])
    mock = Mock.in_dll(ctypes.CDLL(driver), "mock")
    mock.failing, mock.waits = b"", 0
    yield mock
    gc.collect()
    assert (mock.allocations, mock.imports, mock.contexts) == (0, 0, 0)


@pytest.fixture
def open_card(mock, gpu_spec, monkeypatch):
    """Opens SwiftShader as if it were CUDA's device 0."""
    if "SwiftShader" not in gcb.device(gpu_spec).name or not gpu_spec.startswith("vulkan"):
        pytest.skip("the mock maps SwiftShader's memory")
    monkeypatch.setattr(discovery, "_cuda_uuid", lambda facts: bytes(mock.uuid))
    monkeypatch.setattr(backend, "_contexts", {})
    adapter = next(each for each in discovery.adapters() if "SwiftShader" in each.name)
    tuning, opened = gcb.device(gpu_spec)._target.tuning, weakref.WeakSet()

    def open_card():
        opened.add(device := gcb.Device(adapter, adapter.limits, tuning))
        return device

    yield open_card
    # Caches of plans and traces may keep a device.
    for device in opened:
        device._backend._mapped.clear()


@pytest.mark.parametrize("part_bytes", [dlpack.PART_BYTES, 512])
def test_any_view_is_copied_on_the_card(open_card, monkeypatch, part_bytes):
    monkeypatch.setattr(transfers, "PART_BYTES", part_bytes)
    card = open_card()
    for view in *VIEWS, np.broadcast_to(GRID[0], (3, 50)):
        x = gcb.from_dlpack(source := Elsewhere(view), device=card)
        assert source.stream == 1
        assert_array_equal(exported(x), view, strict=True)
    assert_array_equal(exported(gcb.asarray(Elsewhere(GRID), device=card).T, 255), GRID.T)
    assert card.stats().uploaded_bytes == card.stats().downloaded_bytes == 0


def test_another_device_goes_through_the_host(mock, any_spec, monkeypatch):
    monkeypatch.setattr(dlpack, "PART_BYTES", 512)
    for view in VIEWS:
        x = gcb.asarray(Elsewhere(view), device=any_spec)
        assert_array_equal(x.numpy(), view, strict=True)
        assert_array_equal(exported(x), view, strict=True)


def test_another_card_goes_through_the_host(open_card):
    x = gcb.asarray(Elsewhere(GRID, (CUDA, 1)), device=(card := open_card()))
    assert_array_equal(exported(x, 1), GRID)
    assert card.stats().uploaded_bytes == card.stats().downloaded_bytes == GRID.nbytes


def test_an_import_takes_the_options_of_asarray(open_card):
    x = gcb.asarray(Elsewhere(GRID), "int16", device=(card := open_card()), layout="HW")
    assert (x.layout, x.device) == ("HW", card)
    assert_array_equal(x.numpy(), GRID.astype("int16"), strict=True)
    with pytest.raises(BufferError, match="copy=False"):
        gcb.from_dlpack(Elsewhere(GRID), copy=False)


def test_boxes_matrices_positions_and_statistics_may_be_on_cuda(mock):
    image, positions = GRID.astype(np.float32), np.float32([[[3, 1], [4, 1]]])
    with gcb.device("reference"):
        for result in (
            gcb.crop_resize(image, Elsewhere(np.float32([[3, 1, 5, 2]])), (1, 2))[0],
            gcb.warp_affine(image, Elsewhere(np.float32([[1, 0, -3], [0, 1, -1]])), (1, 2)),
            gcb.remap(image, Elsewhere(positions)),
            gcb.normalize(image[:1, 3:5], Elsewhere(np.float32([-50])), 1),
        ):
            assert_array_equal(result.numpy(), image[1:2, 3:5])


def test_jit_sees_new_values_in_arguments_and_in_what_it_reads(open_card):
    given, read = Elsewhere(GRID.copy()), Elsewhere(GRID.copy())
    both = gcb.jit(lambda x: x + gcb.asarray(read))
    with open_card():
        for count in 1, 2:
            assert_array_equal(both(given).numpy(), 2 * count * GRID)
            given.array += GRID
            read.array += GRID


def test_an_import_is_a_snapshot_that_waits_for_the_memorys_last_use(open_card):
    with open_card() as card:
        results = [gcb.asarray(Elsewhere(GRID * count)) + 1 for count in range(4)]
        source = Elsewhere(GRID.copy())
        x, array = gcb.asarray(source), weakref.ref(source.array)
        del source
        assert array() is None
        assert_array_equal(x.numpy(), GRID)
    assert_array_equal([each.numpy() for each in results], [GRID * n + 1 for n in range(4)])
    assert card.stats().live_bytes == 5 * GRID.nbytes


def test_an_export_is_a_copy_that_waits_for_cuda_before_it_is_freed(open_card, mock):
    x = gcb.asarray(GRID, device=(card := open_card()))
    export = exported(x)
    export += 1
    assert_array_equal(x.numpy(), GRID)
    assert (card.stats().live_bytes, mock.waits) == (2 * GRID.nbytes, 0)
    del export
    x.__dlpack__(dl_device=(CUDA, 0))
    assert (card.stats().live_bytes, mock.waits) == (GRID.nbytes, 2)


def test_a_block_is_mapped_once_and_until_it_is_destroyed(open_card, mock):
    card = open_card()
    for _ in range(3):
        gcb.asarray(Elsewhere(GRID), device=card)
    assert mock.imports == 1
    card._backend.pool._clear_shelves()
    card._backend.pool._blocks.trim(0)
    assert mock.imports == 0


def test_a_large_block_is_replaced_once_and_under_no_work(open_card, mock):
    values = np.arange(SHARED_BYTES // 4 + 1, dtype=np.int32)
    with open_card() as card:
        # Its input's block is free again while this work is still queued.
        doubled = gcb.asarray(values) * 2
        for step in 1, 2:
            assert_array_equal(gcb.asarray(Elsewhere(values + step)).numpy(), values + step)
        assert mock.imports == 1
        kept = gcb.zeros_like(doubled)
        assert_array_equal(exported(doubled), 2 * values)
        assert card.stats().live_bytes == kept.nbytes + doubled.nbytes


def test_nothing_is_written_beside_a_large_exchange(open_card):
    values = np.arange(SHARED_BYTES // 4 + 1, dtype=np.int32)
    with open_card() as card, guarded(card):
        x = gcb.asarray(Elsewhere(values))
        assert_array_equal(exported(x), values)


def test_an_export_outlives_a_lost_device_which_refuses_more(open_card):
    x = gcb.asarray(GRID, device=open_card())
    export = exported(x)
    # Only a fault in a call that queued work depends on loses the device.
    for countdown in range(1, 20):
        _native.inject_fault(countdown, DEVICE_LOST)
        with suppress(gcb.DeviceError):
            x.copy().numpy()
    _native.inject_fault(0, 0)
    with pytest.raises(gcb.DeviceError, match="lost"):
        exported(x)
    with pytest.raises(gcb.DeviceError, match="lost"):
        gcb.asarray(Elsewhere(GRID), device=x.device)
    del x
    gc.collect()
    assert_array_equal(export, GRID)


def test_an_error_flag_stops_an_export(open_card):
    x = gcb.asarray(GRID, device=(card := open_card()))
    with pytest.raises(IndexError):
        exported(gcb.gather(x, gcb.asarray([9], device=card)))


@pytest.mark.parametrize(
    ("function", "result", "error"),
    [
        ("cuImportExternalMemory", 1, gcb.DeviceError),
        ("cuExternalMemoryGetMappedBuffer", OUT_OF_MEMORY, MemoryError),
        ("cuMemcpyAsync", 700, gcb.DeviceError),
    ],
)
def test_a_failure_is_named_and_leaks_nothing(open_card, mock, function, result, error):
    x = gcb.zeros(1, device=(card := open_card()))
    descriptors = len(os.listdir("/proc/self/fd"))
    mock.failing, mock.result = function.encode(), result
    with pytest.raises(error, match=f"CUDA_ERROR_MOCK on {function}"):
        gcb.asarray(Elsewhere(GRID), device=card)
    assert len(os.listdir("/proc/self/fd")) == descriptors + mock.imports
    mock.failing = b""
    assert_array_equal(gcb.asarray(Elsewhere(GRID), device=x.device).numpy(), GRID)


def test_bfloat16_passes_both_ways(open_card):
    values = GRID.astype(bfloat16)
    x = gcb.asarray(values, device=open_card())
    for device in (CPU, 0), (CUDA, 0):
        methods = {
            "__dlpack__": lambda _, device=device, **__: x.T.__dlpack__(dl_device=device),
            "__dlpack_device__": lambda _, device=device: device,
        }
        y = gcb.asarray(type("Other", (), methods)(), device=x.device)
        assert_array_equal(y.numpy(), values.T, strict=True)


def test_what_cannot_be_reached_is_refused(mock, monkeypatch):
    x = gcb.asarray(GRID, device="reference")
    with pytest.raises(BufferError, match=r"cannot be exported to CUDA.*cuDeviceGet"):
        exported(x, 2)
    methods = {"__dlpack__": Elsewhere(GRID, (ROCM, 0)).__dlpack__}
    with pytest.raises(BufferError, match="device type 10"):
        gcb.asarray(type("Other", (), methods)())
    with pytest.raises(BufferError, match="no unused capsule"):
        gcb.asarray(type("Other", (), {"__dlpack__": lambda _: None})())
    use_driver(monkeypatch, [])
    with pytest.raises(BufferError, match="no CUDA driver"):
        exported(x)
    assert_array_equal(np.from_dlpack(x), GRID)

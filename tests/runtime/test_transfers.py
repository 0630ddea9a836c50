"""Vulkan's ways to and from the host: through staging, into shared memory, and by host arrays."""

import itertools
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.plans import incremented
from support.processes import run_python

import gcbackend as gcb
from gcbackend.runtime.device import Device, Rank
from gcbackend.runtime.vulkan import backend as vulkan_backend
from gcbackend.runtime.vulkan.staging import SLOT_BYTES, SLOTS


def fresh_device():
    shared = gcb.device("vulkan")
    return Device(shared._adapter, shared.limits, shared._target.tuning)


@pytest.fixture
def staged():
    """A device that acts as a discrete card does."""
    device = fresh_device()
    device._backend._host_writes = device._backend._host_reads = False
    return device


@pytest.fixture(params=["staged", "as it comes"])
def vulkan(request, staged):
    with staged if request.param == "staged" else fresh_device() as device:
        yield device


def noise(count, seed=0, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, 255, count, dtype)


@pytest.mark.parametrize(
    "nbytes", [1, 257, (512 << 10) + 1, SLOT_BYTES, SLOT_BYTES + 3, 3 * SLOTS * SLOT_BYTES + 5]
)
def test_bytes_come_back_as_they_went(vulkan, nbytes):
    values = noise(nbytes + 1)[1:]
    tensor, sent = gcb.asarray(values), values.copy()
    values[:] = 0
    into = np.full(nbytes + 2, 7, np.uint8)
    tensor.numpy(into[1:-1])
    assert np.array_equal(into[1:-1], sent)
    assert into[0] == into[-1] == 7


def test_many_small_uploads_keep_their_own_values(vulkan):
    tensors = [gcb.asarray(np.full(5000 + n, n, np.uint32)) for n in range(1000)]
    assert [set(np.unique(tensor.numpy())) for tensor in tensors] == [{n} for n in range(1000)]


def test_transfers_are_ordered_with_work(vulkan):
    source, results = gcb.zeros(1 << 15, "uint32"), []
    for value in range(12):
        source.copy_from(np.full(source.shape, value, np.uint32))
        results.append(incremented(source, spins=20))
        if value % 4 == 3:
            assert set(results[-1].numpy()) == {value + 1}
    assert [set(result.numpy()) for result in results] == [{value + 1} for value in range(12)]


def test_threads_transfer_at_once(vulkan):
    def round_trips(seed):
        values = noise(SLOT_BYTES * (1 + 3 * seed) + seed, seed)
        return all(
            np.array_equal(gcb.asarray(values, device=vulkan).numpy(), values) for _ in range(4)
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trips, range(4)))


def test_shared_memory_needs_no_submit():
    device = fresh_device()
    if device._adapter._rank is not Rank.SOFTWARE:
        pytest.skip("only a software driver is sure to share memory with the host")
    values = noise(3 * SLOT_BYTES)
    assert np.array_equal(gcb.asarray(values, device=device).numpy(), values)
    assert device.stats().submits == 0


class Waits:
    """Stands in for a queue, and calls `before` with the ticket of each wait."""

    def __init__(self, queue, before):
        self.queue, self.before = queue, before

    def wait(self, ticket):
        self.before(ticket)
        self.queue.wait(ticket)

    def __getattr__(self, name):
        return getattr(self.queue, name)


def test_the_next_frame_is_uploaded_without_waiting_for_work_on_this_one(vulkan):
    backend, queue = vulkan._backend, vulkan._backend._queue

    def refuse_to_block(ticket):
        assert queue.finished(ticket)

    frames = [noise(1080 * 1920 * 3 // 4, seed, np.uint32) for seed in range(2)]
    tensor = gcb.asarray(frames[0])
    vulkan.synchronize()
    result = incremented(tensor, spins=20)
    backend._queue = backend._staging._queue = Waits(queue, refuse_to_block)
    tensor.copy_from(frames[1])
    backend._queue = backend._staging._queue = queue
    assert np.array_equal(result.numpy(), frames[0] + 1)
    assert np.array_equal(tensor.numpy(), frames[1])


def test_other_threads_go_on_while_one_waits_to_read(vulkan):
    backend, x, others = vulkan._backend, gcb.asarray([1], "uint32"), []

    def meanwhile(ticket):
        thread = threading.Thread(target=lambda: others.append(incremented(x)), daemon=True)
        thread.start()
        thread.join(60)

    result = incremented(x)
    backend._queue = Waits(backend._queue, meanwhile)
    assert result.numpy() == [2]
    assert len(others) == 1


def test_an_interrupted_download_costs_nothing(staged):
    def interrupt(ticket):
        raise KeyboardInterrupt

    values, queue = noise(5 * SLOT_BYTES), staged._backend._queue
    tensor = gcb.asarray(values, device=staged)
    staged._backend._queue = Waits(queue, interrupt)
    for _ in range(SLOTS):
        with pytest.raises(KeyboardInterrupt):
            tensor.numpy()
    staged._backend._queue = queue
    assert np.array_equal(tensor.numpy(), values)


def test_a_host_array_is_an_ordinary_array_and_uploads_are_snapshots(device):
    array = gcb.host_array((400, 300, 3), "uint16")
    assert (type(array), array.shape, array.dtype) == (np.ndarray, (400, 300, 3), np.uint16)
    assert not array.any()
    array[...] = values = noise(array.shape, dtype=np.uint16)
    keys = np.s_[...], np.s_[7:], np.s_[3], np.s_[:, 1:], np.s_[::-1]
    tensors = [gcb.asarray(array[key]) for key in keys]
    for key, tensor in zip(keys, tensors, strict=True):
        array[...] = expected = np.full_like(values, 999)
        expected[key] = values[key]
        tensor.numpy(out=array[key])
        assert np.array_equal(array, expected)


@pytest.mark.parametrize("shape", [(), 0, (3, 0), 5])
def test_a_host_array_may_be_tiny(shape):
    assert np.array_equal(gcb.host_array(shape, bool, device="vulkan"), np.zeros(shape, bool))


@pytest.mark.parametrize(
    ("shape", "dtype", "error", "cause"),
    [
        (-1, "uint8", ValueError, "negative"),
        (4, object, TypeError, "cannot be stored"),
        ((1 << 20, 1 << 20), "uint8", MemoryError, "max_tensor_bytes"),
    ],
)
def test_a_bad_host_array_is_refused(shape, dtype, error, cause):
    with pytest.raises(error, match=cause):
        gcb.host_array(shape, dtype, device="vulkan")


@pytest.fixture
def pinned(staged, monkeypatch):
    """A host array that takes several copies, on a device that has no other way to the host."""
    if not staged._backend._context.staging_is_ordinary:
        pytest.skip("this driver has no memory that is both cached and coherent")
    monkeypatch.setattr(vulkan_backend, "_PINNED_CHUNK_BYTES", 300_000)
    staged._backend._staging = None
    with staged:
        yield gcb.host_array(1 << 18, "uint32")


def test_the_device_copies_any_range_of_a_host_array_by_itself(pinned):
    data = pinned.view(np.uint8)
    data[:] = expected = noise(len(data))
    tensor = gcb.zeros(len(data), "uint8")
    tensor[5:-2].copy_from(data[3:-4])
    tensor[6:-2].numpy(out=data[1:-7])
    expected[1:-7] = expected[4:-4].copy()
    assert np.array_equal(data, expected)


def test_a_host_array_may_be_written_while_work_is_queued(pinned):
    source, results = gcb.zeros(pinned.shape, "uint32"), []
    for value in range(3):
        pinned[:] = value
        source.copy_from(pinned)
        pinned[:] = 99
        results.append(incremented(source, spins=3))
    assert [set(np.unique(r.numpy(out=pinned))) for r in results[::-1]] == [{3}, {2}, {1}]


def test_a_host_array_serves_other_devices_too(pinned):
    pinned[:] = values = noise(pinned.shape, dtype=np.uint32)
    for device in gcb.device("reference"), gcb.device("vulkan", limits="minimum"):
        tensor = gcb.asarray(pinned, device=device)
        pinned[:] = 0
        assert np.array_equal(tensor.numpy(out=pinned), values)


@pytest.mark.parametrize("countdown", [1, 2])
def test_an_interrupted_upload_leaves_no_copy_to_read_the_array_later(pinned, countdown):
    backend, tensor = gcb.device()._backend, gcb.zeros(1 << 16, "uint32")
    queue, waits = backend._queue, itertools.count(1)

    class Interrupted(Waits):
        def synchronize(self):
            if next(waits) == countdown:
                raise KeyboardInterrupt
            queue.synchronize()

    backend._queue = Interrupted(queue, None)
    with pytest.raises(KeyboardInterrupt):
        tensor.copy_from(pinned[: 1 << 16])
    backend._queue = queue
    pinned[:] = 7
    assert not tensor.numpy(out=pinned[-1 << 16 :]).any()


@pytest.mark.skipif(sys.platform != "linux", reason="uses /proc and madvise")
def test_a_host_array_outlives_a_fork_and_its_device_and_is_freed():
    code = """
        import contextlib, ctypes, gc, os, sys, warnings
        from faults.injection import faults_of_the_default_device
        from gcbackend.runtime.vulkan.pinned import pinned_under
        warnings.simplefilter("ignore", DeprecationWarning)
        backend = gcb.device()._backend
        backend._host_writes = backend._host_reads = False

        def mebibytes_after(rounds):
            for _ in range(rounds):
                array = gcb.host_array(4 << 20, "uint8")
                gcb.asarray(array).numpy(out=array)
            return int(open("/proc/self/status").read().split("VmRSS:")[1].split()[0]) >> 10

        before = mebibytes_after(4)
        print(mebibytes_after(24) - before < 48)

        kept = gcb.host_array((2, 1 << 20), "uint8")[1]
        kept[:] = 5
        if pinned := pinned_under(kept):
            # As some drivers do, with MADV_DONTFORK.
            pages = pinned.pages()
            ctypes.CDLL(None).madvise(ctypes.c_void_p(pages.ctypes.data), len(pages), 10)
            del pinned, pages
        sys.stdout.flush()
        if os.fork() == 0:
            kept += 1
            print(np.unique(kept))
            del kept
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), np.unique(kept))

        for countdown in range(1, 20):
            if not backend.lost:
                faults_of_the_default_device().arm(countdown, "loss")
                with contextlib.suppress(gcb.DeviceError):
                    gcb.asarray(kept).numpy()
        print(backend.lost)
        del backend
        gcb.device()
        gc.collect()
        kept += 3
        print(np.unique(gcb.asarray(kept).numpy()))
    """
    assert run_python(code, "vulkan").splitlines() == ["True", "[6]", "7 [5]", "True", "[8]"]

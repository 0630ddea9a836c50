"""Vulkan's two ways to and from the host: through staging, and straight into shared memory."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.plans import incremented

import gcbackend as gcb
from gcbackend.runtime.device import Device, Rank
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

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
from support.plans import incremented
from support.processes import run_python

import gcbackend as gcb

NO_DRIVERS = dict.fromkeys(
    ("VK_DRIVER_FILES", "VK_ICD_FILENAMES", "__EGL_VENDOR_LIBRARY_FILENAMES"), "/absent.json"
)


def test_every_listed_spec_opens_that_adapter():
    listed = gcb.devices()
    assert listed[-1].kind == "reference"
    for adapter in listed:
        device = gcb.device(adapter.spec)
        assert (device.kind, device.name) == (adapter.kind, adapter.name)
        assert device.limits == adapter.limits


def test_spellings_of_one_adapter_give_one_object(any_spec):
    device = gcb.device(any_spec)
    assert gcb.device(device.spec) is device
    assert gcb.device(f"{device.kind}:{device.name[1:].swapcase()}") is device
    assert gcb.device(any_spec, limits={}) is device
    assert gcb.device(any_spec, limits={"max_bindings": 1 << 40}) is device


def test_the_same_limits_give_one_object(any_spec):
    lowered = gcb.device(any_spec, limits={"max_group_count": 2})
    assert lowered is gcb.device(any_spec, limits={"max_group_count": np.int64(2)})
    assert lowered is not gcb.device(any_spec)
    assert asdict(lowered.limits) == asdict(gcb.device(any_spec).limits) | {"max_group_count": 2}


def test_minimum_is_the_floor(any_spec):
    limits = gcb.device(any_spec, limits="minimum").limits
    assert (limits.max_invocations, limits.max_shared_bytes, limits.max_bindings) == (128, 16384, 4)
    assert (limits.max_binding_bytes, limits.offset_alignment) == (128 << 20, 256)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"spec": "cuda"}, ValueError, "'vulkan'.*'reference'.*'cuda'"),
        ({"spec": 0}, TypeError, "string"),
        ({"spec": "vulkan:99"}, gcb.DeviceError, "there is vulkan:0"),
        ({"spec": "vulkan:no such card"}, gcb.DeviceError, "no such card"),
        ({"limits": "tiny"}, ValueError, "'minimum'"),
        ({"limits": {"max_speed": 1}}, ValueError, "max_binding_bytes"),
        ({"limits": {"max_bindings": 3}}, ValueError, "at least 4"),
        ({"limits": {"max_group_count": 2.5}}, TypeError, "integer"),
    ],
)
def test_bad_requests(arguments, error, message):
    with pytest.raises(error, match=message):
        gcb.device(**arguments)


def test_with_nests(gpu_spec):
    outer, inner = gcb.device(gpu_spec), gcb.device("reference")
    before = gcb.device()
    with outer:
        with pytest.raises(KeyError), inner, inner:
            assert gcb.zeros(1).device is gcb.device() is inner
            raise KeyError
        assert gcb.zeros(1).device is outer
    assert gcb.device() is before


def test_with_is_per_thread(gpu_spec):
    together = threading.Barrier(4)

    def default_inside(device):
        with device:
            together.wait(30)
            return gcb.empty(1).device

    chosen = [gcb.device(gpu_spec), gcb.device("reference")] * 2
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(default_inside, chosen)) == chosen


def test_with_is_per_task(gpu_spec):
    async def default_inside(device):
        with device:
            await asyncio.sleep(0)
            return gcb.device()

    async def both():
        return await asyncio.gather(*map(default_inside, chosen))

    chosen = [gcb.device(gpu_spec), gcb.device("reference")]
    assert asyncio.run(both()) == chosen


def test_the_variable_chooses_the_default(any_spec, monkeypatch):
    monkeypatch.setenv("GCBACKEND_DEVICE", any_spec)
    assert gcb.device() is gcb.device(any_spec)


def test_stats_count_transfers_and_live_tensors(any_spec):
    device = gcb.device(any_spec, limits={"max_group_count": 1001})
    before = device.stats()
    tensor = gcb.asarray(np.ones(1001, np.uint8), device=device)
    tensor.numpy(), tensor.numpy()
    after = device.stats()
    assert after.uploaded_bytes - before.uploaded_bytes == 1001
    assert after.downloaded_bytes - before.downloaded_bytes == 2002
    assert (before.live_bytes, after.live_bytes) == (0, 1001)
    del tensor
    assert device.stats().live_bytes == 0


def test_stats_count_dispatches_and_real_compiles(gpu_spec, tmp_path):
    code = """
        incremented(incremented(gcb.zeros(8, "uint32"))).numpy()
        stats = gcb.device().stats()
        print(stats.dispatches, stats.compiles, stats.submits > 0)
    """
    assert run_python(code, gpu_spec, GCBACKEND_CACHE_DIR=str(tmp_path)) == "2 1 True"
    assert run_python(code, gpu_spec, GCBACKEND_CACHE_DIR=str(tmp_path)) == "2 0 True"


def test_devices_work_side_by_side():
    tensors = [gcb.asarray([1, 2], "uint32", device=each.spec) for each in gcb.devices()[:-1]]
    for _ in range(3):
        tensors = [incremented(tensor) for tensor in tensors]
    assert tensors
    assert all(tensor.numpy().tolist() == [4, 5] for tensor in tensors)


def test_importing_opens_nothing():
    code = """
        import sys
        print([name for name in sys.modules if name.endswith(("_native", "gles.api"))])
    """
    assert run_python(code) == "[]"


def test_with_no_driver_the_reference_is_used_with_one_warning():
    code = """
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            kinds = {gcb.zeros(1).device.kind for _ in range(3)}
        print(kinds, len(gcb.devices()), len(caught), caught[0].message)
    """
    output = run_python(code, **NO_DRIVERS)
    assert output.startswith("{'reference'} 1 1 ")
    assert "gcbackend install-swiftshader" in output


def test_with_no_driver_a_named_device_raises(gpu_spec):
    code = """
        try:
            gcb.device()
        except gcb.DeviceError as error:
            print(error)
    """
    assert "install" in run_python(code, gpu_spec, **NO_DRIVERS)

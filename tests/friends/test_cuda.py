"""PyTorch, CuPy and JAX on a real card. `runtime/test_cuda_driver.py` needs none."""

import gc

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal

import gcbackend as gcb

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")

# Long enough for a copy that does not wait to overtake it.
DELAY_CYCLES = 50_000_000


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "bfloat16", "float32", "complex128"])
def test_pytorch_in_and_out(device, dtype):
    whole = torch.arange(2 * 30 * 41, device="cuda").reshape(2, 30, 41).to(getattr(torch, dtype))
    views = whole[1, 3:], whole[:, 1:, ::2].mT, whole[0, 0, 5], whole[:0], whole[0, 0].expand(3, 41)
    for source in whole, *views:
        x = gcb.asarray(source)
        assert (x.shape, x.dtype) == (source.shape, dtype)
        assert torch.equal(torch.from_dlpack(x), source.cpu())
        assert torch.equal(torch.from_dlpack(x, device="cuda"), source)


def test_vulkan_keeps_off_the_host(gpu):
    if gpu.kind != "vulkan" or "NVIDIA" not in gpu.name:
        pytest.skip("CUDA has another device")
    source, before = torch.rand(5000, 5000, device="cuda"), gpu.stats()
    doubled = gcb.jit(lambda x: x + x)(source.T)
    assert torch.equal(torch.from_dlpack(doubled.T, device="cuda"), source + source)
    after = gpu.stats()
    assert after.uploaded_bytes == before.uploaded_bytes
    assert after.downloaded_bytes == before.downloaded_bytes


def test_values_that_the_card_compresses_are_the_same_to_both(gpu):
    count = 1 << 24
    for value in 0, 1, 2:
        exported = torch.from_dlpack(gcb.full(count, value, "float32"), device="cuda")
        assert (exported == value).all()
        # The import then lands in memory that a shader filled.
        exported = exported + 5
        assert (gcb.asarray(exported) == value + 5).all()


def test_the_producers_stream_is_waited_for(gpu):
    with torch.cuda.stream(torch.cuda.Stream()):
        source = torch.zeros(1000, device="cuda")
        for count in range(1, 4):
            torch.cuda._sleep(DELAY_CYCLES)
            assert (gcb.asarray(source.add_(1)).numpy() == count).all()


def test_memory_is_not_reused_under_the_consumers_kernels(gpu):
    ones, result = gcb.ones(1000), torch.zeros(1000, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for count in range(1, 4):
            lent = torch.from_dlpack(ones, device="cuda")
            torch.cuda._sleep(DELAY_CYCLES)
            result += lent
            del lent
            gcb.zeros(1000).numpy()
            assert (result == count).all()


def test_an_export_outlives_its_device(gpu_spec):
    device = gcb.device(gpu_spec, limits={"max_bindings": 5})
    result = torch.from_dlpack(gcb.arange(1 << 23, device=device), device="cuda")
    del device
    gc.collect()
    assert torch.equal(result, torch.arange(1 << 23, device="cuda", dtype=torch.int32))


def test_cupy(gpu):
    cupy = pytest.importorskip("cupy")
    values = np.arange(600, dtype=np.float32).reshape(20, 30)
    with cupy.cuda.Stream(non_blocking=True):
        x = gcb.from_dlpack(cupy.asarray(values)[::-1, 20:3:-2])
    assert_array_equal(x.numpy(), values[::-1, 20:3:-2], strict=True)
    back = cupy.from_dlpack(x.__dlpack__(dl_device=(2, 0)))
    assert_array_equal(back.get(), x.numpy(), strict=True)


@pytest.mark.parametrize("dtype", [np.int32, bfloat16, "float8_e5m2"])
def test_jax(gpu, dtype):
    jax = pytest.importorskip("jax")
    values = np.arange(600).reshape(20, 30).astype(dtype)
    assert_array_equal(gcb.asarray(jax.device_put(values).T).numpy(), values.T, strict=True)

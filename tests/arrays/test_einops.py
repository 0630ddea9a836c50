"""einops's array API functions on tensors. The oracle is einops on arrays."""

import einops
import numpy as np
import pytest
from einops import array_api
from numpy.testing import assert_array_equal

import gcbackend as gcb

BATCH = np.arange(2 * 4 * 6 * 3, dtype=np.float32).reshape(2, 4, 6, 3)
CALLS = [
    "rearrange(x, 'n h w c -> n c h w')",
    "rearrange(x, 'n (h p) (w q) c -> n (h w) (p q c)', p=2, q=3)",
    "rearrange([x, x], 'k n h w c -> (n h) (k w) c')",
    "repeat(x, 'n h w c -> n (h 2) (3 w) c')",
    "reduce(x, 'n (h 2) (w 2) c -> n h w c', 'max')",
    "reduce(x, 'n h w c -> n () () c', 'mean')",
    "reduce(x, '... c -> c', 'sum')",
    "pack([x, x[..., 0]], 'n h w *')[0]",
]


@pytest.mark.parametrize("call", CALLS)
def test_a_pattern_runs_on_the_device(gpu, call):
    def pattern(x):
        return eval(call, vars(array_api) | {"x": x})

    before = gpu.stats().downloaded_bytes
    results = pattern(gcb.asarray(BATCH)), gcb.jit(pattern)(BATCH)
    assert gpu.stats().downloaded_bytes == before
    for result in results:
        assert_array_equal(result.numpy(), eval(call, vars(einops) | {"x": BATCH}), strict=True)

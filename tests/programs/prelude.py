"""What a random program may use. This text heads the script that a failure prints."""

import numpy as np

import gcbackend as gcb


def noise(seed, shape, dtype, below=None):
    """Floats from -32 to 32; integers over their whole range, or from -below to below - 1."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if below:
        return np.array(rng.integers(-below, below, shape, dtype))
    if dtype.kind in "fb":
        values = rng.random(shape, np.float32) * 64 - 32
        return np.array(values > 0 if dtype.kind == "b" else values, dtype)
    count = int(np.prod(shape))
    words = rng.bit_generator.random_raw(count * dtype.itemsize // 8 + 1)
    return words.view(dtype)[:count].reshape(shape)


class Slope(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1, 2)
    compute_type = "int"
    params = {"gain": 1}  # noqa: RUF012
    body = "return gain * at(0, 2) - at(-1, -1) - at(1, 0);"

    def reference(self, at, gain):
        return gain * at(0, 2) - at(-1, -1) - at(1, 0)


class Gain(gcb.SimpleKernel):
    compute_type = "int"
    params = {"gain": 1}  # noqa: RUF012
    body = "return gain * at(0, 0) - 9;"

    def reference(self, at, gain):
        return gain * at(0, 0) - 9

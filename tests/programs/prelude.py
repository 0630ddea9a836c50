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


ADD_LANES = gcb.Shader("""#version 310 es
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Source { uvec4 source[]; };
layout(binding = 2) buffer Dest { uvec4 dest[]; };
uniform Parameters { uint top_bits; };
void main() {
    uint i = gl_WorkGroupID.y * 128u + gl_GlobalInvocationID.x;
    if (i >= uint(dest.length())) return;
    uvec4 a = source[i], b = dest[i];
    dest[i] = ((a & ~top_bits) + (b & ~top_bits)) ^ ((a ^ b) & top_bits);
}""")


def add_by_shader(x, dest):
    """`dest += x`, for at most 4 KiB of integers."""
    if x.device.kind == "reference":
        dest += x
        return
    dense = np.empty(x.shape, x.dtype).strides
    source, total = (each if each.strides == dense else each.copy() for each in (x, dest))
    top_bits = {1: 0x80808080, 2: 0x80008000, 4: 0x80000000}[x.dtype.itemsize]
    ADD_LANES(source, total, groups=(2, 2), top_bits=top_bits)
    if total is not dest:
        dest.copy_from(total)


class Mix(gcb.SimpleKernel):
    inputs = ("a", "b", "mask")
    compute_type = "int"
    params = {"gain": 1}  # noqa: RUF012
    body = "return gain * a(0, 0) - b(0, 0) + mask(0, 0);"

    def reference(self, a, b, mask, gain):
        return gain * a(0, 0) - b(0, 0) + mask(0, 0)


class Drift(Mix):
    border_size = gcb.BorderSize(1, 2)
    body = "return gain * a(0, 2) - b(-1, -1) + mask(1, -2);"

    def reference(self, a, b, mask, gain):
        return gain * a(0, 2) - b(-1, -1) + mask(1, -2)


class Tint(gcb.SimpleKernel):
    """From the first and the last of `count` channels, any number of others."""

    compute_type = "int"

    def __init__(self, count, channels):
        self.last, self.channels = count - 1, channels
        self.body = f"return channel * at(0, 0, 0) + at(0, 0, {self.last});"

    def reference(self, at):
        first, last = at(0, 0, 0), at(0, 0, self.last)
        return np.arange(self.channels) * first + last

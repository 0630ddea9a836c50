"""Sampling with NumPy."""

import math

import numpy as np

from gcbackend.core.numbers import Array, cast_values, quantize_values
from gcbackend.core.quantization import Quantization
from gcbackend.schedules.sample.formula import Taps
from gcbackend.schedules.sample.sampler import Arithmetic, Sampler

# Bounds the host memory in use.
_TAPS_AT_ONCE = 1 << 20


def sample(sampler: Sampler, images: Array, results: Array) -> None:
    """Both arrays have an `Image`'s shape."""
    planes, height, width, channels = results.shape
    step = max(1, _TAPS_AT_ONCE // (math.prod(sampler.formula.taps) * planes * channels))
    for start in range(0, height * width, step):
        rows, columns = np.divmod(np.arange(start, min(start + step, height * width)), width)
        down, across = sampler.formula.taps_of(rows, columns)
        # The axes are plane, pixel, tap down, tap across and channel.
        taps = sampler.border.read(images, down.positions[:, :, None], across.positions[:, None])
        values = _combine(sampler, taps, down, across)
        if sampler.border.name == "undefined":
            defined = down.inside(images.shape[1]) & across.inside(images.shape[2])
            rows, columns, values = rows[defined], columns[defined], values[:, defined]
        results[:, rows, columns] = values


def _combine(sampler: Sampler, taps: Array, down: Taps, across: Taps) -> Array:
    arithmetic, dtype, scales = sampler.arithmetic, sampler.dtype, sampler.scales
    total = np.reshape(down.total * across.total, (-1, 1)) >> sampler.dropped_bits
    if arithmetic in (Arithmetic.NARROW_MEAN, Arithmetic.WIDE_MEAN):
        rows = (taps * across.weights[:, None, :, None]).sum(3) >> sampler.dropped_bits
        # Raised above zero, the sums need all 64 bits.
        lowest = np.iinfo(dtype).min
        sums = (rows * down.weights[:, :, None]).sum(2) - lowest * total + total // 2
        return np.asarray((sums.view(np.uint64) // total.astype(np.uint64)).view(np.int64) + lowest)
    if scales:
        taps = taps.astype(np.int64) - scales.zero_point
    weights = down.weights[:, :, None, None] * across.weights[:, None, :, None]
    if arithmetic is Arithmetic.LARGEST:
        values = np.where(weights, taps, taps[:, :, :1, :1]).max((2, 3))
    else:
        values = np.where(weights, taps.astype(np.float64) * weights, 0).sum((2, 3)) / total
    if not scales:
        return cast_values(values, dtype)
    real = values.astype(np.float32) * np.float32(scales.scale)
    return quantize_values(real, Quantization(scales.output_scale, scales.output_zero_point), dtype)

"""Sampling with NumPy."""

from collections.abc import Sequence

import numpy as np

from gcbackend.core.numbers import Array, cast_values, quantize_values
from gcbackend.core.quantization import Quantization
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample.sampler import Taps
from gcbackend.schedules.sample.sampling import Arithmetic, Sampling

# Bounds the host memory in use.
_TAPS_AT_ONCE = 1 << 20


def sample_arrays(
    sampling: Sampling, x: Array, result: Array, inputs: Sequence[Array], constant: Array
) -> None:
    """`inputs` are the sampler's own. `constant` broadcasts against x."""
    images, results = x.reshape(sampling.source.shape), result.reshape(sampling.result.shape)
    one_pixel = sampling.source.resized(x.shape, 1, 1)
    colours = np.broadcast_to(constant, one_pixel).reshape(len(images), images.shape[-1])
    if sampling.sampler.pictures is None:
        _sample_planes(sampling, images, results, inputs, colours)
        return
    planar = sampling.source.planar_channels
    for index, item in enumerate(inputs[0]):
        made = results[index * planar :][:planar]
        picture = sampling.sampler.picture_of(item, index % len(x))
        if picture is None:
            made[...] = sampling.blank
        else:
            planes = slice(picture * planar, (picture + 1) * planar)
            _sample_planes(sampling, images[planes], made, [item], colours[planes])


def _sample_planes(
    sampling: Sampling, images: Array, results: Array, inputs: Sequence[Array], colours: Array
) -> None:
    (planes, height, width, channels), border = results.shape, sampling.border
    count = max(1, _TAPS_AT_ONCE // (sampling.taps * planes * channels))
    for start in range(0, height * width, count):
        rows, columns = np.divmod(
            np.arange(start, min(start + count, height * width), dtype=np.int64), width
        )
        down, across = sampling.sampler.taps_of(rows, columns, *inputs)
        # The axes are plane, pixel, tap down, tap across and channel.
        taps = border.read(images, down.positions[:, :, None], across.positions[:, None], colours)
        values = _combine(sampling, taps, down, across)
        if border is Border.UNDEFINED:
            defined = down.inside(images.shape[1]) & across.inside(images.shape[2])
            rows, columns, values = rows[defined], columns[defined], values[:, defined]
        results[:, rows, columns] = values


def _combine(sampling: Sampling, taps: Array, down: Taps, across: Taps) -> Array:
    arithmetic, dtype, scales = sampling.arithmetic, sampling.dtype, sampling.rescaling
    total = np.reshape(down.total * across.total, (-1, 1)) >> sampling.dropped_bits
    if arithmetic in (Arithmetic.NARROW_MEAN, Arithmetic.WIDE_MEAN):
        rows = (taps * across.weights[:, None, :, None]).sum(3) >> sampling.dropped_bits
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

"""What the manual promises, in NumPy and SciPy. Images are (planes, height, width, channels)."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special
from support.sampling import SCIPY_MODES

PAD_MODES = {
    "replicate": "edge",
    "constant": "constant",
    "reflect": "symmetric",
    "reflect101": "reflect",
    "wrap": "wrap",
}


class Bounds(NamedTuple):
    low: np.ndarray
    high: np.ndarray


def within(exact, error, dtype):
    low, high = exact - error, exact + error
    if np.dtype(dtype).kind != "f":
        low, high = np.ceil(low), np.floor(high)
    return Bounds(cast(low, dtype), cast(high, dtype))


def cast(x, dtype):
    if np.dtype(dtype).kind == "f":
        return x.astype(dtype)
    bounds = np.iinfo(dtype)
    wide = np.rint(x.astype(float)) if x.dtype.kind == "f" else x.astype(np.int64, copy=False)
    return wide.clip(bounds.min, bounds.max).astype(dtype)


def arithmetic(name, x, y, saturate=True):
    function = {"absdiff": lambda a, b: abs(a - b)}.get(name) or getattr(np, name)
    y = np.asarray(y, x.dtype)
    if not saturate:
        return function(x, y)
    # A product that float64 rounds is far beyond every integer dtype.
    wide = np.float32 if x.dtype.kind == "f" else np.float64
    return cast(function(x.astype(wide), y.astype(wide)), x.dtype)


def _scales(quantization, ndim):
    shape = [-1 if axis == quantization.axis else 1 for axis in range(ndim)]
    scale, zero_point = np.float32(quantization.scale), np.float32(quantization.zero_point)
    return scale.reshape(shape), zero_point.reshape(shape)


def dequantize(x, quantization):
    scale, zero_point = _scales(quantization, x.ndim)
    return scale * (x.astype(np.float32) - zero_point)


def quantize(x, quantization, dtype):
    scale, zero_point = _scales(quantization, x.ndim)
    return cast(np.rint(x.astype(np.float32) / scale) + zero_point, dtype)


def pad(x, widths, border, constant):
    """`constant` may have a value for each position along the last axis."""
    padded = np.pad(x, widths, PAD_MODES[border])
    if border != "constant":
        return padded
    return np.where(np.pad(np.ones(x.shape, bool), widths), padded, constant.astype(x.dtype))


def bordered(x, size, border, constant):
    """The image with the margins that a window of this size reads."""
    if border == "undefined":
        return x
    return pad(x, [(0, 0), *((n // 2, (n - 1) // 2) for n in size), (0, 0)], border, constant)


def shifts(x, axis, size, stride=1):
    """For each place in a window along an axis, what all the windows hold there."""
    count = x.shape[axis] - size + 1
    return [x[(slice(None),) * axis + (slice(n, n + count, stride),)] for n in range(size)]


def cells(x, size):
    found = [x]
    for axis, side in enumerate(size, 1):
        found = [cell for each in found for cell in shifts(each, axis, side)]
    return found


def extremum(pick, x, size, stride=(1, 1, 1)):
    for axis, side in enumerate(size, 1):
        x = reduce(pick, shifts(x, axis, side, stride[axis - 1]))
    return x


def median(x, size):
    return np.sort(np.stack(cells(x, size), -1))[..., np.prod(size) // 2]


def _widened(x):
    return x.astype(np.float64 if x.dtype.kind == "f" else np.int64)


def _dot(weights, arrays):
    terms = zip(weights, arrays, strict=True)
    return reduce(np.add, (x if weight == 1 else weight * x for weight, x in terms))


def separable_sums(x, weights, stride=(1, 1, 1)):
    x = _widened(x)
    for axis, line in enumerate(weights, 1):
        x = _dot(line, shifts(x, axis, len(line), stride[axis - 1]))
    return x


def dense_sums(x, weights):
    return _dot(np.ravel(weights), cells(_widened(x), np.shape(weights)))


def quotient(sums, scale, dtype, float_error):
    """Integers round half up, exactly."""
    if np.dtype(dtype).kind == "f":
        return within(sums / scale, float_error, dtype)
    return cast((2 * sums + scale) // (2 * scale), dtype)


def magnitude(x):
    return max(float(x.max()), -float(x.min()))


def mean_error(x, pixels):
    share = 6e-4 if x.dtype == np.float16 else 1e-6 if pixels <= 25 else 4e-5
    return share * magnitude(x)


def _interpolation_error(x):
    if x.dtype.kind == "f":
        return (5e-4 if x.dtype == np.float16 else 1e-6) * magnitude(x)
    return 0.57 if x.itemsize < 4 else 0.51 + 2e-6 * magnitude(x)


def resize(x, size, interpolation):
    result = x if interpolation == "nearest" else x.astype(float)
    for axis, new in enumerate(size, 1):
        old, twice = x.shape[axis], 2 * np.arange(new) + 1
        if interpolation == "nearest":
            result = result.take(twice * old // (2 * new), axis)
            continue
        first, share = np.divmod(twice * old / (2 * new) - 0.5, 1)
        a, b = (result.take(first.astype(int) + n, axis, mode="clip") for n in (0, 1))
        result = a + (b - a) * share.reshape(-1, *[1] * (3 - axis))
    if interpolation == "nearest":
        return result
    return within(result, _interpolation_error(x), x.dtype)


def area(x, size):
    """For a size that enlarges neither axis."""
    sums, pixels = _widened(x), 1
    for axis, new in enumerate(size, 1):
        old, sums = x.shape[axis], np.moveaxis(sums, axis, -1)
        # In units of 1 / new, what lies before each edge of an output pixel.
        whole, part = np.divmod(np.arange(new + 1) * old, new)
        ends = np.concatenate([sums, sums[..., :1] * 0], -1)
        before = (ends.cumsum(-1) - ends)[..., whole] * new + ends[..., whole] * part
        sums, pixels = np.moveaxis(np.diff(before), -1, axis), pixels * (old // new + 2)
    return quotient(sums, x.shape[1] * x.shape[2], x.dtype, mean_error(x, pixels))


def warp(x, inverse, size, interpolation, border, constant):
    rows, columns = np.indices(size)
    across, down, *divisor = (a * columns + b * rows + c for a, b, c in inverse)
    places = np.array([down, across]) / (divisor[0] if divisor else 1)
    drift = 4e-5 if divisor else max(*size, *x.shape) / 2**32
    return read_at(x, places, interpolation, border, constant, drift)


def read_at(x, places, interpolation, border, constant, drift=0):
    """`places` has the rows and then the columns, which may be out by `drift`."""
    options = {"order": int(interpolation == "linear"), "mode": SCIPY_MODES[border]}
    if interpolation == "nearest":
        places = np.rint(places)
    result = np.empty((len(x), *places.shape[1:], x.shape[3]))
    colour = np.broadcast_to(constant.astype(x.dtype), x.shape[3])
    for plane, channel in np.ndindex(len(x), x.shape[3]):
        image = x[plane, ..., channel].astype(float)
        result[plane, ..., channel] = ndimage.map_coordinates(
            image, places, cval=float(colour[channel]), **options
        )
    if interpolation == "nearest":
        return result.astype(x.dtype)
    read = np.append(x, colour)
    return within(result, _interpolation_error(read) + drift * 4 * magnitude(read), x.dtype)


def integral(x, dtype):
    def sums(x, dtype):
        return x.cumsum(1, dtype).cumsum(2, dtype)

    if x.dtype.kind != "f":
        return sums(x, dtype)
    share = 2e-6 if max(x.shape) < 70_000 else 3e-5
    return within(sums(x, float), share * sums(abs(x), float), dtype)


def softmax(x, axis):
    exact = special.softmax(x.astype(float), axis)
    relative, absolute = (1e-3, 6e-8) if x.dtype == np.float16 else (1e-5, 1e-37)
    return within(exact, relative * exact + absolute, x.dtype)

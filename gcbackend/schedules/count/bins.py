"""NumPy's bins as thresholds that a shader can compare exactly: bins.glsl.

A key is an unsigned integer that sorts as the element does. NaNs lie beyond the infinities.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType

# The highest key that is counted, the last bin that any key is in (or -1), and the straight line
# from a value to about its bin.
_SUMMARY = np.dtype(
    {
        "names": ["highest", "last", "origin", "scale"],
        "formats": ["u8", "i4", "f4", "f4"],
        "offsets": [0, 8, 16, 20],
        "itemsize": 32,
    }
)


class Binning(NamedTuple):
    """An element is in the last bin whose threshold is at most its key."""

    thresholds: Array
    summary: Array

    @staticmethod
    def of(dtype: DType, edges: Array, low: Any, high: Any) -> "Binning":
        """For NumPy's edges of the range from `low` to `high`, by the comparisons that it makes."""
        with np.errstate(all="ignore"):
            starts, found = _first_keys(
                dtype, len(edges) - 1, lambda x: (x.astype(edges.dtype) >= edges[:-1]) & (x >= low)
            )
            (stop,), has_stop = _first_keys(dtype, 1, lambda x: x > high)
            # A float's range is finite, so only an integer's can reach past its last key.
            found &= (starts < stop) | ~has_stop
            highest, last = max(int(stop) - int(has_stop[0]), 0), np.count_nonzero(found) - 1
            # Rounding up a little puts a value that lies on an edge in its bin at the first guess.
            scale = (len(edges) - 1) / (np.float64(edges[-1]) - edges[0]) * (1 + 2**-22)
            summary = np.zeros(1, _SUMMARY)
            summary[0] = highest, last, edges[0], scale
        return Binning(starts.astype(_threshold_dtype(dtype)), summary.view(np.uint32))

    @staticmethod
    def infos(dtype: DType, bins: int) -> tuple[TensorInfo, TensorInfo]:
        summary = TensorInfo(_SUMMARY.itemsize // 4, np.uint32)
        return TensorInfo(bins, _threshold_dtype(dtype)), summary

    def bins_of(self, x: Array) -> Array:
        """In NumPy: each element's bin, or -1."""
        ((highest, last, *_),), keys = self.summary.view(_SUMMARY).tolist(), _keys_of(x)
        bins = np.searchsorted(self.thresholds[: last + 1], keys, side="right") - 1
        return np.where(keys <= highest, bins, -1)


def _threshold_dtype(dtype: DType) -> DType:
    return np.dtype(f"u{max(dtype.itemsize, 4)}")


def _keys_of(x: Array) -> Array:
    bits, sign = x.view(f"u{x.itemsize}"), _sign_bit(x.dtype)
    return np.where(bits & sign, ~bits, bits ^ sign) if x.dtype.kind == "f" else bits ^ sign


def _values_of(keys: Array, dtype: DType) -> Array:
    sign = _sign_bit(dtype)
    bits = np.where(keys & sign, keys ^ sign, ~keys) if dtype.kind == "f" else keys ^ sign
    return np.asarray(bits).view(dtype)


def _sign_bit(dtype: DType) -> Array:
    return np.array((dtype.kind in "if") << (8 * dtype.itemsize - 1), f"u{dtype.itemsize}")


def _first_keys(dtype: DType, count: int, holds: Callable[[Array], Array]) -> tuple[Array, Array]:
    """For some conditions that each hold from a value on: that value's key, and if there is one."""
    ends = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    low, high = (np.full(count, key) for key in _keys_of(np.array(ends, dtype)))
    for _ in range(8 * dtype.itemsize):
        middle = low + (high - low) // 2
        is_past = holds(_values_of(middle, dtype))
        low, high = np.where(is_past, low, middle + (low < high)), np.where(is_past, middle, high)
    return high, holds(_values_of(high, dtype))

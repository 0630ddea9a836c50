"""Data and exact oracles for the tests of geometry and sums."""

import numpy as np
from scipy import ndimage

INTEGERS = ["uint8", "int8", "uint16", "int16", "uint32", "int32"]
DTYPES = [*INTEGERS, "float16", "float32"]
SCIPY_MODES = {
    "replicate": "nearest",
    "constant": "grid-constant",
    "reflect": "reflect",
    "reflect101": "mirror",
    "wrap": "grid-wrap",
}


def noise(shape, dtype="uint8"):
    """Integers over their whole range, or floats between -1 and 1."""
    rng, dtype = np.random.default_rng(7), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.uniform(-1, 1, shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def largest_error(actual, expected):
    actual = np.asarray(actual)
    assert actual.shape == expected.shape
    return np.abs(actual.astype(np.float64) - expected).max()


def tolerance(dtype):
    """The documented largest error of an interpolation or a float mean of `noise`."""
    by_name = {"float32": 1e-6, "float16": 5e-4, "uint32": 2**32 * 1e-6, "int32": 2**31 * 1e-6}
    return by_name.get(dtype, 0.57)


def interpolated(image, y, x, border="replicate", constant=0):
    """An HW or HWC image at these positions, linearly and in float64."""
    if image.ndim == 3:
        planes = np.moveaxis(image, -1, 0)
        return np.stack([interpolated(plane, y, x, border, constant) for plane in planes], -1)
    return ndimage.map_coordinates(
        image.astype(np.float64),
        np.broadcast_arrays(y, x),
        order=1,
        mode=SCIPY_MODES[border],
        cval=constant,
    )

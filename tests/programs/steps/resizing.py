"""Cubic, Lanczos and antialiased resizing."""

import numpy as np
from PIL import Image as Picture
from programs import oracles
from programs.drawing import PARTIAL, RAGGED, step
from programs.images import Image

STRATEGIES = {
    "resample, across": ("resample/across", "True", RAGGED),
    "resample, down": ("resample/down", "True", RAGGED),
    "resample, sweep": ("resample/sweep", "True", PARTIAL),
}

_FILTERS = {"linear": Picture.BILINEAR, "cubic": Picture.BICUBIC, "lanczos": Picture.LANCZOS}


def _size(p, image):
    """Either axis may come first, or be left alone."""
    ratios = p.choice((2, 2), (1, 3.3), (5, 1.1), (0.7, 0.6), (2.4, 1), (1, 0.8))
    return tuple(max(int(n / ratio), 1) for n, ratio in zip(image.size, ratios, strict=True))


@step(4)
def resize_antialiased(p):
    # Only large images of bytes are swept.
    is_large = p.chance(0.5)
    image = Image(p, ["uint8"], [270_000], [1, 3]) if is_large else Image(p, ["uint8", "float32"])
    name, size = p.choice(*_FILTERS), _size(p, image)

    def oracle(x):
        result = np.empty((len(x), *size, x.shape[3]), x.dtype)
        for plane, channel in np.ndindex(len(x), x.shape[3]):
            picture = Picture.fromarray(np.ascontiguousarray(x[plane, ..., channel]))
            result[plane, ..., channel] = picture.resize(size[::-1], _FILTERS[name])
        if x.dtype.kind == "f":
            return oracles.within(result.astype(float), 1e-6 * oracles.magnitude(x), x.dtype)
        return result

    image.call("resize", f"{size}, interpolation='{name}', antialias=True", oracle, size)


@step(1)
def resize_cubic(p):
    image = Image(p, sizes=(200, 6000))
    size = _size(p, image)

    def oracle(x):
        result = x.astype(float)
        for axis, new in enumerate(size, 1):
            first, t = np.divmod((np.arange(new) + 0.5) * x.shape[axis] / new - 0.5, 1)
            t = t.reshape(-1, *[1] * (3 - axis))
            a, b, c, d = (
                result.take(first.astype(int) + n, axis, mode="clip") for n in range(-1, 3)
            )
            # Hermite's form, with slopes of 3/4 of the difference between the neighbours.
            slopes = 0.75 * t * (1 - t) * ((c - a) * (1 - t) - (d - b) * t)
            result = b + (c - b) * t * t * (3 - 2 * t) + slopes
        share = 1e-3 if x.dtype == np.float16 else 1e-6
        error = share * oracles.magnitude(x) + 0.5 * (x.dtype.kind != "f")
        return oracles.within(result, error, x.dtype)

    image.call("resize", f"{size}, interpolation='cubic'", oracle, size, exact=False)

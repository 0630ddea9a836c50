"""The built-in stencils."""

import itertools
import math
from functools import reduce

import numpy as np
from programs import oracles
from programs.drawing import ANY, any_quantization, step
from programs.images import Image, Volume
from programs.oracles import Bounds


def _weighted(image, name, arguments, window, sums, scale, gain=1, **options):
    """`gain` is the sum of the weights' magnitudes, over `scale`. A float scale rounds sums."""
    terms, quantization = sum(window), image.x.quantization
    is_rounded = isinstance(scale, float) and image.dtype.kind != "f" and not quantization
    if name == "correlate":
        terms = math.prod(window)

    def oracle(x):
        dtype = options.get("dtype", x.dtype)
        x = oracles.dequantize(x, quantization) if quantization else x
        error = (terms + 2) * 2**-23 * gain * oracles.magnitude(x)
        if is_rounded:
            return oracles.within(sums(x.astype(float)) / scale, error + 0.5, dtype)
        if not quantization:
            return oracles.quotient(sums(x), scale, dtype, error)
        reals = oracles.quotient(sums(x), scale, "float32", 2 * error)
        return Bounds(*(oracles.quantize(each, quantization, dtype) for each in reals))

    if quantization or is_rounded:
        options["exact"] = False
    image.filter(name, arguments, window, oracle, **options)


def filtered_image(p, kind=Image):
    if p.chance(0.15):
        return kind(p, ["int8", "uint8"], quantization=any_quantization(p))
    return kind(p)


def _blur(p, image, window):
    name = p.choice("box", "gaussian")
    lines = [[math.comb(n - 1, i) if name == "gaussian" else 1 for i in range(n)] for n in window]
    scale = math.prod(map(sum, lines))
    _weighted(image, name, window, window, lambda x: oracles.separable_sums(x, lines), scale)


@step(4)
def blur(p):
    window = p.choice((3, 3), (3, 3), (5, 5), (1, 7), (9, 3), (17, 5), (2, 4))
    _blur(p, filtered_image(p), window)


@step(2.5)
def gaussian_with_a_sigma(p):
    planar = (3, 3), (5, 5), (1, 7), (7, 1), (13, 13), (25, 9)
    window, sigma = p.choice(*planar, (3, 3, 3), (7, 7, 7), (5, 1, 1)), p.choice(0.8, 2, 4)
    lines = [np.exp(-0.5 * ((np.arange(n) - n // 2) / sigma) ** 2) for n in window]
    image, scale = filtered_image(p, Volume if window[2:] else Image), math.prod(map(sum, lines))
    arguments = f"{window}, {sigma=}"
    _weighted(
        image, "gaussian", arguments, window, lambda x: oracles.separable_sums(x, lines), scale
    )


@step(2.5)
def correlate(p):
    window, scale = p.choice((3, 3), (3, 3), (1, 5), (5, 5)), p.choice(1, 16, 18, 17.3)
    weights = [[p.form.randint(-4, 7) for _ in range(window[1])] for _ in range(window[0])]
    arguments, gain = f"{weights}, scale={scale}", np.abs(weights).sum() / scale
    _weighted(
        filtered_image(p),
        "correlate",
        arguments,
        window,
        lambda x: oracles.dense_sums(x, weights),
        scale,
        gain,
    )


@step(1.5)
def sobel(p):
    image, size, which = Image(p), p.choice(3, 3, 5), p.choice(0, 1)
    lines = {3: [[1, 2, 1], [-1, 0, 1]], 5: [[1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]]}[size]
    lines, gain = lines[:: -1 if which else 1], math.prod(np.abs(lines).sum(1))
    dtype = (
        "float32" if image.dtype.kind == "f" else "int32" if image.dtype.itemsize > 1 else "int16"
    )

    def sums(x):
        return oracles.separable_sums(x, lines)

    _weighted(image, "sobel", size, (size, size), sums, 1, gain, dtype=dtype, pick=f"[{which}]")


def _morphology(p, image, window):
    name, pick = p.choice(("dilate", np.maximum), ("erode", np.minimum))
    image.filter(name, window, window, lambda x: oracles.extremum(pick, x, window), exact=True)


@step(3)
def morphology(p):
    _morphology(p, filtered_image(p), p.choice((3, 3), (3, 3), (5, 5), (7, 1), (11, 11)))


@step(1.5)
def separable_filter_of_a_volume(p):
    window = p.choice((3, 3, 3), (3, 3, 3), (4, 1, 1), (2, 17, 2), (1, 3, 3))
    p.choice(_blur, _morphology)(p, filtered_image(p, Volume), window)


@step(0.7)
def footprint_in_a_volume(p):
    name, pick = p.choice(("dilate", np.maximum), ("erode", np.minimum))
    window = p.choice((3, 3, 3), (2, 1, 2), (5, 4, 3))
    mask = (np.arange(math.prod(window)) % 3 != 1).reshape(window).astype(int)

    def oracle(x):
        return reduce(pick, itertools.compress(oracles.cells(x, window), mask.flat))

    filtered_image(p, Volume).filter(name, f"footprint={mask.tolist()}", window, oracle, exact=True)


@step(1)
def filter_of_a_large_image(p):
    """Blocks grow tall from 2**20 elements, and are skewed from 16 MiB."""
    dtype, size = p.choice(("uint8", 1_100_000), ("int32", 4_300_000))
    _morphology(p, Image(p, [dtype], [size], [1], odd=dtype == "int32"), (3, 3))


@step(0.7)
def filter_of_many_channels(p):
    _morphology(p, Image(p, sizes=[60], channels=[70]), (3, 3))


@step(1.5)
def median(p):
    window = p.choice((3, 3), (3, 3), (1, 5), (5, 11))
    image = Image(p, sizes=(200, 1500))
    image.filter("median", window, window, lambda x: oracles.median(x, window), exact=True)


@step(0.7)
def non_maxima_suppression(p):
    def oracle(x):
        *before, centre = (cells := oracles.cells(x, (3, 3)))[:5]
        kept = [centre >= cell for cell in before] + [centre > cell for cell in cells[5:]]
        return np.where(np.all(kept, 0), centre, x.dtype.type(0))

    Image(p).filter("non_maxima_suppression", "", (3, 3), oracle, exact=True)


STRATEGIES = {"stencil, several slices": ("ops/morphology", "SLICES_BEFORE", ANY)}

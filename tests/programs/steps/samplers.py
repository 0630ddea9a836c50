"""Resizing, warping and pooling."""

import math

import numpy as np
from programs import oracles
from programs.drawing import BORDERS, step
from programs.images import Image


def _output_size(p):
    """Results are tiled from 65,536 pixels."""
    height, width = p.choice((9, 20), (40, 64), (60, 128) if p.small else (260, 256))
    return height + p.detail.randrange(8), p.length(width) | p.chance(0.3)


@step(5)
def resize(p):
    image, size, interpolation = Image(p), _output_size(p), p.choice("nearest", "linear")
    exact = interpolation == "nearest"
    arguments = f"{size}, interpolation='{interpolation}', border='replicate'"
    image.call(
        "resize", arguments, lambda x: oracles.resize(x, size, interpolation), size, exact=exact
    )


@step(2)
def resize_by_area(p):
    image, ratio = Image(p, sizes=(200, 6000, 30_000, 270_000)), p.choice(2, 2, 3, 1.5, 2.7, 40)
    size = tuple(max(int(n / ratio), 1) for n in image.size)
    image.call("resize", f"{size}, interpolation='area'", lambda x: oracles.area(x, size), size)


@step(3)
def warp(p):
    image, size, border = Image(p, channels=(1, 1, 3)), _output_size(p), p.choice(*BORDERS)
    name, interpolation = p.choice(
        ("affine", "nearest"), ("affine", "linear"), ("perspective", "linear")
    )

    def draw(rng):
        # In sixteenths, and off them by a 64th, so that no position is halfway between two pixels.
        a, b, c, d = (rng.randint(*ends) / 16 for ends in [(9, 20), (-8, 8), (-8, 8), (9, 20)])
        rows = [[a, b, -3 + 1 / 64], [c, d, 2 + 1 / 64], [2**-12, 2**-11, 1]]
        return rows[:2] if name == "affine" else rows

    def oracle(x, matrix, constant):
        return oracles.warp(x, matrix.astype(float), size, interpolation, border, constant)

    matrix, constant = values = p.value(draw, "float32"), image.constant()
    options = f"interpolation='{interpolation}', inverse=True, border='{border}'"
    arguments = f"{matrix}, {size}, {options}, constant={constant}"
    exact = interpolation == "nearest"
    image.call(f"warp_{name}", arguments, oracle, size, values=values, exact=exact)


@step(1)
def pyr_down(p):
    image = Image(p, sizes=(200, 6000, 6000, 270_000), channels=(1, 1, 3))
    border, constant = p.choice(*BORDERS), image.constant()

    def oracle(x, constant):
        x = oracles.bordered(x, (5, 5), border, constant)
        sums = oracles.separable_sums(x, [[1, 4, 6, 4, 1]] * 2, (2, 2))
        return oracles.quotient(sums, 256, x.dtype, oracles.mean_error(x, 25))

    arguments, size = f"border='{border}', constant={constant}", [(n + 1) // 2 for n in image.size]
    image.call("pyr_down", arguments, oracle, size, values=[constant])


@step(3)
def pool(p):
    image = Image(p, sizes=(200, 6000, 6000, 70_000))
    side, stride = p.choice((2, 2), (3, 2), (3, 1), (2, 1), (7, 3), (33, 16))
    window, stride = tuple(min(side, n) for n in image.size), (stride, stride)
    size = [(n - side) // stride[0] + 1 for n, side in zip(image.size, window, strict=True)]

    def mean(x):
        sums, pixels = (
            oracles.separable_sums(x, [[1] * n for n in window], stride),
            math.prod(window),
        )
        return oracles.quotient(sums, pixels, x.dtype, oracles.mean_error(x, pixels))

    def largest(x):
        return oracles.extremum(np.maximum, x, window, stride)

    name, oracle, exact = p.choice(
        ("avg_pool", mean, image.dtype.kind != "f"), ("max_pool", largest, True)
    )
    image.call(name, f"{window}, stride={stride}", oracle, size, exact=exact)

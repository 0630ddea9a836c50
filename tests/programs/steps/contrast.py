"""Equalisation, Otsu's threshold and the bilateral filter."""

import itertools
from fractions import Fraction

import cv2
import numpy as np
from programs import oracles
from programs.drawing import ANY, PARTIAL, any_input, step
from programs.images import Image

STRATEGIES = {
    "equalize": ("ops/equalize", "not BLENDS", ANY),
    "clahe": ("ops/equalize", "BLENDS and IN_BLOCKS", PARTIAL),
    "otsu, one slice": ("count/otsu", "STAGE == 0", ANY),
    "otsu, many slices": ("count/otsu", "STAGE == 3", ANY),
    "bilateral, blocks": ("ops/bilateral", "IN_BLOCKS", PARTIAL),
    "bilateral, direct": ("ops/bilateral", "not IN_BLOCKS", ANY),
}


def _each_plane(function):
    def oracle(x):
        planes = np.moveaxis(x, 3, 1)
        results = [[function(np.ascontiguousarray(plane)) for plane in each] for each in planes]
        return np.moveaxis(np.array(results), 1, 3)

    return oracle


@step(1)
def equalize(p):
    Image(p, ["uint8"]).call("equalize", "", _each_plane(cv2.equalizeHist))


@step(2)
def clahe(p):
    limit, tiles = p.detail.choice([0, 1.7, 40]), p.choice((8, 8), (2, 3), (1, 4))
    oracle = _each_plane(cv2.createCLAHE(limit, tiles[::-1]).apply)
    Image(p, ["uint8"]).call("clahe", f"{limit}, {tiles}", oracle)


@step(1)
def otsu(p):
    def oracle(x):
        # OpenCV's floats may settle a tie either way.
        values, counts = np.unique(x, return_counts=True)
        sizes, sums = counts.cumsum().tolist(), (counts * values).cumsum().tolist()
        variances = [
            Fraction((sums[-1] * n - total * x.size) ** 2, n * (x.size - n))
            for n, total in zip(sizes[:-1], sums[:-1], strict=True)
        ]
        return np.array(values[variances.index(max(variances))] if variances else 0, x.dtype)

    x = any_input(p, ["uint8", "uint16"])
    p.call(f"gcb.otsu({x})", oracle, [x], (), x.dtype)


@step(2)
def bilateral(p):
    image = Image(p, ["uint8", "uint8", "int16", "float32"], (200, 3000), (1, 1, 2, 3, 3, 4))
    size, sigma = p.choice(3, 3, 7, 33), {"u": 60, "i": 20_000, "f": 20}[image.dtype.kind]
    if image.layout == "CHW":
        return equalize(p)
    if image.channels > (4,):
        return clahe(p)

    def oracle(x):
        cells, radius = oracles.cells(x.astype(float), (size, size)), size // 2
        sums = weights = 0
        places = itertools.product(range(-radius, radius + 1), repeat=2)
        for place, cell in zip(places, cells, strict=True):
            apart, distance = (
                abs(cell - cells[size**2 // 2]).sum(3, keepdims=True),
                np.hypot(*place),
            )
            weight = np.exp(-((apart / sigma) ** 2 + (distance / 2) ** 2) / 2) * (
                distance <= radius
            )
            sums, weights = sums + weight * cell, weights + weight
        error = 1e-5 * oracles.magnitude(x) + 0.5 * (x.dtype.kind != "f")
        return oracles.within(sums / weights, error, x.dtype)

    arguments = f"{size}, {sigma}, 2"
    return image.filter("bilateral", arguments, (size, size), oracle, exact=False)

"""Medians of volumes, and under wide windows."""

import math

import numpy as np
from programs import oracles
from programs.drawing import BORDERS, NUMBERS, PARTIAL, border_value, step
from programs.images import Image

STRATEGIES = {
    "median, network": ("median/network", "True", PARTIAL),
    "median, histograms": ("median/histogram", "True", PARTIAL),
}


@step(1)
def wide_median(p):
    window, image = p.choice((3, 19), (13, 11)), Image(p, sizes=(200, 1500))
    image.filter("median", window, window, lambda x: oracles.median(x, window), exact=True)


@step(1)
def median_of_a_volume(p):
    window = p.choice((2, 2, 2), (3, 1, 1), (2, 1, 3), (4, 3, 3))
    layout = p.choice("DHW", "DHW", "DHWC", "NDHWC", "NCDHW")
    lengths = {"N": 2, "C": 3, "D": p.length(5), "H": p.length(6), "W": p.length(16)}
    x = p.input(tuple(lengths[letter] for letter in layout), NUMBERS)
    border = p.choice(*BORDERS)
    constant = border_value(p, x, x.shape[-1:] if layout.endswith("C") else ())
    sides = [dict(zip("DHW", window, strict=True)).get(letter, 1) for letter in layout]

    def oracle(x, constant):
        padded = oracles.pad(x, [(n // 2, (n - 1) // 2) for n in sides], border, constant)
        cells = np.lib.stride_tricks.sliding_window_view(padded, sides).reshape(*x.shape, -1)
        return np.sort(cells)[..., math.prod(window) // 2]

    text = f"gcb.median({x}, {window}, border='{border}', constant={constant}, layout='{layout}')"
    p.call(text, oracle, [x, constant], x.shape, x.dtype, exact=True)

"""The sort schedule."""

import numpy as np
from programs.drawing import ANY, MOVABLE, PARTIAL, any_input, step, with_lengths

STRATEGIES = {
    "sort, comparing": ("sort/short", "COMPARES", PARTIAL),
    "sort, splitting": ("sort/short", "not COMPARES", PARTIAL),
    "sort, radix": ("sort/scatter", "True", PARTIAL),
    "sort, selection": ("sort/select", "True", ANY),
}


def lines(p):
    """An input and an axis."""
    p.styles += ["head", "block"] * 4
    if p.chance(0.5):
        x = any_input(p, MOVABLE)
        return x, p.choice(x.ndim - 1, p.form.randrange(x.ndim))
    shape = p.choice((p.length(200), 9), (20, p.length(200)), (2, p.length(9000)))
    return p.input(shape, MOVABLE), 1


def order_of(x, axis, descending):
    ranks = np.searchsorted(np.unique(x), x)
    return np.argsort(-ranks if descending else ranks, axis, kind="stable").astype(np.int32)


@step(4)
def sort(p):
    (x, axis), descending, name = lines(p), p.chance(0.5), p.choice("sort", "argsort")

    def oracle(x):
        order = order_of(x, axis, descending)
        return np.take_along_axis(x, order, axis) if name == "sort" else order

    text = f"gcb.{name}({x}, axis={axis}, descending={descending})"
    p.call(text, oracle, [x], x.shape, x.dtype if name == "sort" else "int32")


@step(2)
def top_k(p):
    (x, axis), largest, which = lines(p), p.chance(0.5), p.choice(0, 1)
    length = x.shape[axis]
    k = min(p.choice(1, 5, 50, 1 + length // 9, 1 + length // 2, length), length)

    def oracle(x):
        order = order_of(x, axis, largest).take(range(k), axis)
        return order if which else np.take_along_axis(x, order, axis)

    text = f"gcb.top_k({x}, {k}, axis={axis}, largest={largest})[{which}]"
    p.call(
        text, oracle, [x], with_lengths(x.shape, axis, k), "int32" if which else x.dtype, out=False
    )

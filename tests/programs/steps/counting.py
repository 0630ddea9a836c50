"""Histograms, and indexing with arrays and masks."""

import numpy as np
from programs import prelude
from programs.drawing import (
    ANY,
    MOVABLE,
    NUMBERS,
    PARTIAL,
    any_input,
    any_shape,
    broadcastable,
    step,
    with_lengths,
)

STRATEGIES = {
    "histogram, by value": ("count/histogram", "COUNTING == 0", ANY),
    "histogram, by bin": ("count/histogram", "COUNTING == 1", ANY),
    "histogram, cached": ("count/histogram", "COUNTING == 2", ANY),
    "scatter, within words": ("copy/scatter", "GRAIN < 4", PARTIAL),
    "scatter, whole words": ("copy/scatter", "GRAIN >= 4", PARTIAL),
    "scatter, claims": ("copy/claims", "DROPS", ANY),
}


@step(2)
def histogram(p):
    x = any_input(p, (*NUMBERS, "uint8"))
    axis = p.choice(None, None, p.form.randrange(x.ndim))
    lines = 1 if axis is None else np.prod(x.shape) // x.shape[axis]
    bins = (
        p.choice(1, 7, 256, 9000, 9000, 9000)
        if lines < 9 and x.dtype != "float16"
        else p.choice(3, 16)
    )
    least, most = (
        (-32, 32) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    )
    ends = least + (most - least) * p.detail.random() / 4, p.detail.choice([most, most * 0.9])

    def oracle(x):
        if axis is None:
            return np.histogram(x, bins, ends)[0]
        # One search of NumPy's edges is far quicker than a histogram for each line.
        edges = np.histogram_bin_edges(x, bins, ends)
        places = np.searchsorted(edges, x, "right") - 1 - (x == edges[-1])
        return np.stack([(places == n).sum(axis) for n in range(bins)], axis)

    bins = bins if axis is None else min(bins, 256)
    shape = (bins,) if axis is None else with_lengths(x.shape, axis, bins)
    p.call(f"gcb.histogram({x}, {bins}, {ends}, axis={axis})", oracle, [x], shape, "int64")


def _key(p, shape):
    """A key that repeats no position, its array, the slices before it, and the shape read."""
    axis = p.form.randrange(len(shape))
    if p.chance(0.5):
        rank = p.form.randint(1, len(shape) - axis)
        index = p.constant(shape[axis : axis + rank], "bool")
        count = np.count_nonzero(eval(p.captured[index.text], vars(prelude)))
        # Neither a trace nor a probe, which is planned without being run, can wait for a count.
        is_on_device = p.chance(0.8) and not (p.jit or p.probe)
    else:
        rank, count = 1, (shape[axis] + 1) // 2
        order = p.constant((shape[axis],), "int32")
        index = order._replace(text=f"np.argsort({order})[:{count}] - {p.choice(0, shape[axis])}")
        is_on_device = p.chance(0.5)
    text = ":, " * axis + (f"gcb.asarray({index})" if is_on_device else index.text)
    return text, index, (slice(None),) * axis, (*shape[:axis], int(count), *shape[axis + rank :])


@step(1.5)
def read_by_array(p):
    x = any_input(p, MOVABLE, exact=False)
    key, index, before, shape = _key(p, x.shape)
    if 0 in shape:
        return histogram(p)
    return p.call(
        f"{x}[{key}]", lambda x, at: x[*before, at], [x, index], shape, x.dtype, out=False
    )


def _assigned(before):
    def oracle(x, index, value):
        x[*before, index] = value
        return x

    return oracle


@step(2)
def assign_by_array(p):
    dest = p.dest(any_shape(p), p.choice(*MOVABLE), None, is_view=p.chance(0.85))
    key, index, before, shape = _key(p, dest.shape)
    shape = () if 0 in shape else p.choice(shape, shape, broadcastable(p, shape), ())
    value = p.input(shape, [dest.dtype], exact=False)
    p.write(f"{dest}[{key}] = {value}", _assigned(before), [dest, index, value], dest)


@step(0.5)
def fill_by_mask(p):
    dest = p.dest(any_shape(p), p.choice(*MOVABLE), None, is_view=True)
    rank = p.form.randint(1, dest.ndim)
    mask = p.input(dest.shape[:rank], ["bool"])
    value = p.input(p.choice((), dest.shape[rank:]), [dest.dtype], exact=False)
    p.write(f"{dest}[{mask}] = {value}", _assigned(()), [dest, mask, value], dest)

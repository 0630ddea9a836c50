"""The reduce schedule."""

import numpy as np
from programs import oracles
from programs.drawing import ANY, FLOATS, MOVABLE, NUMBERS, PARTIAL, any_input, step, with_lengths
from programs.images import Image

STRATEGIES = {
    "scan, along": ("ops/scan", "ALONG", PARTIAL),
    "scan, across": ("ops/scan", "not ALONG", PARTIAL),
    "scan, scattered": ("ops/scan", "SCATTERED", PARTIAL),
    "integral, in bands": ("ops/integral", "True", PARTIAL),
    "softmax, along": ("ops/softmax", "ALONG", PARTIAL),
    "softmax, across": ("ops/softmax", "not ALONG", PARTIAL),
    "softmax, segmented": ("ops/softmax", "SEGMENTED", PARTIAL),
    "reduction, packed": ("reduce/reduce", "PACKED and not TO_STATES", PARTIAL),
    "reduction, relayed": ("reduce/reduce", "RELAYED and not TO_STATES", PARTIAL),
    "reduction, one by one": ("reduce/reduce", "not (PACKED or RELAYED or TO_STATES)", PARTIAL),
    "reduction, sliced": ("reduce/reduce", "FROM_STATES", ANY),
    "reduction, fused": ("reduce/reduce", "SOURCES > 1", ANY),
    "cumulative sum, packed": ("reduce/scan", "PACKED and not TO_STATES", PARTIAL),
    "cumulative sum, relayed": ("reduce/scan", "RELAYED and not TO_STATES", PARTIAL),
    "cumulative sum, sliced": ("reduce/scan", "CARRY_BINDING", ANY),
}
WHEN_CRAMPED = {
    "scan, segmented": ("ops/scan", "SEGMENTED", ANY),
    "cumulative sum, chained": ("reduce/scan", "CHAINED", ANY),
}


@step(3)
def integral(p):
    p.styles += ["head"] * 8
    image = Image(p, sizes=(200, 6000, 200_000, 200_000), channels=(1, 1, 3, 4))
    dtype = {"u": "uint32", "i": "int32", "f": "float32"}[image.dtype.kind]
    image.call("integral", "", lambda x: oracles.integral(x, dtype), dtype=dtype)


@step(3)
def softmax(p):
    p.styles += ["head"] * 8
    if p.chance(0.5):
        x = any_input(p, FLOATS)
        axis = p.choice(x.ndim - 1, p.form.randrange(x.ndim))
    else:
        shape, axis = p.choice(((2, p.length(52_000)), 1), ((p.length(300), 40), 0))
        x = p.input(shape, FLOATS)
    p.call(
        f"gcb.softmax({x}, {axis})",
        lambda x: oracles.softmax(x, axis),
        [x],
        x.shape,
        x.dtype,
        exact=False,
    )


@step(4)
def reduction(p):
    x = _summed_input(p)
    if x.dtype in NUMBERS and p.chance(0.6):
        # Under jit, the reduction loads both.
        p.most_statements += 1
        y = p.input(x.shape, [x.dtype])
        call = f"gcb.absdiff({x}, {y})"
        p.results(call, lambda *xy: [_distance(*xy)], [x, y], [x.shape], x.dtype)
        x = x._replace(text=p.pool[-1].name, variable=p.pool[-1])
        x.variable.is_read = True
    name = p.choice("sum", "sum", "mean", "max", "min", "argmax", "argmin", "all", "count_nonzero")
    axes = tuple(axis for axis in range(x.ndim) if p.chance(0.5))
    axis = p.form.randrange(x.ndim) if name.startswith("arg") else axes
    _call_like_numpy(p, name, x, axis=axis, keepdims=p.chance(0.3) or len(axes) == x.ndim)


@step(2)
def cumulative_sum(p):
    p.styles += ["head"] * 8
    x = _summed_input(p)
    axis = p.form.randrange(x.ndim)
    _call_like_numpy(p, "cumulative_sum", x, axis=axis, include_initial=p.chance(0.3))


def _summed_input(p):
    """Now and then one line that is long enough to be sliced."""
    return p.input((p.length(120_000),), MOVABLE) if p.chance(0.25) else any_input(p, MOVABLE)


def _distance(x, y):
    return oracles.arithmetic("absdiff", x, y)


def _running_sums(x, axis, include_initial, dtype=None):
    sums = x.cumsum(axis, dtype)
    initial = np.zeros(with_lengths(x.shape, axis, int(include_initial)), sums.dtype)
    return np.concatenate([initial, sums], axis)


def _call_like_numpy(p, name, x, **options):
    function = _running_sums if name == "cumulative_sum" else getattr(np, name)
    sample = np.asarray(function(np.zeros(x.shape, x.dtype), **options))
    dtype = np.dtype("int32" if name.startswith("arg") else sample.dtype)
    dtype = np.dtype("float32") if dtype == np.float64 else dtype
    is_rounded = dtype.kind == "f" and name not in ("min", "max")

    def oracle(x):
        if not is_rounded:
            return np.asarray(function(x, **options), dtype)
        x = x.astype(float)
        return oracles.within(function(x, **options), 1e-5 * function(abs(x), **options), dtype)

    arguments = "".join(f", {key}={value}" for key, value in options.items())
    p.call(f"gcb.{name}({x}{arguments})", oracle, [x], sample.shape, dtype, exact=not is_rounded)

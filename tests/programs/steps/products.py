"""The matmul schedule."""

import numpy as np
from programs import oracles
from programs.drawing import ANY, FLOATS, PARTIAL, broadcastable, step
from support import convolutions

_TILES, _ALL = ("matmul/blocks", "matmul/cooperative"), "matmul/"
STRATEGIES = {
    "product, direct": ("matmul/direct", "True", PARTIAL),
    "product, tiles": (_TILES, "not WINDOWED and SOURCE_VECTORS and WEIGHT_VECTORS", PARTIAL),
    "product, windows": (_TILES, "WINDOWED", PARTIAL),
    "product, read across": (_TILES, "SOURCE_ACROSS or WEIGHTS_ACROSS", ANY),
    "product, cells of columns": (_TILES, "CELL_COLUMNS > 1", ANY),
    "product, in teams": (_TILES, "TEAMS > 1", ANY),
    "product, stored in runs": (_ALL, "RUN > 1", PARTIAL),
    "product, shared words": (_ALL, "RUN * RESULT_BYTES < 4", PARTIAL),
}
WHEN_CRAMPED = {"product, accumulated": (_ALL, "ACCUMULATES", ANY)}


def _bounded(sums):
    def oracle(*arrays):
        exact, scale = (sums(*(change(x) for x in arrays)) for change in (np.asarray, abs))
        return oracles.within(np.asarray(exact), 1e-5 * scale, arrays[0].dtype)

    return oracle


def _swappable(p, shape, dtype, order):
    """An input that may lie in memory with its axes in this order."""
    if p.chance(0.4):
        return p.input(shape, [dtype])
    x = p.input(tuple(shape[axis] for axis in order), [dtype])
    return x._replace(text=f"{x}.transpose({np.argsort(order).tolist()})", shape=shape)


def _call(p, text, sums, inputs, shape):
    """Under jit, a residual and an activation become the epilogue."""
    oracle, dtype = _bounded(sums), inputs[0].dtype
    if p.chance(0.7):
        p.call(text, oracle, inputs, shape, dtype, exact=False)
        return
    residual = p.input(broadcastable(p, shape), [dtype])

    def fused(*arrays):
        ends = (np.maximum(end + arrays[-1], 0) for end in oracle(*arrays[:-1]))
        return oracles.Bounds(*map(np.asarray, ends))

    # A layout of the residual's own might not agree with the result's.
    text = f"gcb.relu({text} + {residual}.reshape(-1).reshape({residual.shape}))"
    p.call(text, fused, [*inputs, residual], shape, dtype, exact=False)


@step(4)
def matmul(p):
    p.styles += ["aligned"] * 5
    batch = p.choice((), (), (), (3,), (2, 3), (2, 2, 3), (40,))
    rows, columns, depth = (p.length(p.choice(1, 3, 8, 20, 48, 64, 130)) for _ in range(3))
    if p.chance(0.1):
        rows, columns, depth = p.choice(1, 3), p.choice(1, 4), p.length(9000)
    dtype = p.choice(*FLOATS)
    left = (depth,) if p.chance(0.1) else (*broadcastable(p, batch), rows, depth)
    right = (depth,) if p.chance(0.1) else (*broadcastable(p, batch), depth, columns)
    a, axes = p.input(left, [dtype]), [*range(len(right))]
    b = _swappable(p, right, dtype, axes[:-2] + axes[:-3:-1])
    shape = np.broadcast_shapes(left[:-2], right[:-2]) + left[-2:-1] + right[1:][-1:]
    _call(p, f"gcb.matmul({a}, {b})", lambda a, b: a.astype(float) @ b, [a, b], shape)


@step(5)
def convolution(p):
    p.styles += ["aligned"] * 5
    name, layout = p.choice("conv2d", "conv2d", "conv_transpose2d"), p.choice("NCHW", "NHWC")
    window = p.choice((1, 1), (1, 1), (3, 3), (3, 3), (2, 2), (1, 5))
    groups, taken, made = p.choice(1, 1, 1, 2, 3), p.choice(2, 3, 8, 32), p.choice(1, 5, 8, 24, 40)
    options = {
        "stride": p.choice((1, 1), (1, 1), (2, 2), (3, 2)),
        "padding": p.choice(((0, 0), (0, 0)), ((1, 1), (1, 1)), ((0, 4), (2, 1))),
        "dilation": p.choice((1, 1), (1, 1), (2, 1)),
        "groups": groups,
    }
    size = 6 + p.detail.randrange(9), p.length(p.choice(7, 16, 48))
    shape, order = (groups * made, taken, *window), (0, 2, 3, 1)
    if name == "conv_transpose2d":
        shape, order = (groups * taken, made, *window), (1, 2, 3, 0)
        options["output_padding"] = options["stride"][0] - 1, 0
    inward, outward = ([a.index(n) for n in b] for a, b in [(layout, "NCHW"), ("NCHW", layout)])
    planar = p.choice(1, 1, 2), groups * taken, *size
    x = p.input(tuple(planar[axis] for axis in outward), FLOATS)
    inputs = [x, _swappable(p, shape, x.dtype, order)]
    inputs += [p.input((groups * made,), [x.dtype])] * p.chance(0.7)

    def sums(x, *others):
        function = getattr(convolutions, name)
        return function(x.transpose(inward), *others, **options).transpose(outward)

    lengths = []
    for axis, length in enumerate(size):
        span = (window[axis] - 1) * options["dilation"][axis] + 1
        stride, pads = options["stride"][axis], sum(options["padding"][axis])
        if name == "conv2d":
            lengths.append((length + pads - span) // stride + 1)
        else:
            lengths.append((length - 1) * stride + span - pads + options["output_padding"][axis])
    result = planar[0], groups * made, *lengths
    keywords = ", ".join(f"{key}={value}" for key, value in options.items())
    text = f"gcb.{name}({', '.join(map(str, inputs))}, {keywords}, {layout=})"
    _call(p, text, sums, inputs, tuple(result[axis] for axis in outward))

"""What the steps of random programs share: dtypes, and ways to draw shapes and inputs."""

import math

import numpy as np
from programs import oracles

import gcbackend as gcb

INTEGERS = ("uint8", "uint8", "int8", "uint16", "int16", "uint32", "int32")
FLOATS = ("float16", "float32", "float32")
NUMBERS = INTEGERS + FLOATS
MOVABLE = (*NUMBERS, "int64", "bool")
BORDERS = tuple(oracles.PAD_MODES)

# What a strategy must be seen to write. A ragged destination is a partial one whose rows start on
# a 16-byte vector and end within one.
ANY = ("any",)
PARTIAL = (*ANY, "partial")
RAGGED = (*PARTIAL, "ragged")

STEPS = {}


def step(weight):
    def add(generator):
        STEPS[generator] = weight
        return generator

    return add


def any_shape(p, sizes=(300, 40_000, 40_000, 80_000)):
    """Some short axes, and one or two long ones that make up one of these sizes."""
    short = [p.choice(1, 2, 3, 3, 4, 5, 8, 12, 16, 31) for _ in range(p.choice(0, 0, 1, 1, 2))]
    rest = max(p.size(p.choice(*sizes)) // math.prod(short), 2)
    first = min(p.choice(64, 128, 300, math.isqrt(rest)), rest)
    long = [rest] if short and p.chance(0.4) else [first, rest // first]
    lengths = [*short, *map(p.length, long)]
    p.form.shuffle(lengths)
    return tuple(lengths)


def any_input(p, dtypes, **options):
    return p.input(any_shape(p), dtypes, fits=lambda shape: 0 < len(shape) <= 5, **options)


def moved_input(p):
    if p.chance(0.1):
        return any_input(p, ["int8"], quantization=any_quantization(p), exact=False)
    return any_input(p, MOVABLE, exact=False)


def with_lengths(shape, axis, *lengths):
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def broadcastable(p, shape):
    return tuple(1 if p.chance(0.3) else n for n in shape)[p.choice(0, 0, len(shape) // 2) :]


def integers(shape, least, most):
    """For `Program.value`."""
    count = math.prod(shape)
    return lambda rng: np.reshape([rng.randint(least, most) for _ in range(count)], shape)


def border_value(p, x, channels):
    """A border's value or colour. It may lie in the very tensor that is written."""
    shape = p.choice((), channels)
    if p.chance(0.15) and not x.quantization:
        return p.input(shape, [x.dtype])
    return p.value(integers(shape, 0, 1 if x.dtype == bool else 100), x.dtype)


def any_quantization(p, shape=None):
    """With a shape, it may have a scale for each position along a short axis."""
    axes = [axis for axis, length in enumerate(shape or ()) if length < 48]
    if p.chance(0.5) and axes:
        axis = p.choice(*axes)
        steps = np.arange(shape[axis])
        return gcb.Quantization(0.25 + steps / 16, steps % 5, axis)
    return p.choice(gcb.Quantization(0.3, 3), gcb.Quantization(0.5, 10))

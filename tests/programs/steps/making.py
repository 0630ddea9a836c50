"""Filled tensors and sequences."""

import numpy as np
from programs.drawing import MOVABLE, PARTIAL, any_shape, step

STRATEGIES = {"sequence": ("ops/sequence", "True", PARTIAL)}


@step(0.5)
def full(p):
    shape, dtype = any_shape(p), p.choice(*MOVABLE)
    value = p.input((), [dtype])
    p.call(f"gcb.full({shape}, {value})", lambda x: np.full(shape, x), [value], shape, dtype)


@step(1.5)
def sequence(p):
    p.styles += ["head"] * 4
    count, start = p.length(p.choice(5, 300, 5000)), p.detail.randint(-99, 99)
    if p.chance(0.5):
        dtype = p.choice("int16", "int32", "int64")
        text = f"gcb.arange({start}, {start - 3 * count}, -3, '{dtype}')"
        values = start - 3 * np.arange(count)
    else:
        dtype = p.choice("int8", "float16", "float32")
        text = f"gcb.linspace({start}, 0.7, {count}, dtype='{dtype}')"
        values = np.linspace(start, 0.7, count, dtype=dtype)
    p.call(text, lambda: values.astype(dtype), [], (count,), dtype)

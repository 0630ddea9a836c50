"""Arithmetic, conversions, comparisons and activations."""

import numpy as np
from programs import oracles
from programs.drawing import (
    FLOATS,
    INTEGERS,
    MOVABLE,
    NUMBERS,
    any_input,
    any_quantization,
    broadcastable,
    integers,
    step,
)
from programs.images import Image
from programs.oracles import within
from programs.program import spelled
from scipy import special


@step(4)
def update(p):
    y, (symbol, name) = any_input(p, NUMBERS), p.choice(("+", "add"), ("-", "subtract"))
    dest = p.dest(y.shape, y.dtype, None, is_view=p.chance(0.8))
    if not dest.variable.exact and y.dtype.kind != "f":
        # The oracle has only bounds for it, and those do not survive wrapping.
        return p.write(f"{dest.assignable} = {y}", lambda y: y, [y], dest)
    dest.variable.is_read = True
    if y.ndim > 1 and y.shape[0] <= 5 and p.chance(0.7):
        text, inputs, number = f"for row in {dest}: row {symbol}= 3", [dest], [3]
    else:
        text, inputs, number = f"{dest.assignable} {symbol}= {y}", [dest, y], []
    return p.write(
        text, lambda *x: oracles.arithmetic(name, *x, *number, saturate=False), inputs, dest
    )


@step(2)
def quantize(p):
    if p.chance(0.5):
        x, new, dtype = any_input(p, FLOATS, exact=False), any_quantization(p), "int8"
        text = f"gcb.quantize({x}, {spelled(new)}, '{dtype}')"
        p.call(
            text, lambda x: oracles.quantize(x, new, dtype), [x], x.shape, dtype, quantization=new
        )
    else:
        old = any_quantization(p)
        x = any_input(p, ["int8"], quantization=old, exact=False)
        p.call(
            f"gcb.dequantize({x})", lambda x: oracles.dequantize(x, old), [x], x.shape, "float32"
        )


@step(5)
def arithmetic(p):
    name, x = p.choice("add", "subtract", "multiply", "absdiff"), any_input(p, NUMBERS)
    y = p.input(p.choice(x.shape, broadcastable(p, x.shape)), [x.dtype])
    saturate = x.dtype.kind == "f" or name == "absdiff" or p.chance(0.5)
    text = f"gcb.{name}({x}, {y}{'' if saturate else ', saturate=False'})"
    finite = (name, x.dtype) != ("multiply", "float16")
    p.call(
        text,
        lambda *x: oracles.arithmetic(name, *x, saturate),
        [x, y],
        x.shape,
        x.dtype,
        exact=finite,
    )


@step(4)
def scale(p):
    name, x = p.choice("add", "subtract", "multiply"), any_input(p, NUMBERS, exact=False)
    y = 0.37 if x.dtype.kind == "f" else 3
    p.call(f"gcb.{name}({x}, {y})", lambda x: oracles.arithmetic(name, x, y), [x], x.shape, x.dtype)


@step(4)
def cast(p):
    x, dtype = any_input(p, NUMBERS, exact=False), p.choice(*NUMBERS)
    finite = dtype != "float16" or x.dtype.itemsize == 1
    p.call(
        f"gcb.cast({x}, '{dtype}')",
        lambda x: oracles.cast(x, dtype),
        [x],
        x.shape,
        dtype,
        exact=finite,
    )


@step(2)
def threshold(p):
    x = any_input(p, NUMBERS, exact=False)
    level = p.input((), [x.dtype]) if p.chance(0.3) else p.value(integers((), 0, 30), "float32")
    above, below = (p.value(integers((), *each), x.dtype) for each in [(50, 99), (0, 9)])
    text = f"gcb.threshold({x}, {level}, true_value={above}, false_value={below})"

    def oracle(x, level, above, below):
        return np.where(x > level, above, below).astype(x.dtype)

    p.call(text, oracle, [x, level, above, below], x.shape, x.dtype)


@step(2)
def compare(p):
    x, symbol = any_input(p, NUMBERS), p.choice("<", "<=", "==", "!=", ">", ">=")
    if p.chance(0.4):
        y = p.value(integers((), 0, 30), x.dtype)
    else:
        y = p.input(p.choice(x.shape, broadcastable(p, x.shape)), [x.dtype])
    text, oracle = f"{x} {symbol} {y}", eval(f"lambda x, y: x {symbol} y")
    p.call(text, oracle, [x, y], x.shape, "bool", out=False)


@step(2)
def divide(p):
    x = any_input(p, NUMBERS)
    # The quotient of two floats may be too large to compare.
    if x.dtype.kind == "f" or p.chance(0.3):
        text, inputs = f"{x}, 7", [x]
    else:
        y = p.input(p.choice(x.shape, broadcastable(p, x.shape)), [x.dtype])
        text, inputs = f"{x}, {y}", [x, y]
    name = p.choice("divide" if x.dtype.kind == "f" else "floor_divide", "remainder")

    def oracle(x, y=7):
        with np.errstate(all="ignore"):
            return getattr(np, name)(x, np.asarray(y, x.dtype))

    p.call(f"gcb.{name}({text})", oracle, inputs, x.shape, x.dtype)


@step(2)
def select(p):
    x = any_input(p, MOVABLE)
    y = p.input(p.choice(x.shape, broadcastable(p, x.shape)), [x.dtype])
    if p.chance(0.3):
        p.call(f"gcb.maximum({x}, {y})", np.maximum, [x, y], x.shape, x.dtype)
    else:
        mask = p.input(p.choice(x.shape, broadcastable(p, x.shape)), ["bool"])
        p.call(f"gcb.where({mask}, {x}, {y})", np.where, [mask, x, y], x.shape, x.dtype)


@step(1)
def bitwise(p):
    x = any_input(p, INTEGERS)
    y = p.input(p.choice(x.shape, broadcastable(p, x.shape)), p.choice([x.dtype], ["int8"]))
    symbol, oracle = p.choice(("^", np.bitwise_xor), ("&", np.bitwise_and), ("|", np.bitwise_or))
    dtype = np.promote_types(x.dtype, y.dtype)
    p.call(f"{x} {symbol} {y}", oracle, [x, y], x.shape, dtype, out=False)


@step(1)
def sine(p):
    x = any_input(p, FLOATS)

    def oracle(x):
        exact = np.sin(x.astype(float))
        return within(exact, 1e-6 * abs(exact), x.dtype)

    p.call(f"gcb.sin({x})", oracle, [x], x.shape, x.dtype, exact=False)


@step(1)
def lookup(p):
    x, table = any_input(p, ["uint8"]), p.constant((256,), p.choice(*NUMBERS))
    p.call(f"gcb.lookup({x}, {table})", lambda x, table: table[x], [x, table], x.shape, table.dtype)


@step(1.5)
def activation(p):
    x = any_input(p, FLOATS)

    def sigmoid(x):
        exact = special.expit(x.astype(float))
        return within(exact, 1e-6 * exact + 1e-9, x.dtype)

    name, oracle = p.choice(("relu", lambda x: np.maximum(x, 0)), ("sigmoid", sigmoid))
    p.call(f"gcb.{name}({x})", oracle, [x], x.shape, x.dtype, exact=name == "relu")


@step(2)
def normalize(p):
    image, dtype = Image(p, ("uint8", *FLOATS), channels=(3, 4)), p.choice(*FLOATS)
    x, planar = image.x, image.layout == "HWC" and p.chance(0.6)
    mean, std = (p.value(integers(image.channels, 1, 9), "float32") for _ in range(2))
    axes = (2, 0, 1) if planar else range(x.ndim)

    def oracle(x, mean, std):
        exact = ((x.astype(float) - mean) / std).transpose(axes)
        return within(exact, 3e-7 * abs(exact), dtype)

    options = f"dtype='{dtype}', layout='{image.layout}'" + ", to_layout='CHW'" * planar
    text = f"gcb.normalize({x}, {mean}, {std}, {options})"
    p.call(text, oracle, [x, mean, std], [x.shape[axis] for axis in axes], dtype, exact=False)

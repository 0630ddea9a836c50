"""A random program: Python source over a pool of tensors, with an oracle for each statement.

Building one computes no values, so thousands can be searched for those that reach a strategy.
"""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import numpy as np

import gcbackend as gcb

# So many seeds in a row differ only in data, long sides and offsets, and so share most shaders.
FAMILY = 32
VECTOR_BYTES = 16
# A program ends once it holds so much, which keeps the oracle quick.
_FULL_BYTES = 2 << 20


def noise(seed, shape, dtype, below=None):
    """Floats from -32 to 32; integers over their whole range, or from -below to below - 1."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if below:
        return rng.integers(-below, below, shape, dtype)
    if dtype.kind == "f":
        return (rng.random(shape, np.float32) * 64 - 32).astype(dtype)
    count = int(np.prod(shape))
    words = rng.bit_generator.random_raw(count * dtype.itemsize // 8 + 1)
    return words.view(dtype)[:count].reshape(shape)


HEADER = f"""import numpy as np
import gcbackend as gcb
from gcbackend import Quantization

{inspect.getsource(noise)}
"""


@dataclass
class Variable:
    """A tensor of the pool. `contents` is the source of an argument's first values."""

    name: str
    shape: tuple
    dtype: np.dtype
    quantization: gcb.Quantization | None = None
    contents: str | None = None
    # False if the oracle has only bounds for it, or if it may hold infinities.
    exact: bool = True
    is_read: bool = False
    # How it is written in part: see `_kinds_of_part`.
    parts: set = field(default_factory=set)


class Operand(NamedTuple):
    """An expression that means the same for a tensor and for the array that mirrors it."""

    text: str
    shape: tuple
    variable: Variable

    dtype = property(lambda self: self.variable.dtype)
    quantization = property(lambda self: self.variable.quantization)
    ndim = property(lambda self: len(self.shape))

    def __str__(self):
        return self.text


class Statement(NamedTuple):
    """`oracle` takes the inputs' arrays, and gives an array or `Bounds` for each of `targets`."""

    text: str
    oracle: Callable
    inputs: list
    targets: list
    exact_inputs: bool


class Program:
    """Generators draw from `form` whatever selects a shader, and from `detail` the rest."""

    def __init__(self, seed):
        self.seed = seed
        self.form, self.detail = Random(f"form {seed // FAMILY}"), Random(f"detail {seed}")
        self.jit, self.most_statements = self.chance(0.7), self.choice(1, 1, 2, 2, 2, 3, 5)
        self.variables, self.pool, self.statements, self.constants = [], [], [], {}
        # How a part lies in its tensor. A generator may add those that its shaders can write.
        self.part_styles = ["aligned"] * 3 + ["shifted", "strided", "channel", "block", "head"]

    def choice(self, *options):
        return self.form.choice(options)

    def chance(self, probability):
        return self.form.random() < probability

    def side(self, about):
        """A length from about `about` to half as much again. A family shares it modulo 16."""
        if about < 48:
            return about
        rest = self.choice(0, 0, 8, 4, self.form.randrange(16), self.form.randrange(16))
        return (about // 16 + self.detail.randint(0, about // 32)) * 16 + rest

    def constant(self, shape, dtype, below=None):
        """A host array of noise."""
        variable = Variable(f"c{len(self.constants)}", shape, np.dtype(dtype))
        self.constants[variable.name] = self._noise(shape, dtype, below)
        return Operand(variable.name, shape, variable)

    def argument(self, shape, dtype, quantization=None, below=None):
        """A new tensor of noise, which the program is called with."""
        variable = self._variable(shape, dtype, quantization)
        variable.contents = self._noise(shape, dtype, below)
        return variable

    def input(self, shape, dtypes, *, fits=None, exact=True, quantization=None, below=None):
        """Every input is chosen here: a tensor of the pool or a new one, or a view of either.

        It has this shape, or any that `fits`. Only a monotonic function may pass `exact=False`.
        """
        known = [
            each
            for each in self.pool
            if each.dtype in dtypes
            and each.quantization == quantization
            and (each.exact or not exact)
            and (fits(each.shape) if fits else each.shape == shape)
        ]
        reuses, is_view, dtype = self.chance(0.8), self.chance(0.35), self.choice(*dtypes)
        # A view would need its own part of the scales.
        is_view = is_view and (quantization is None or quantization.axis is None)
        if known and reuses and not below:
            variable = known[-1] if self.chance(0.8) else self.choice(*known)
            shape, view = variable.shape, self._flips(variable.shape) * is_view
        else:
            turns = is_view and len(shape) > 1 and self.chance(0.3)
            whole, view = shape[:: -1 if turns else 1], ".T" * turns
            if is_view and self.chance(0.5 if turns else 1):
                whole, key = self._surroundings(whole, np.dtype(dtype))
                view = key + view
            variable = self.argument(whole, dtype, quantization, below)
            self.pool += [variable] * (not below)
        variable.is_read = True
        return Operand(variable.name + view, shape, variable)

    def target(self, shape, dtype, quantization, *, is_part):
        """Every target is chosen here: a tensor of the pool or a new one, or a part of either."""
        like = shape, dtype, quantization
        known = [x for x in self.pool if (x.shape, x.dtype, x.quantization) == like]
        if self.chance(0.25) and known:
            variable = self.choice(*known)
            # It may be written whole, so its launches prove nothing about parts.
            variable.is_read = True
            return Operand(variable.name + self._flips(shape) * is_part, shape, variable)
        whole, key = self._surroundings(shape, dtype) if is_part else (shape, "")
        variable = self.argument(whole, dtype, quantization)
        variable.parts = _kinds_of_part(variable, key)
        return Operand(variable.name + key, shape, variable)

    def call(self, text, oracle, inputs, shape, dtype, *, exact=True, quantization=None):
        """Add a call, whose result goes to a new tensor, to `out=` or to a slice."""
        shape, dtype = tuple(shape), np.dtype(dtype)
        # A chain that ends in a slice is what jit fuses, and writes in place.
        usual = "slice" if self.jit and self.is_ending else "new"
        way = self.choice("new", "out", "slice", *[usual] * 5)
        if way == "new":
            self.results(text, lambda *x: [oracle(*x)], inputs, [shape], dtype, exact, quantization)
            return
        target = self.target(shape, dtype, quantization, is_part=way == "slice")
        text = f"{target} = {text}" if way == "slice" else f"{text[:-1]}, out={target})"
        self.write(text, oracle, inputs, target, exact)

    def write(self, text, oracle, inputs, target, exact=True, *, is_last_use=False):
        """Add a statement that writes to `target`."""
        exact_inputs = all(x.variable.exact for x in inputs)
        statement = Statement(text, lambda *x: [oracle(*x)], inputs, [target], exact_inputs)
        self.statements.append(statement)
        target.variable.exact &= exact and exact_inputs
        self.pool = [x for x in self.pool if x is not target.variable]
        self.pool += [target.variable] * (not is_last_use)

    def results(self, text, oracle, inputs, shapes, dtype, exact=True, quantization=None):
        """Add a call that makes new tensors. With several shapes, it returns a sequence."""
        exact_inputs = all(x.variable.exact for x in inputs)
        made = [self._variable(shape, dtype, quantization) for shape in shapes]
        for variable in made:
            variable.exact = exact and exact_inputs
        targets = [Operand(x.name, x.shape, x) for x in made]
        text = f"{', '.join(x.name for x in made)} = {text}"
        self.statements.append(Statement(text, oracle, inputs, targets, exact_inputs))
        self.pool += made

    @property
    def nbytes(self):
        return sum(math.prod(x.shape) * x.dtype.itemsize for x in self.variables)

    @property
    def is_ending(self):
        """Whether the next statement is the last."""
        return len(self.statements) + 1 >= self.most_statements or self.nbytes >= _FULL_BYTES

    @property
    def is_complete(self):
        return len(self.statements) >= self.most_statements or self.nbytes >= _FULL_BYTES

    @property
    def arguments(self):
        return [x for x in self.variables if x.contents]

    @property
    def returned(self):
        """Most intermediates are left out, so that `jit` may fuse them away."""
        made = [x for x in self.variables if not x.contents]
        return [x for n, x in enumerate(made, self.seed // FAMILY) if not x.is_read or n % 4 == 0]

    def definitions(self):
        """The source of the host arrays, and of the function `program`."""
        lines = [f"{name} = {contents}" for name, contents in self.constants.items()]
        lines += ["@gcb.jit"] * self.jit
        lines.append(f"def program({_names(self.arguments)}):")
        lines += [f"    {statement.text}" for statement in self.statements]
        return "\n".join([*lines, f"    return [{_names(self.returned)}]\n"])

    def __str__(self):
        lines = [HEADER + self.definitions()]
        for x in self.arguments:
            scales = f", quantization={spelled(x.quantization)}" if x.quantization else ""
            lines.append(f"{x.name} = gcb.asarray({x.contents}{scales})")
        lines.append(f"[{_names(self.returned)}] = program({_names(self.arguments)})")
        return "\n".join(lines)

    def _variable(self, shape, dtype, quantization):
        name = f"t{len(self.variables)}"
        self.variables.append(Variable(name, tuple(shape), np.dtype(dtype), quantization))
        return self.variables[-1]

    def _noise(self, shape, dtype, below):
        bound = f", {below}" if below else ""
        return f"noise({self.detail.getrandbits(24)}, {tuple(shape)}, '{np.dtype(dtype)}'{bound})"

    def _flips(self, shape):
        return f"[{', '.join(self.choice(':', ':', '::-1') for _ in shape)}]"

    def _surroundings(self, shape, dtype):
        """A larger shape, and a key that selects `shape` from it."""
        whole, key = list(shape), [":"] * len(shape)
        style = self.choice(*self.part_styles)
        last_long = max((axis for axis, n in enumerate(shape) if n >= 48), default=0)
        cut = self.choice(len(shape) - 1, last_long, self.form.randrange(len(shape)))
        if style == "aligned":
            # Rows start on a vector and end anywhere, which tempts a shader to store too much.
            unit = VECTOR_BYTES // math.gcd(
                VECTOR_BYTES, math.prod(shape[cut + 1 :]) * dtype.itemsize
            )
            start = unit * self.detail.randint(0, 2) * (shape[cut] >= 48)
            whole[cut] = start + (shape[cut] // unit + 1) * unit
            key[cut] = f"{start}:{start + shape[cut]}"
        elif style in ("channel", "block", "head"):
            axis, count = self.choice(cut, cut + 1) if style == "channel" else 0, self.choice(2, 3)
            whole.insert(axis, count)
            key.insert(axis, "0" if style == "head" else str(self.form.randrange(count)))
        else:
            for axis in {cut, self.form.randrange(len(shape))}:
                step = self.choice(1, -1, -1, 2, -2) if style == "strided" else 1
                start, span = self.choice(0, 1, 1, 2, 3), (shape[axis] - 1) * abs(step) + 1
                whole[axis] = start + span + self.choice(1, 1, 2, 4)
                ends = (start, start + span) if step > 0 else (start + span - 1, start - 1)
                key[axis] = f"{ends[0]}:{ends[1] if ends[1] >= 0 else ''}:{step}".removesuffix(":1")
        return tuple(whole), f"[{', '.join(key)}]"


def spelled(quantization):
    scale, zero = (np.asarray(x).tolist() for x in (quantization.scale, quantization.zero_point))
    return f"Quantization({scale}, {zero}, {quantization.axis})"


def _names(variables):
    return ", ".join(x.name for x in variables)


def _kinds_of_part(variable, key):
    """A part is also "ragged" if it has several runs, which start on vectors but end within one."""
    if not key:
        return set()
    whole = np.empty(variable.shape, variable.dtype)
    part = eval(f"whole{key}")
    axes = [axis for axis in zip(part.shape, part.strides, strict=True) if axis[0] > 1]
    run = part.itemsize
    while axes and axes[-1][1] == run:
        run *= axes.pop()[0]
    starts = math.gcd(part.ctypes.data - whole.ctypes.data, *(stride for _, stride in axes))
    is_ragged = axes and starts % VECTOR_BYTES == 0 and run % VECTOR_BYTES
    return {"partial", "ragged"} if is_ragged else {"partial"}

"""A random program: Python source over a pool of tensors, with an oracle for each statement.

Building one computes no values, so thousands can be searched for those that reach a strategy.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

import numpy as np
from support import views

import gcbackend as gcb

# So many seeds in a row differ only in data, long axes, offsets and what shares memory with what.
# So they share most shaders.
FAMILY = 32
# A program ends once it holds so much, which keeps the oracle quick.
_FULL_BYTES = 2 << 20


@dataclass(eq=False)
class Variable:
    """A tensor that is all of its memory. A parent is one that exists before the program runs."""

    name: str
    shape: tuple
    dtype: np.dtype
    quantization: gcb.Quantization | None = None
    # The source of a parent's first values.
    contents: str | None = None
    # False if the oracle has only bounds for it, or if it may hold infinities.
    exact: bool = True
    has_layout: bool = False
    is_read: bool = False
    is_written: bool = False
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

    @property
    def assignable(self):
        is_indexed = self.text.endswith("]") and not self.text.endswith(")[1]")
        return self.text if is_indexed else f"{self}[...]"

    def __str__(self):
        return self.text


class Statement(NamedTuple):
    """`oracle` takes the inputs' arrays, and gives an array or `Bounds` for each of `dests`."""

    text: str
    oracle: Callable
    inputs: list
    dests: list
    exact_inputs: bool


class Program:
    """Generators draw from `form` whatever selects a shader, and from `detail` the rest.

    A `small` one is for a device with lowered thresholds. A `probe` is one step that writes a part
    of a tensor which nothing reads, and so shows what a strategy does to its neighbours.
    """

    def __init__(self, seed, small=False, probe=False):
        self.seed, self.small, self.probe = seed, small, probe
        self.form, self.detail = Random(f"form {seed // FAMILY}"), Random(f"detail {seed}")
        self.jit, self.most_statements = self.chance(0.6), self.choice(1, 1, 2, 2, 2, 3, 5)
        self.call_count = self.detail.choice([1, 2, 2, 3]) if self.jit else 1
        self.aliasing = self.detail.choice([0, 0.3, 0.6, 0.9])
        self.variables, self.pool, self.statements = [], [], []
        # The source of each global array or view, and of each argument at each call.
        self.captured, self.arguments = {}, {}
        self.returned_views = []
        # A generator may add those that its shaders can write.
        self.styles = list(views.STYLES)
        if probe:
            self.most_statements, self.call_count, self.aliasing = 1, 1, 0
            self.styles += ["aligned"] * 5

    def choice(self, *options):
        return self.form.choice(options)

    def chance(self, probability):
        return self.form.random() < probability

    def size(self, count):
        """The elements that stand for so many on a real GPU."""
        return min(count, 30 * math.isqrt(count)) if self.small else count

    def length(self, about):
        """From about `about` to half as much again. A family shares it modulo 16."""
        if about < 48:
            return about
        rest = self.choice(0, 0, 8, 4, self.form.randrange(16), self.form.randrange(16))
        return (about // 16 + self.detail.randint(0, about // 32)) * 16 + rest

    def constant(self, shape, dtype, below=None):
        """A host array of noise."""
        name = self._capture(self._noise(shape, dtype, below))
        return Operand(name, shape, Variable(name, shape, np.dtype(dtype)))

    def value(self, draw, dtype):
        """An option that is data: a literal, or numbers, an array or a tensor new at each call."""
        values = [np.array(draw(self.detail)) for _ in range(self.call_count)]
        texts, shape = [_as_tuples(each.tolist()) for each in values], values[0].shape
        way = self.choice("literal", "numbers", "array", "tensor", "view")
        if way == "view":
            texts = [f"np.stack([{text}] * 2, -1).astype('{dtype}')" for text in texts]
        template = {
            "array": "np.array({})",
            "tensor": f"gcb.asarray(np.array({{}}, '{dtype}'))",
            "view": "gcb.asarray({})[..., 1]",
        }.get(way, "{}")
        text = texts[0] if way == "literal" else self._pass(map(template.format, texts))
        return Operand(text, shape, Variable(text, shape, np.dtype(dtype)))

    def parent(self, shape, dtype, quantization=None, below=None):
        """A new tensor of noise."""
        variable = self._variable(shape, dtype, quantization)
        variable.contents = self._noise(shape, dtype, below)
        return variable

    def input(self, shape, dtypes, *, fits=None, exact=True, quantization=None, below=None):
        """Every input is chosen here: a tensor of the pool or a new one, or any view of either.

        It has this shape, or any that `fits`. Only a monotonic function may pass `exact=False`.
        """
        form, dtype = Random(self.form.random()), np.dtype(self.choice(*dtypes))
        known = [] if below else self._known(dtypes, quantization, exact)
        # A view would need its own part of the scales.
        is_cuttable = quantization is None or quantization.axis is None
        is_view, repeats = (is_cuttable and form.random() < chance for chance in (0.4, 0.05))
        fitting = [x for x in known if fits and fits(x.shape)]
        if fitting and form.random() < 0.8:
            variable = fitting[-1] if form.random() < 0.8 else form.choice(fitting)
            part = views.smaller(variable.shape, form)
            cut = views.within(variable.shape, part, form) if is_view and fits(part) else None
            x = self._operand(variable, cut)
        else:
            own = tuple(form.choice([n, 1]) for n in shape) if repeats else shape
            known = [x for x in known if x.dtype == dtype and is_cuttable]
            x = self._somewhere(known, own, (dtype, quantization, below), is_view, form)
            self.pool += [x.variable] * (x.variable not in self.pool)
            if repeats:
                x = x._replace(text=f"gcb.broadcast_to({x}, {shape})", shape=shape)
        x.variable.is_read = True
        return x

    def dest(self, shape, dtype, quantization, *, is_view):
        """Every destination is chosen here, as an input is. It may overlap anything."""
        known, form = self._known([dtype], quantization, exact=False), Random(self.form.random())
        dest = self._somewhere(known, shape, (np.dtype(dtype), quantization), is_view, form)
        # Launches that bind it prove nothing about parts.
        dest.variable.is_read |= dest.variable in known
        return dest

    def call(self, text, oracle, inputs, shape, dtype, *, exact=True, quantization=None, out=True):
        """Add a call, whose result goes to a new tensor, to `out=`, or is copied to a view."""
        shape, dtype = tuple(shape), np.dtype(dtype)
        # A chain that ends in a view is what jit fuses, and writes in place.
        usual = ["new"] * 2 if not self.is_ending else ["out"] + ["assign"] * self.jit
        ways = ["new", "out", "assign", "copy_from", *usual * 3]
        way = self.choice(*usual if self.probe else ways)
        if way == "new":
            self.results(text, lambda *x: [oracle(*x)], inputs, [shape], dtype, exact, quantization)
            return
        dest = self.dest(shape, dtype, quantization, is_view=self.chance(0.85))
        if way == "out" and out:
            text = f"{text[:-1]}, out={dest})"
        elif way == "copy_from":
            text = f"{dest}.copy_from({text})"
        else:
            text = f"{dest.assignable} = {text}"
        self.write(text, oracle, inputs, dest, exact)

    def write(self, text, oracle, inputs, dest, exact=True, *, is_last_use=False):
        """Add a statement that writes to `dest`."""
        exact_inputs = all(x.variable.exact for x in inputs)
        statement = Statement(text, lambda *x: [oracle(*x)], inputs, [dest], exact_inputs)
        self.statements.append(statement)
        dest.variable.exact &= exact and exact_inputs
        dest.variable.is_written = True
        self.pool = [x for x in self.pool if x is not dest.variable]
        self.pool += [dest.variable] * (not is_last_use)

    def results(self, text, oracle, inputs, shapes, dtype, exact=True, quantization=None):
        """Add a call that makes new tensors. With several shapes, it returns a sequence."""
        exact_inputs = all(x.variable.exact for x in inputs)
        made = [self._variable(shape, dtype, quantization) for shape in shapes]
        for variable in made:
            variable.exact = exact and exact_inputs
            variable.has_layout = "layout=" in text or any(x.variable.has_layout for x in inputs)
        dests = [Operand(x.name, x.shape, x) for x in made]
        text = f"{', '.join(x.name for x in made)} = {text}"
        self.statements.append(Statement(text, oracle, inputs, dests, exact_inputs))
        self.pool += made

    def finish(self):
        """Perhaps return a view too. The caller writes through it, so that a copy would show."""
        if self.pool and self.detail.random() < 0.3:
            variable = self.detail.choice(self.pool)
            if not variable.quantization:
                part = views.smaller(variable.shape, self.detail)
                cut = views.within(variable.shape, part, self.detail)
                self.returned_views += [self._operand(variable, cut)] * bool(part)
                variable.is_written = True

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
    def rounds_to_integers(self):
        """Whether the oracle has only bounds for some integers, and exact values for all floats."""
        kinds = {x.dtype.kind for x in self.variables if not x.exact}
        return bool(kinds) and "f" not in kinds

    @property
    def parents(self):
        return [x for x in self.variables if x.contents]

    @property
    def returned(self):
        """The source of each result, by the name that the caller gives it.

        Most intermediates are left out, so that `jit` may fuse them away.
        """
        made = enumerate((x for x in self.variables if not x.contents), self.seed // FAMILY)
        kept = {x.name: x.name for n, x in made if not x.is_read or x.is_written or n % 4 == 0}
        return kept | {f"v{n}": x.text for n, x in enumerate(self.returned_views)}

    def definitions(self):
        """The source of the globals, among them the function `program`."""
        lines = []
        for x in self.parents:
            scales = f", quantization={spelled(x.quantization)}" if x.quantization else ""
            lines.append(f"{x.name} = gcb.asarray({x.contents}{scales})")
        lines += [f"{name} = {text}" for name, text in self.captured.items()]
        lines += ["@gcb.jit"] * self.jit
        lines.append(f"def program({', '.join(self.arguments)}):")
        lines += [f"    {statement.text}" for statement in self.statements]
        return "\n".join([*lines, f"    return [{', '.join(self.returned.values())}]\n"])

    def invocation(self, call):
        """The source of one call. Each finds the parents as they were at first."""
        lines = [f"{x.name}.copy_from({x.contents})" for x in self.parents if call and x.is_written]
        arguments = ", ".join(texts[call] for texts in self.arguments.values())
        lines.append(f"[{', '.join(self.returned)}] = program({arguments})")
        return "\n".join(lines) + "\n"

    def epilogue(self):
        """The source of what the caller then does, to tensors or to arrays."""
        return "".join(f"v{n}[::2] = 1\n" for n in range(len(self.returned_views)))

    def _known(self, dtypes, quantization, exact):
        alike = (x for x in self.pool if x.dtype in dtypes and x.quantization == quantization)
        return [x for x in alike if x.exact or not exact]

    def _somewhere(self, known, shape, description, is_view, form):
        """An operand of this shape in one of the `known` tensors, or else in a new parent."""
        cut = views.around(shape, description[0].itemsize, form.choice(self.styles), form)
        if self.detail.random() < self.aliasing:
            # The latest first, since those are the operands of the same call.
            for x in known[::-1] if self.detail.random() < 0.7 else known:
                # Reshaping drops a layout, which might not agree with those of other operands.
                indexes = not x.has_layout and self.detail.random() < 0.8
                if indexes and x.shape == shape and not is_view:
                    return self._operand(x, None)
                inside = indexes and views.within(x.shape, shape, form)
                if inside := inside or views.reshaping(math.prod(x.shape), cut):
                    return self._operand(x, inside)
        if not is_view:
            return self._operand(self.parent(shape, *description), None)
        return self._operand(self.parent(cut.parent, *description), cut, is_new=True)

    def _operand(self, variable, cut, is_new=False):
        """The first stages of a view may be the caller's, or be captured."""
        calls = [cut.stages(self.detail) if cut else [] for _ in range(self.call_count)]
        text, stages = variable.name, calls[0]
        if is_new:
            variable.parts = _kinds_of_part(variable, stages)
        if variable.contents:
            count = self.detail.choice([0, len(stages), self.detail.randint(0, len(stages))])
            outer = [views.written(each[:count], text) for each in calls]
            stages = stages[count:]
            if self.detail.random() < 0.75:
                text = self._pass(outer)
            elif count:
                text = self._capture(outer[0])
        return Operand(views.written(stages, text), cut.shape if cut else variable.shape, variable)

    def _pass(self, texts):
        self.arguments[name := f"a{len(self.arguments)}"] = list(texts)
        return name

    def _capture(self, text):
        self.captured[name := f"c{len(self.captured)}"] = text
        return name

    def _variable(self, shape, dtype, quantization):
        name = f"t{len(self.variables)}"
        self.variables.append(Variable(name, tuple(shape), np.dtype(dtype), quantization))
        return self.variables[-1]

    def _noise(self, shape, dtype, below):
        bound = f", {below}" if below else ""
        return f"noise({self.detail.getrandbits(24)}, {tuple(shape)}, '{np.dtype(dtype)}'{bound})"


def spelled(quantization):
    scale, zero = (np.asarray(x).tolist() for x in (quantization.scale, quantization.zero_point))
    return f"gcb.Quantization({scale}, {zero}, {quantization.axis})"


def _as_tuples(values):
    """`jit` takes no list of numbers as an argument."""
    if isinstance(values, list):
        return f"({', '.join(map(_as_tuples, values))},)"
    return repr(values)


def _kinds_of_part(variable, stages):
    """A part is also "ragged" if it has several runs, which start on vectors but end within one."""
    whole = np.empty(variable.shape, variable.dtype)
    part = eval(views.written(stages, "whole"), {"np": np, "whole": whole})
    axes = [axis for axis in zip(part.shape, part.strides, strict=True) if axis[0] > 1]
    run = part.itemsize
    while axes and axes[-1][1] == run:
        run *= axes.pop()[0]
    starts = math.gcd(part.ctypes.data - whole.ctypes.data, *(stride for _, stride in axes))
    is_ragged = axes and starts % views.VECTOR_BYTES == 0 and run % views.VECTOR_BYTES
    return {"partial", "ragged"} if is_ragged else {"partial"}

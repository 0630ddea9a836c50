"""The steps of random programs. An operator joins by a function here with `@step(weight)`."""

import itertools
import math

import numpy as np
from programs import oracles
from programs.oracles import Bounds, within
from programs.program import Operand, Program, spelled
from scipy import special

import gcbackend as gcb

INTEGERS = ("uint8", "uint8", "int8", "uint16", "int16", "uint32", "int32")
FLOATS = ("float16", "float32", "float32")
NUMBERS = INTEGERS + FLOATS
MOVABLE = (*NUMBERS, "int64", "bool")
BORDERS = tuple(oracles.PAD_MODES)

STEPS = {}


def step(weight):
    def add(generator):
        STEPS[generator] = weight
        return generator

    return add


def program_of(seed, small=False, probe=False):
    p = Program(seed, small, probe)
    while not p.is_complete:
        p.form.choices(list(STEPS), list(STEPS.values()))[0](p)
    p.finish()
    return p


def _shape(p, sizes=(300, 40_000, 40_000, 80_000)):
    """Some short axes, and one or two long ones that make up one of these sizes."""
    short = [p.choice(1, 2, 3, 3, 4, 5, 8, 12, 16, 31) for _ in range(p.choice(0, 0, 1, 1, 2))]
    rest = max(p.size(p.choice(*sizes)) // math.prod(short), 2)
    first = min(p.choice(64, 128, 300, math.isqrt(rest)), rest)
    long = [rest] if short and p.chance(0.4) else [first, rest // first]
    lengths = [*short, *map(p.length, long)]
    p.form.shuffle(lengths)
    return tuple(lengths)


def _any_input(p, dtypes, **options):
    return p.input(_shape(p), dtypes, fits=lambda shape: 0 < len(shape) <= 5, **options)


def _moved(p):
    if p.chance(0.1):
        return _any_input(p, ["int8"], quantization=_quantization(p), exact=False)
    return _any_input(p, MOVABLE, exact=False)


def _move(p, text, oracle, inputs, shape):
    p.call(text, oracle, inputs, shape, inputs[0].dtype, quantization=inputs[0].quantization)


def _with(shape, axis, *lengths):
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def _listed(operands):
    return f"[{', '.join(map(str, operands))}]"


def _broadcastable(p, shape):
    return tuple(1 if p.chance(0.3) else n for n in shape)[p.choice(0, 0, len(shape) // 2) :]


def _integers(shape, least, most):
    """For `Program.value`."""
    count = math.prod(shape)
    return lambda rng: np.reshape([rng.randint(least, most) for _ in range(count)], shape)


def _constant(p, x, channels):
    """A border's value or colour. It may lie in the very tensor that is written."""
    shape = p.choice((), channels)
    if p.chance(0.15) and not x.quantization:
        return p.input(shape, [x.dtype])
    return p.value(_integers(shape, 0, 1 if x.dtype == bool else 100), x.dtype)


@step(10)
def permute(p):
    x = _moved(p)
    axes = p.choice(p.form.sample(range(x.ndim), x.ndim), [*range(1, x.ndim), 0])
    shape = [x.shape[axis] for axis in axes]
    _move(p, f"gcb.permute({x}, {axes})", lambda x: x.transpose(axes), [x], shape)


@step(8)
def assign(p):
    shape = _shape(p)
    x = p.input(p.choice(shape, _broadcastable(p, shape)), MOVABLE, exact=False)
    dest = p.dest(shape, x.dtype, None, is_view=True)
    if p.chance(0.1):
        p.write(f"{dest.assignable} = 7", lambda: np.full(shape, 7, x.dtype), [], dest)
    else:
        p.write(f"{dest.assignable} = {x}", lambda x: np.broadcast_to(x, shape), [x], dest)


@step(2)
def copy_from(p):
    shape = _shape(p)
    x = p.constant(shape, p.choice(*MOVABLE)) if p.chance(0.5) else _any_input(p, MOVABLE)
    dest = p.dest(x.shape, x.dtype, None, is_view=True)
    p.write(f"{dest}.copy_from({x})", lambda x: x, [x], dest)


@step(2)
def shift(p):
    """A source and a destination that overlap in all but one row."""
    x = _any_input(p, MOVABLE, exact=False)
    axis = p.form.randrange(x.ndim)
    if "broadcast_to" in x.text or x.shape[axis] < 2:
        return assign(p)
    shape = _with(x.shape, axis, x.shape[axis] - 1)
    keys = p.form.sample(["1:", ":-1", ":0:-1"], 2)
    source, dest = (Operand(f"{x}[{':, ' * axis}{key}]", shape, x.variable) for key in keys)
    return p.write(f"{dest} = {source}", lambda x: x, [source], dest)


@step(4)
def update(p):
    y, (symbol, name) = _any_input(p, NUMBERS), p.choice(("+", "add"), ("-", "subtract"))
    dest = p.dest(y.shape, y.dtype, None, is_view=p.chance(0.8))
    dest.variable.is_read = True
    if y.ndim > 1 and y.shape[0] <= 5 and p.chance(0.7):
        text, inputs, number = f"for row in {dest}: row {symbol}= 3", [dest], [3]
    else:
        text, inputs, number = f"{dest.assignable} {symbol}= {y}", [dest, y], []
    p.write(text, lambda *x: oracles.arithmetic(name, *x, *number, saturate=False), inputs, dest)


@step(5)
def concat(p):
    p.styles += ["head"] * 2
    first = _moved(p)
    axis, stacks = p.form.randrange(first.ndim), p.chance(0.25)
    parts = [first]
    for _ in range(p.choice(1, 1, 2, 4)):
        length = p.choice(first.shape[axis], min(first.shape[axis], p.choice(1, 3, 16)))
        shape = first.shape if stacks else _with(first.shape, axis, length)
        parts.append(p.input(shape, [first.dtype], exact=False, quantization=first.quantization))
    if stacks:
        axis = p.choice(axis, first.ndim)
        shape = (*first.shape[:axis], len(parts), *first.shape[axis:])
    else:
        shape = _with(first.shape, axis, sum(x.shape[axis] for x in parts))
    name, join = ("stack", np.stack) if stacks else ("concat", np.concatenate)
    _move(p, f"gcb.{name}({_listed(parts)}, {axis})", lambda *x: join(x, axis), parts, shape)


@step(3)
def split(p):
    x = _moved(p)
    axis = p.form.randrange(x.ndim)
    length = x.shape[axis]
    if length < 2:
        return permute(p)
    cuts = sorted({p.choice(1, min(16, length - 1), length // 2, length - 1) for _ in range(3)})
    sizes = [b - a for a, b in itertools.pairwise([0, *cuts, length])]
    shapes = [_with(x.shape, axis, size) for size in sizes]
    text = f"gcb.split({x}, {sizes}, {axis})"
    return p.results(
        text, lambda x: np.split(x, cuts, axis), [x], shapes, x.dtype, True, x.quantization
    )


@step(3)
def pad(p):
    x, border = _moved(p), p.choice(*BORDERS)
    widths = [(0, 0)] * x.ndim
    for _ in range(2):
        widths[p.form.randrange(x.ndim)] = p.choice(0, 1, 4), p.choice(0, 1, 3)
    shape = [n + sum(pair) for n, pair in zip(x.shape, widths, strict=True)]
    has_channels = x.shape[-1] <= 5 and widths[-1] == (0, 0) and not x.variable.has_layout
    constant = _constant(p, x, x.shape[-1:] * has_channels)
    text = f"gcb.pad({x}, {widths}, border='{border}', constant={constant})"
    _move(p, text, lambda x, value: oracles.pad(x, widths, border, value), [x, constant], shape)


def _indices(p, shape, below):
    dtype = p.choice("int32", "int32", "int64")
    if p.chance(0.5):
        return p.constant(shape, dtype, below)
    return p.input(shape, [dtype], below=below)


def _gather(p, x, axis, count):
    mode = p.choice("raise", "raise", "wrap", "clip")
    length = x.shape[axis]
    if mode != "raise" and p.chance(0.3):
        indices = p.input((count,), ["int32"])
    else:
        indices = _indices(p, (count,), length + 2 * (mode != "raise"))
    text, shape = f"gcb.gather({x}, {indices}, {axis}, mode='{mode}')", _with(x.shape, axis, count)

    def oracle(x, at):
        return x.take(at if mode == "clip" else at % length, axis, mode="clip")

    _move(p, text, oracle, [x, indices], shape)


@step(6)
def gather(p):
    x = _moved(p)
    axis = p.choice(x.ndim - 1, p.form.randrange(x.ndim))
    _gather(p, x, axis, max(x.shape[axis] + p.choice(0, 0, -1, 1, -16), 1))


@step(2)
def gather_from_long_rows(p):
    """Rows that outgrow shared memory, or the L1 cache too, in a tensor that outweighs a launch."""
    real = ("uint8", 130, 50_000), ("int32", 34, 53_000), ("int16", 72, 30_000)
    small = ("int32", 33, 6800), ("int16", 6, 11_000)
    dtype, rows, length = p.choice(*small if p.small else real)
    length += 16 * p.detail.randrange(length // 300) + p.choice(0, 0, 5)
    _gather(p, p.input((rows, length), [dtype]), 1, length - p.choice(0, 3))


@step(1)
def take_along_axis(p):
    x = _moved(p)
    axis = p.form.randrange(x.ndim)
    indices = _indices(p, x.shape, x.shape[axis])
    text = f"gcb.take_along_axis({x}, {indices}, {axis})"
    _move(p, text, lambda x, at: np.take_along_axis(x, at, axis), [x, indices], x.shape)


@step(1.5)
def gather_nd(p):
    x = _moved(p)
    depth = p.form.randint(1, min(x.ndim, 3))
    count = min(math.prod(x.shape[:depth]), p.length(300))
    indices = _indices(p, (count, depth), min(x.shape[:depth]))
    text, shape = f"gcb.gather_nd({x}, {indices})", (count, *x.shape[depth:])
    _move(p, text, lambda x, at: x[tuple(at.T)], [x, indices], shape)


def _quantization(p, shape=None):
    """With a shape, it may have a scale for each position along a short axis."""
    axes = [axis for axis, length in enumerate(shape or ()) if length < 48]
    if p.chance(0.5) and axes:
        axis = p.choice(*axes)
        steps = np.arange(shape[axis])
        return gcb.Quantization(0.25 + steps / 16, steps % 5, axis)
    return p.choice(gcb.Quantization(0.3, 3), gcb.Quantization(0.5, 10))


@step(3)
def converting_move(p):
    shape, dtype = _shape(p), p.choice("int8", "uint8", "int16")
    kind = p.choice("gather", "concat", "assign")
    old, new = _quantization(p, None if kind == "assign" else shape), gcb.Quantization(0.7, 1)
    x, axis = p.input(shape, [dtype], quantization=old), p.form.randrange(len(shape))
    if kind != "assign" and p.chance(0.5):
        new, dtype = None, p.choice(*FLOATS)
    option = f"quantization={spelled(new)}" if new else f"dtype='{dtype}'"

    def convert(x):
        real = oracles.dequantize(x, old)
        return oracles.quantize(real, new, dtype) if new else real.astype(dtype)

    if kind == "assign":
        dest = p.dest(shape, x.dtype, new, is_view=True)
        return p.write(f"{dest.assignable} = {x}", convert, [x], dest)
    result = {"dtype": dtype, "quantization": new, "exact": dtype != "float16"}
    if kind == "gather":
        at = _indices(p, (shape[axis],), shape[axis])
        text = f"gcb.gather({x}, {at}, {axis}, {option})"
        return p.call(text, lambda x, at: convert(x).take(at, axis), [x, at], shape, **result)
    parts = [x, p.input(shape, [x.dtype], quantization=old)]
    text, shape = (
        f"gcb.concat({_listed(parts)}, {axis}, {option})",
        _with(shape, axis, 2 * shape[axis]),
    )
    return p.call(text, lambda *x: np.concatenate([*map(convert, x)], axis), parts, shape, **result)


@step(2)
def quantize(p):
    if p.chance(0.5):
        x, new, dtype = _any_input(p, FLOATS, exact=False), _quantization(p), "int8"
        text = f"gcb.quantize({x}, {spelled(new)}, '{dtype}')"
        p.call(
            text, lambda x: oracles.quantize(x, new, dtype), [x], x.shape, dtype, quantization=new
        )
    else:
        old = _quantization(p)
        x = _any_input(p, ["int8"], quantization=old, exact=False)
        p.call(
            f"gcb.dequantize({x})", lambda x: oracles.dequantize(x, old), [x], x.shape, "float32"
        )


@step(5)
def arithmetic(p):
    name, x = p.choice("add", "subtract", "multiply", "absdiff"), _any_input(p, NUMBERS)
    y = p.input(p.choice(x.shape, _broadcastable(p, x.shape)), [x.dtype])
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
    name, x = p.choice("add", "subtract", "multiply"), _any_input(p, NUMBERS, exact=False)
    y = 0.37 if x.dtype.kind == "f" else 3
    p.call(f"gcb.{name}({x}, {y})", lambda x: oracles.arithmetic(name, x, y), [x], x.shape, x.dtype)


@step(4)
def cast(p):
    x, dtype = _any_input(p, NUMBERS, exact=False), p.choice(*NUMBERS)
    finite = dtype != "float16" or x.dtype.itemsize == 1
    p.call(
        f"gcb.cast({x}, '{dtype}')",
        lambda x: oracles.cast(x, dtype),
        [x],
        x.shape,
        dtype,
        exact=finite,
    )


@step(5)
def move_and_compute(p):
    """Under jit, the move takes the other step on its way."""
    p.most_statements += 1
    p.choice(permute, permute, gather)(p)
    p.choice(scale, cast)(p)


@step(3)
def compute_and_filter(p):
    """Under jit, the filter takes the other step as a prologue or an epilogue."""
    p.most_statements += 1
    for generator in p.choice((scale, blur), (blur, scale), (cast, resize), (resize, cast)):
        generator(p)


@step(2)
def threshold(p):
    x = _any_input(p, NUMBERS, exact=False)
    level = p.input((), [x.dtype]) if p.chance(0.3) else p.value(_integers((), 0, 30), "float32")
    above, below = (p.value(_integers((), *each), x.dtype) for each in [(50, 99), (0, 9)])
    text = f"gcb.threshold({x}, {level}, true_value={above}, false_value={below})"

    def oracle(x, level, above, below):
        return np.where(x > level, above, below).astype(x.dtype)

    p.call(text, oracle, [x, level, above, below], x.shape, x.dtype)


@step(2)
def compare(p):
    x, symbol = _any_input(p, NUMBERS), p.choice("<", "<=", "==", "!=", ">", ">=")
    if p.chance(0.4):
        y = p.value(_integers((), 0, 30), x.dtype)
    else:
        y = p.input(p.choice(x.shape, _broadcastable(p, x.shape)), [x.dtype])
    text, oracle = f"{x} {symbol} {y}", eval(f"lambda x, y: x {symbol} y")
    p.call(text, oracle, [x, y], x.shape, "bool", out=False)


@step(1)
def lookup(p):
    x, table = _any_input(p, ["uint8"]), p.constant((256,), p.choice(*NUMBERS))
    p.call(f"gcb.lookup({x}, {table})", lambda x, table: table[x], [x, table], x.shape, table.dtype)


@step(1.5)
def activation(p):
    x = _any_input(p, FLOATS)

    def sigmoid(x):
        exact = special.expit(x.astype(float))
        return within(exact, 1e-6 * exact + 1e-9, x.dtype)

    name, oracle = p.choice(("relu", lambda x: np.maximum(x, 0)), ("sigmoid", sigmoid))
    p.call(f"gcb.{name}({x})", oracle, [x], x.shape, x.dtype, exact=name == "relu")


class Image:
    """An input with a layout. Its oracles see (planes, height, width, channels)."""

    def __init__(
        self,
        p,
        dtypes=NUMBERS,
        sizes=(200, 6000, 6000, 30_000),
        channels=(1, 1, 3, 3, 4, 5),
        odd=False,
        quantization=None,
    ):
        size, channels, planes = p.size(p.choice(*sizes)), p.choice(*channels), p.choice(1, 1, 1, 2)
        width = p.length(min(p.choice(64, 200, math.isqrt(size)), math.isqrt(4 * size))) | odd
        height = max(size // planes // width, 3) + p.detail.randrange(4)
        shape = (planes,) * (planes > 1) + (height, width) + (channels,) * (channels > 1)
        layout = "N" * (planes > 1) + "HW" + "C" * (channels > 1)

        def fits(other):
            is_image = len(other) == 2 or (len(other) == 3 and min(other[::2]) <= 5)
            return is_image and size / 4 < math.prod(other) < 16 * size

        self.p, self.x = p, p.input(shape, dtypes, fits=fits, quantization=quantization)
        p.styles += ["aligned"] * 3
        if self.x.shape != shape:
            layout = "HW" if self.x.ndim == 2 else "HWC" if self.x.shape[2] <= 5 else "CHW"
        self.layout, self.axis, self.dtype = layout, layout.index("H"), self.x.dtype
        self.size = self.x.shape[self.axis : self.axis + 2]
        self.channels = self.x.shape[self.axis + 2 :]

    def constant(self):
        return _constant(self.p, self.x, self.channels)

    def call(self, function, arguments, oracle, size=None, *, values=(), dtype=None, **options):
        """`oracle` takes the image and then the `values`. `pick` chooses one of two results."""
        dtype, shape = np.dtype(dtype or self.dtype), self._shape(size or self.size)
        text, inputs = self._text(function, arguments) + options.pop("pick", ""), [self.x, *values]
        options = {"exact": dtype.kind != "f", "quantization": self.x.quantization} | options
        out = text.endswith(")")
        self.p.call(text, self._adapted(oracle, shape), inputs, shape, dtype, out=out, **options)

    def filter(self, function, arguments, window, oracle, *, values=(), **options):
        """`oracle` takes the image with its halo."""
        p, inner = self.p, [n - each + 1 for n, each in zip(self.size, window, strict=True)]
        may_be_undefined = min(inner) > 0 and "pick" not in options
        border = p.choice(*BORDERS, "undefined" if may_be_undefined else "replicate")
        values = [self.constant(), *values]
        arguments = f"{arguments}, border='{border}', constant={values[0]}"

        def bordered(x, constant, *others):
            return oracle(oracles.bordered(x, window, border, constant), *others)

        if border != "undefined":
            return self.call(function, arguments, bordered, values=values, **options)
        # `out` keeps its margins. Its valid region would change what later steps write.
        out = p.dest(self.x.shape, self.dtype, self.x.quantization, is_view=p.chance(0.5))
        out.variable.parts.add("partial")
        key = ", ".join(f"{w // 2}:{w // 2 + n}" for w, n in zip(window, inner, strict=True))
        dest = Operand(f"{out}[{':, ' * self.axis}{key}]", self._shape(inner), out.variable)
        text, inputs = self._text(function, f"{arguments}, out={out}"), [self.x, *values]
        oracle_of_tensor = self._adapted(bordered, dest.shape)
        return p.write(text, oracle_of_tensor, inputs, dest, False, is_last_use=True)

    def _text(self, function, arguments):
        function = f"gcb.{function}" if function.isidentifier() else function
        return f"{function}({self.x}, {arguments}, layout='{self.layout}')".replace(", ,", ",")

    def _shape(self, size):
        return (*self.x.shape[: self.axis], *size, *self.channels)

    def _adapted(self, oracle, shape):
        def adapted(x, *values):
            result = oracle(x.reshape(math.prod(x.shape[: self.axis]), *self.size, -1), *values)
            if isinstance(result, Bounds):
                return Bounds(*(each.reshape(shape) for each in result))
            return result.reshape(shape)

        return adapted


@step(2)
def normalize(p):
    image, dtype = Image(p, ("uint8", *FLOATS), channels=(3, 4)), p.choice(*FLOATS)
    x, planar = image.x, image.layout == "HWC" and p.chance(0.6)
    mean, std = (p.value(_integers(image.channels, 1, 9), "float32") for _ in range(2))
    axes = (2, 0, 1) if planar else range(x.ndim)

    def oracle(x, mean, std):
        exact = ((x.astype(float) - mean) / std).transpose(axes)
        return within(exact, 3e-7 * abs(exact), dtype)

    options = f"dtype='{dtype}', layout='{image.layout}'" + ", to_layout='CHW'" * planar
    text = f"gcb.normalize({x}, {mean}, {std}, {options})"
    p.call(text, oracle, [x, mean, std], [x.shape[axis] for axis in axes], dtype, exact=False)


def _weighted(image, name, arguments, window, sums, scale, gain=1, **options):
    """`gain` is the sum of the weights' magnitudes, over `scale`."""
    terms, quantization = sum(window), image.x.quantization
    if name == "correlate":
        terms = math.prod(window)

    def oracle(x):
        dtype = options.get("dtype", x.dtype)
        x = oracles.dequantize(x, quantization) if quantization else x
        error = (terms + 2) * 2**-23 * gain * oracles.magnitude(x)
        if not quantization:
            return oracles.quotient(sums(x), scale, dtype, error)
        reals = oracles.quotient(sums(x), scale, "float32", 2 * error)
        return Bounds(*(oracles.quantize(each, quantization, dtype) for each in reals))

    if quantization:
        options["exact"] = False
    image.filter(name, arguments, window, oracle, **options)


def _filtered(p):
    if p.chance(0.15):
        return Image(p, ["int8", "uint8"], quantization=_quantization(p))
    return Image(p)


@step(4)
def blur(p):
    name, window = (
        p.choice("box", "gaussian"),
        p.choice((3, 3), (3, 3), (5, 5), (1, 7), (9, 3), (17, 5)),
    )
    lines = [[math.comb(n - 1, i) if name == "gaussian" else 1 for i in range(n)] for n in window]
    scale = math.prod(map(sum, lines))
    _weighted(_filtered(p), name, window, window, lambda x: oracles.separable_sums(x, lines), scale)


@step(2)
def correlate(p):
    window, scale = p.choice((3, 3), (3, 3), (1, 5), (5, 5)), p.choice(1, 16, 18)
    weights = [[p.form.randint(-4, 7) for _ in range(window[1])] for _ in range(window[0])]
    arguments, gain = f"{weights}, scale={scale}", np.abs(weights).sum() / scale
    _weighted(
        _filtered(p),
        "correlate",
        arguments,
        window,
        lambda x: oracles.dense_sums(x, weights),
        scale,
        gain,
    )


@step(1.5)
def sobel(p):
    image, size, which = Image(p), p.choice(3, 3, 5), p.choice(0, 1)
    lines = {3: [[1, 2, 1], [-1, 0, 1]], 5: [[1, 4, 6, 4, 1], [-1, -2, 0, 2, 1]]}[size]
    lines, gain = lines[:: -1 if which else 1], math.prod(np.abs(lines).sum(1))
    dtype = (
        "float32" if image.dtype.kind == "f" else "int32" if image.dtype.itemsize > 1 else "int16"
    )

    def sums(x):
        return oracles.separable_sums(x, lines)

    _weighted(image, "sobel", size, (size, size), sums, 1, gain, dtype=dtype, pick=f"[{which}]")


@step(2)
def users_kernel(p):
    image = Image(p, ["uint8", "int8", "int16", "uint16"])
    gain = p.value(_integers((), 1, 3), "int32")

    def slope(x, gain):
        at = oracles.cells(x.astype(int), (3, 5))
        return oracles.cast(gain * at[9] - at[1] - at[12], x.dtype)

    def scaled(x, gain):
        return oracles.cast(gain * x.astype(int) - 9, x.dtype)

    if p.chance(0.7):
        image.filter(f"Slope(gain={gain})", "", (3, 5), slope, values=[gain])
    else:
        image.call(f"Gain(gain={gain})", "", scaled, values=[gain])


def _morphology(p, image, window):
    name, pick = p.choice(("dilate", np.maximum), ("erode", np.minimum))
    image.filter(name, window, window, lambda x: oracles.extremum(pick, x, window), exact=True)


@step(3)
def morphology(p):
    _morphology(p, _filtered(p), p.choice((3, 3), (3, 3), (5, 5), (7, 1), (11, 11)))


@step(1)
def filter_of_a_large_image(p):
    """Blocks grow tall from 2**20 elements, and are skewed from 16 MiB."""
    dtype, size = p.choice(("uint8", 1_100_000), ("int32", 4_300_000))
    _morphology(p, Image(p, [dtype], [size], [1], odd=dtype == "int32"), (3, 3))


@step(0.7)
def filter_of_many_channels(p):
    _morphology(p, Image(p, sizes=[60], channels=[70]), (3, 3))


@step(1.5)
def median(p):
    window = p.choice((3, 3), (3, 3), (1, 5), (5, 11))
    image = Image(p, sizes=(200, 1500))
    image.filter("median", window, window, lambda x: oracles.median(x, window), exact=True)


@step(0.7)
def non_maxima_suppression(p):
    def oracle(x):
        *before, centre = (cells := oracles.cells(x, (3, 3)))[:5]
        kept = [centre >= cell for cell in before] + [centre > cell for cell in cells[5:]]
        return np.where(np.all(kept, 0), centre, x.dtype.type(0))

    Image(p).filter("non_maxima_suppression", "", (3, 3), oracle, exact=True)


def _output_size(p):
    """Results are tiled from 65,536 pixels."""
    height, width = p.choice((9, 20), (40, 64), (60, 128) if p.small else (260, 256))
    return height + p.detail.randrange(8), p.length(width) | p.chance(0.3)


@step(5)
def resize(p):
    image, size, interpolation = Image(p), _output_size(p), p.choice("nearest", "linear")
    exact = interpolation == "nearest"
    arguments = f"{size}, interpolation='{interpolation}', border='replicate'"
    image.call(
        "resize", arguments, lambda x: oracles.resize(x, size, interpolation), size, exact=exact
    )


@step(2)
def resize_by_area(p):
    image, ratio = Image(p, sizes=(200, 6000, 30_000, 270_000)), p.choice(2, 2, 3, 1.5, 2.7, 40)
    size = tuple(max(int(n / ratio), 1) for n in image.size)
    image.call("resize", f"{size}, interpolation='area'", lambda x: oracles.area(x, size), size)


@step(3)
def warp(p):
    image, size, border = Image(p, channels=(1, 1, 3)), _output_size(p), p.choice(*BORDERS)
    name, interpolation = p.choice(
        ("affine", "nearest"), ("affine", "linear"), ("perspective", "linear")
    )

    def draw(rng):
        # In sixteenths, and off them by a 64th, so that no position is halfway between two pixels.
        a, b, c, d = (rng.randint(*ends) / 16 for ends in [(9, 20), (-8, 8), (-8, 8), (9, 20)])
        rows = [[a, b, -3 + 1 / 64], [c, d, 2 + 1 / 64], [2**-12, 2**-11, 1]]
        return rows[:2] if name == "affine" else rows

    def oracle(x, matrix, constant):
        return oracles.warp(x, matrix.astype(float), size, interpolation, border, constant)

    matrix, constant = values = p.value(draw, "float32"), image.constant()
    options = f"interpolation='{interpolation}', inverse=True, border='{border}'"
    arguments = f"{matrix}, {size}, {options}, constant={constant}"
    exact = interpolation == "nearest"
    image.call(f"warp_{name}", arguments, oracle, size, values=values, exact=exact)


@step(1)
def pyr_down(p):
    image = Image(p, sizes=(200, 6000, 6000, 270_000), channels=(1, 1, 3))
    border, constant = p.choice(*BORDERS), image.constant()

    def oracle(x, constant):
        x = oracles.bordered(x, (5, 5), border, constant)
        sums = oracles.separable_sums(x, [[1, 4, 6, 4, 1]] * 2, (2, 2))
        return oracles.quotient(sums, 256, x.dtype, oracles.mean_error(x, 25))

    arguments, size = f"border='{border}', constant={constant}", [(n + 1) // 2 for n in image.size]
    image.call("pyr_down", arguments, oracle, size, values=[constant])


@step(3)
def pool(p):
    image = Image(p, sizes=(200, 6000, 6000, 70_000))
    side, stride = p.choice((2, 2), (3, 2), (3, 1), (2, 1), (7, 3), (33, 16))
    window, stride = tuple(min(side, n) for n in image.size), (stride, stride)
    size = [(n - side) // stride[0] + 1 for n, side in zip(image.size, window, strict=True)]

    def mean(x):
        sums, pixels = (
            oracles.separable_sums(x, [[1] * n for n in window], stride),
            math.prod(window),
        )
        return oracles.quotient(sums, pixels, x.dtype, oracles.mean_error(x, pixels))

    def largest(x):
        return oracles.extremum(np.maximum, x, window, stride)

    name, oracle, exact = p.choice(
        ("avg_pool", mean, image.dtype.kind != "f"), ("max_pool", largest, True)
    )
    image.call(name, f"{window}, stride={stride}", oracle, size, exact=exact)


@step(3)
def integral(p):
    p.styles += ["head"] * 8
    image = Image(p, channels=(1, 1, 3, 4))
    dtype = {"u": "uint32", "i": "int32", "f": "float32"}[image.dtype.kind]
    image.call("integral", "", lambda x: oracles.integral(x, dtype), dtype=dtype)


@step(3)
def softmax(p):
    p.styles += ["head"] * 8
    if p.chance(0.5):
        x = _any_input(p, FLOATS)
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

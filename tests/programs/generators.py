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
MOVABLE = (*NUMBERS, "int64")
BORDERS = tuple(oracles.PAD_MODES)

STEPS = {}


def step(weight):
    def add(generator):
        STEPS[generator] = weight
        return generator

    return add


def program_of(seed):
    p = Program(seed)
    while not p.is_complete:
        p.form.choices(list(STEPS), list(STEPS.values()))[0](p)
    return p


def _shape(p, sizes=(300, 40_000, 40_000, 80_000)):
    """Some short axes, and one or two long ones that make up one of these sizes."""
    short = [p.choice(1, 2, 3, 3, 4, 5, 8, 12, 16, 31) for _ in range(p.choice(0, 0, 1, 1, 2))]
    rest = max(p.choice(*sizes) // math.prod(short), 2)
    first = min(p.choice(64, 128, 300, math.isqrt(rest)), rest)
    sides = [*short, *map(p.side, [rest] if short and p.chance(0.4) else [first, rest // first])]
    p.form.shuffle(sides)
    return tuple(sides)


def _any_input(p, dtypes, **options):
    return p.input(_shape(p), dtypes, fits=lambda shape: len(shape) <= 5, **options)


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
    target = p.target(shape, x.dtype, None, is_part=True)
    if p.chance(0.1):
        p.write(f"{target} = 7", lambda: np.full(shape, 7, x.dtype), [], target)
    else:
        p.write(f"{target} = {x}", lambda x: np.broadcast_to(x, shape), [x], target)


@step(2)
def shift(p):
    """A source and a target that overlap."""
    x = _any_input(p, MOVABLE, exact=False).variable
    axis = p.form.randrange(len(x.shape))
    shape = _with(x.shape, axis, x.shape[axis] - 1)
    keys = p.form.sample(["1:", ":-1", ":0:-1"], 2)
    source, target = (Operand(f"{x.name}[{':, ' * axis}{key}]", shape, x) for key in keys)
    p.write(f"{target} = {source}", lambda x: x, [source], target)


@step(5)
def concat(p):
    p.part_styles += ["head"] * 2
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
    text = f"gcb.pad({x}, {widths}, border='{border}', constant=5)"
    _move(p, text, lambda x: oracles.pad(x, widths, border, 5), [x], shape)


def _indices(p, shape, below):
    dtype = p.choice("int32", "int32", "int64")
    if p.chance(0.5):
        return p.constant(shape, dtype, below)
    return p.input(shape, [dtype], below=below)


def _gather(p, x, axis, count):
    mode = p.choice("raise", "raise", "wrap", "clip")
    indices = _indices(p, (count,), x.shape[axis] + 2 * (mode != "raise"))
    text, shape = f"gcb.gather({x}, {indices}, {axis}, mode='{mode}')", _with(x.shape, axis, count)
    _move(p, text, lambda x, at: x.take(at, axis, mode=mode), [x, indices], shape)


@step(6)
def gather(p):
    x = _moved(p)
    axis = p.choice(x.ndim - 1, p.form.randrange(x.ndim))
    _gather(p, x, axis, max(x.shape[axis] + p.choice(0, 0, -1, 1, -16), 1))


@step(1.2)
def gather_from_long_rows(p):
    """Rows that outgrow shared memory, or a core's cache too, in a tensor of over 4 MiB."""
    dtype, rows, length = p.choice(
        ("uint8", 130, 50_000), ("int32", 34, 53_000), ("int16", 72, 30_000)
    )
    length += 16 * p.detail.randrange(100) + p.choice(0, 0, 5)
    _gather(p, p.input((rows, length), [dtype]), 1, length - p.choice(0, 3))


@step(1)
def take_along_axis(p):
    x = _moved(p)
    axis = p.form.randrange(x.ndim)
    indices = _indices(p, x.shape, x.shape[axis])
    text = f"gcb.take_along_axis({x}, {indices}, {axis})"
    _move(p, text, lambda x, at: np.take_along_axis(x, at, axis), [x, indices], x.shape)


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
        target = p.target(shape, x.dtype, new, is_part=True)
        return p.write(f"{target} = {x}", convert, [x], target)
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


@step(1)
def threshold(p):
    x = _any_input(p, NUMBERS, exact=False)
    text = f"gcb.threshold({x}, 20, true_value=90, false_value=3)"
    p.call(text, lambda x: np.where(x > 20, 90, 3).astype(x.dtype), [x], x.shape, x.dtype)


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
    ):
        size, channels, planes = p.choice(*sizes), p.choice(*channels), p.choice(1, 1, 1, 2)
        width = p.side(min(p.choice(64, 200, math.isqrt(size)), math.isqrt(4 * size))) | odd
        height = max(size // planes // width, 3) + p.detail.randrange(4)
        shape = (planes,) * (planes > 1) + (height, width) + (channels,) * (channels > 1)
        layout = "N" * (planes > 1) + "HW" + "C" * (channels > 1)

        def fits(other):
            is_image = len(other) == 2 or (len(other) == 3 and min(other[::2]) <= 5)
            return is_image and size / 4 < math.prod(other) < 16 * size

        self.p, self.x = p, p.input(shape, dtypes, fits=fits)
        if self.x.shape != shape:
            layout = "HW" if self.x.ndim == 2 else "HWC" if self.x.shape[2] <= 5 else "CHW"
        self.layout, self.axis, self.dtype = layout, layout.index("H"), self.x.dtype
        self.size = self.x.shape[self.axis : self.axis + 2]

    def call(self, name, arguments, oracle, size=None, dtype=None, exact=None):
        dtype = np.dtype(dtype or self.dtype)
        exact = dtype.kind != "f" if exact is None else exact
        shape, text = self._shape(size or self.size), self._text(name, arguments)
        self.p.call(text, self._adapted(oracle, shape), [self.x], shape, dtype, exact=exact)

    def filter(self, name, arguments, window, oracle, exact=None):
        """`oracle` takes the image with its margins."""
        p, inner = self.p, [n - side + 1 for n, side in zip(self.size, window, strict=True)]
        border = p.choice(*BORDERS, "undefined" if min(inner) > 0 else "replicate")
        arguments = f"{arguments}, border='{border}', constant=7"

        def bordered(x):
            return oracle(oracles.bordered(x, window, border, 7))

        if border != "undefined":
            return self.call(name, arguments, bordered, exact=exact)
        # `out` keeps its margins. Its valid region would change what later steps write.
        out, shape = p.target(self.x.shape, self.dtype, None, is_part=False), self._shape(inner)
        out.variable.parts.add("partial")
        key = ", ".join(
            f"{side // 2}:{side // 2 + n}" for side, n in zip(window, inner, strict=True)
        )
        target = Operand(f"{out}[{':, ' * self.axis}{key}]", shape, out.variable)
        text = self._text(name, f"{arguments}, out={out}")
        return p.write(
            text, self._adapted(bordered, shape), [self.x], target, False, is_last_use=True
        )

    def _text(self, name, arguments):
        return f"gcb.{name}({self.x}, {arguments}, layout='{self.layout}')".replace(", ,", ",")

    def _shape(self, size):
        return (*self.x.shape[: self.axis], *size, *self.x.shape[self.axis + 2 :])

    def _adapted(self, oracle, shape):
        def adapted(x):
            result = oracle(x.reshape(math.prod(x.shape[: self.axis]), *self.size, -1))
            if isinstance(result, Bounds):
                return Bounds(*(each.reshape(shape) for each in result))
            return result.reshape(shape)

        return adapted


@step(1.5)
def normalize(p):
    image, dtype = Image(p, ("uint8", *FLOATS), channels=(3, 4)), p.choice(*FLOATS)
    x, planar = image.x, image.layout == "HWC" and p.chance(0.6)
    mean = np.arange(x.shape[-1]) + 2 if image.layout.endswith("C") else np.array(2)
    axes = (2, 0, 1) if planar else range(x.ndim)

    def oracle(x):
        exact = ((x.astype(float) - mean) / (mean + 1)).transpose(axes)
        return within(exact, 3e-7 * abs(exact), dtype)

    options = f"dtype='{dtype}', layout='{image.layout}'" + ", to_layout='CHW'" * planar
    text = f"gcb.normalize({x}, {mean.tolist()}, {(mean + 1).tolist()}, {options})"
    p.call(text, oracle, [x], [x.shape[axis] for axis in axes], dtype, exact=False)


def _weighted(image, name, arguments, window, sums, scale, gain=1):
    """`gain` is the sum of the weights' magnitudes, over `scale`."""
    terms = math.prod(window) if name == "correlate" else sum(window)

    def oracle(x):
        error = (terms + 2) * 2**-23 * gain * oracles.magnitude(x)
        return oracles.quotient(sums(x), scale, x.dtype, error)

    image.filter(name, arguments, window, oracle)


@step(4)
def blur(p):
    name, window = (
        p.choice("box", "gaussian"),
        p.choice((3, 3), (3, 3), (5, 5), (1, 7), (9, 3), (17, 5)),
    )
    lines = [[math.comb(n - 1, i) if name == "gaussian" else 1 for i in range(n)] for n in window]
    scale = math.prod(map(sum, lines))
    _weighted(Image(p), name, window, window, lambda x: oracles.separable_sums(x, lines), scale)


@step(2)
def correlate(p):
    window, scale = p.choice((3, 3), (3, 3), (1, 5), (5, 5)), p.choice(1, 16, 18)
    weights = [[p.form.randint(-4, 7) for _ in range(window[1])] for _ in range(window[0])]
    arguments, gain = f"{weights}, scale={scale}", np.abs(weights).sum() / scale
    _weighted(
        Image(p),
        "correlate",
        arguments,
        window,
        lambda x: oracles.dense_sums(x, weights),
        scale,
        gain,
    )


def _morphology(p, image, window):
    name, pick = p.choice(("dilate", np.maximum), ("erode", np.minimum))
    image.filter(name, window, window, lambda x: oracles.extremum(pick, x, window), exact=True)


@step(3)
def morphology(p):
    _morphology(p, Image(p), p.choice((3, 3), (3, 3), (5, 5), (7, 1), (11, 11)))


@step(1)
def filter_of_a_large_image(p):
    """Blocks grow tall from 2**20 elements, and are skewed from 16 MiB."""
    dtype, size = p.choice(("uint8", 1_100_000), ("int32", 4_300_000))
    _morphology(p, Image(p, [dtype], [size], [1], odd=dtype == "int32"), (3, 3))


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
    height, width = p.choice((9, 20), (40, 64), (260, 256))
    return height + p.detail.randrange(8), p.side(width) | p.chance(0.3)


@step(5)
def resize(p):
    image, size, interpolation = Image(p), _output_size(p), p.choice("nearest", "linear")
    exact = interpolation == "nearest"
    arguments = f"{size}, interpolation='{interpolation}', border='replicate'"
    image.call(
        "resize", arguments, lambda x: oracles.resize(x, size, interpolation), size, exact=exact
    )


@step(2)
def warp(p):
    image, size, border = Image(p, channels=(1, 1, 3)), _output_size(p), p.choice(*BORDERS)
    name, interpolation = p.choice(
        ("affine", "nearest"), ("affine", "linear"), ("perspective", "linear")
    )
    # In sixteenths, and off them by a 64th, so that no position is halfway between two pixels.
    a, b, c, d = (p.detail.randint(*span) / 16 for span in [(9, 20), (-8, 8), (-8, 8), (9, 20)])
    matrix = [[a, b, -3 + 1 / 64], [c, d, 2 + 1 / 64], [2**-12, 2**-11, 1]][
        : 2 + (name != "affine")
    ]
    options = f"interpolation='{interpolation}', inverse=True, border='{border}', constant=7"

    def oracle(x):
        return oracles.warp(x, matrix, size, interpolation, border, 7)

    image.call(
        f"warp_{name}",
        f"{matrix}, {size}, {options}",
        oracle,
        size,
        exact=interpolation == "nearest",
    )


@step(1)
def pyr_down(p):
    image, border = (
        Image(p, sizes=(200, 6000, 6000, 270_000), channels=(1, 1, 3)),
        p.choice(*BORDERS),
    )

    def oracle(x):
        x = oracles.bordered(x, (5, 5), border, 7)
        sums = oracles.separable_sums(x, [[1, 4, 6, 4, 1]] * 2, (2, 2))
        return oracles.quotient(sums, 256, x.dtype, oracles.mean_error(x, 25))

    image.call(
        "pyr_down", f"border='{border}', constant=7", oracle, [(n + 1) // 2 for n in image.size]
    )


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

    name, oracle, exact = p.choice(("avg_pool", mean, None), ("max_pool", largest, True))
    image.call(name, f"{window}, stride={stride}", oracle, size, exact=exact)


@step(3)
def integral(p):
    p.part_styles += ["head"] * 8
    image = Image(p, channels=(1, 1, 3, 4))
    dtype = {"u": "uint32", "i": "int32", "f": "float32"}[image.dtype.kind]
    image.call("integral", "", lambda x: oracles.integral(x, dtype), dtype=dtype)


@step(3)
def softmax(p):
    p.part_styles += ["head"] * 8
    if p.chance(0.5):
        x = _any_input(p, FLOATS)
        axis = p.choice(x.ndim - 1, p.form.randrange(x.ndim))
    else:
        shape, axis = p.choice(((2, p.side(40_000)), 1), ((p.side(300), 40), 0))
        x = p.input(shape, FLOATS)
    p.call(
        f"gcb.softmax({x}, {axis})",
        lambda x: oracles.softmax(x, axis),
        [x],
        x.shape,
        x.dtype,
        exact=False,
    )

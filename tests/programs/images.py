"""An image as the input of a step."""

import math

import numpy as np
from programs import oracles
from programs.drawing import BORDERS, NUMBERS, border_value
from programs.oracles import Bounds
from programs.program import Operand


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
        return border_value(self.p, self.x, self.channels)

    def beside(self, dtypes, has_channels):
        """Another input of a user's kernel."""
        axes = zip(self.layout, self.x.shape, strict=True)
        return self.p.input(tuple(n for axis, n in axes if has_channels or axis != "C"), dtypes)

    def as_planes(self, x):
        """An array of this image's size, as its oracles see it."""
        return x.reshape(math.prod(self.x.shape[: self.axis]) if x.ndim > 2 else 1, *self.size, -1)

    def call(self, function, arguments, oracle, size=None, *, values=(), dtype=None, **options):
        """`oracle` takes the image and then the `values`. `pick` chooses one of two results."""
        dtype = np.dtype(dtype or self.dtype)
        shape = options.pop("shape", None) or self._shape(size or self.size)
        text, inputs = self._text(function, arguments) + options.pop("pick", ""), [self.x, *values]
        options = {"exact": dtype.kind != "f", "quantization": self.x.quantization} | options
        out = text.endswith(")")
        self.p.call(text, self._adapted(oracle, shape), inputs, shape, dtype, out=out, **options)

    def filter(self, function, arguments, window, oracle, *, values=(), beside=(), **options):
        """`oracle` takes the image, and those `beside` it, with their halos."""
        p, inner = self.p, [n - each + 1 for n, each in zip(self.size, window, strict=True)]
        may_be_undefined = min(inner) > 0 and "pick" not in options
        border = p.choice(*BORDERS, "undefined" if may_be_undefined else "replicate")
        constant = border_value(p, self.x, ()) if beside else self.constant()
        values = [constant, *beside, *values]
        arguments = f"{arguments}, border='{border}', constant={values[0]}"

        def bordered(x, constant, *others):
            images = [oracles.bordered(x, window, border, constant)]
            for y in others[: len(beside)]:
                stored = oracles.cast(constant, y.dtype)
                images.append(oracles.bordered(self.as_planes(y), window, border, stored))
            return oracle(*images, *others[len(beside) :])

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
            result = oracle(self.as_planes(x), *values)
            if isinstance(result, Bounds):
                return Bounds(*(each.reshape(shape) for each in result))
            return result.reshape(shape)

        return adapted


class Volume(Image):
    """Its oracles see (volumes, depth, height, width, channels)."""

    def __init__(self, p, dtypes=NUMBERS, quantization=None):
        self.layout = p.choice("DHW", "DHW", "DHWC", "NDHWC", "NCDHW")
        lengths = {"N": 2, "C": p.choice(1, 3), "D": 3 + p.detail.randrange(9)}
        lengths["W"] = p.length(p.choice(8, 40))
        lengths["H"] = max(p.size(p.choice(100, 600)) // lengths["W"], 3) + p.detail.randrange(4)
        shape = tuple(lengths[letter] for letter in self.layout)
        self.p, self.x = p, p.input(shape, dtypes, quantization=quantization)
        self.axis, self.dtype = self.layout.index("D"), self.x.dtype
        self.size, self.channels = shape[self.axis : self.axis + 3], shape[self.axis + 3 :]

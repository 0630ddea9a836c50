"""Where the elements of a sampler's source or result lie. See `shaders/sample/placement.glsl`."""

import math
from typing import NamedTuple, Self

from gcbackend.core.bindings import bind
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import DType
from gcbackend.core.plan import VECTOR_BYTES, Binding
from gcbackend.schedules.images import Image
from gcbackend.schedules.legacy import Port, Steps

# An invocation makes all of a pixel that has at most so many channels.
FEW_CHANNELS = 4


class Strides(NamedTuple):
    """In bytes. `gap` is added to `plane` from the last plane of one picture to the next."""

    plane: int
    gap: int
    row: int
    pixel: int
    channel: int


class Placement(NamedTuple):
    image: Image
    dtype: DType
    offset: int
    strides: Strides
    # True if a pixel's channels are stored last first. Offset and strides then go in stored order.
    is_reversed: bool
    steps: Steps | None

    @classmethod
    def of(cls, port: Port, image: Image) -> Self:
        itemsize, planar = port.dtype.itemsize, image.planar_channels
        given = dict(zip(image.layout, port.strides, strict=True))
        # An axis of length 1 may come with any stride, so it gets that of a tensor with no gaps.
        pixel = given["W"] if image.width > 1 else image.channels * itemsize
        row = given["H"] if image.height > 1 else image.width * pixel
        picture = given["N"] if image.planes > planar else None
        plane = given["C"] if planar > 1 else image.height * row if picture is None else picture
        gap = 0 if picture is None else picture - planar * plane
        strides = Strides(plane, gap, row, pixel, given["C"] if image.channels > 1 else itemsize)
        offset = port.offset
        if is_reversed := strides.channel == -itemsize and image.channels <= FEW_CHANNELS:
            offset -= (image.channels - 1) * itemsize
            strides = strides._replace(channel=itemsize)
        return cls(image, port.dtype, offset, strides, is_reversed, port.steps)

    @property
    def cost(self) -> int:
        return self.steps.cost if self.steps else 0

    @property
    def needs_pictures(self) -> bool:
        """Whether the shader must know which channel of which picture a plane is."""
        return self.strides.gap != 0 or (self.steps is not None and self.steps.axis is not None)

    @property
    def is_interleaved(self) -> bool:
        """Whether the channels of a pixel follow one another."""
        return self.strides.channel == self.dtype.itemsize

    @property
    def has_runs(self) -> bool:
        """Whether the pixels of a row follow one another: whole, or in each channel's plane."""
        channels = self.image.channels if self.is_interleaved else 1
        return self.strides.pixel == channels * self.dtype.itemsize

    @property
    def row_alignment(self) -> int:
        """The largest power of two, up to a vector, at a multiple of which every row starts."""
        plane, gap, row, _, channel = self.strides
        between = [row, gap, plane * (self.image.planes > 1), channel * (not self.is_interleaved)]
        return math.gcd(VECTOR_BYTES, self.offset, *between)

    def has_aligned_cells(self, cell_bytes: int) -> bool:
        return math.gcd(self.row_alignment, self.strides.pixel) % cell_bytes == 0

    def binding(self, operand: int, planes: range, limits: Limits) -> Binding:
        """A binding around these planes, which may be too large."""
        strides, planar = self.strides, self.image.planar_channels
        # The planes that start first and last are at the ends of the first or last picture.
        seams = planes[0] - planes[0] % planar + planar, planes[-1] - planes[-1] % planar
        ends = planes[0], planes[-1], *(seam - back for seam in seams for back in (0, 1))
        starts = [i * strides.plane + i // planar * strides.gap for i in ends if i in planes]
        low, high = (self.offset + end for end in self._reach)
        return bind(operand, min(starts) + low, max(starts) + high, limits)

    @property
    def plane_bytes(self) -> int:
        low, high = self._reach
        return high - low

    @property
    def _reach(self) -> tuple[int, int]:
        """Where a plane's bytes start and stop, from its first element."""
        axes = zip(self.image.shape[1:], self.strides[2:], strict=True)
        spans = [(length - 1) * stride for length, stride in axes]
        return sum(min(n, 0) for n in spans), sum(max(n, 0) for n in spans) + self.dtype.itemsize

    def glsl(self, size: str) -> str:
        """The shader's `Placement`, in terms of its parameter `size`, to serve other shapes too."""
        plane, gap, row, pixel, channel = self.strides
        width = self.image.width, f"{size}.x"
        area = self.image.width * self.image.height, f"{size}.x * {size}.y"
        terms = _scaled(plane, *area), _scaled(gap, *area), _scaled(row, *width), _int(pixel)
        between_channels = _int(channel) if self.is_interleaved else _scaled(channel, *area)
        return f"Placement({', '.join(terms)}, {between_channels}, bool({self.is_reversed:d}))"


def _scaled(stride: int, unit: int, name: str) -> str:
    return _int(stride) if stride % unit else f"{_int(stride // unit)} * int({name})"


def _int(value: int) -> str:
    """Addresses wrap, so only the low 32 bits count."""
    return f"int({value % 2**32}u)"

"""A sampler applied to a tensor's description: what its plans and its reference agree on."""

from enum import IntEnum
from typing import NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import DType, stored_zeros
from gcbackend.core.quantization import one_scale
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.sample.sampler import Pair, Sampler


class Arithmetic(IntEnum):
    """How taps combine. See `shaders/sample/arithmetic.glsl`."""

    LARGEST = 0
    FLOAT_MEAN = 1
    NARROW_MEAN = 2
    WIDE_MEAN = 3


class Rescaling(NamedTuple):
    """From the source's quantization to the result's, named as the shader's parameters are.

    As expressions they would need a binding, and a warp with a colour has taken all four.
    """

    scale: float = 1.0
    zero_point: int = 0
    output_scale: float = 1.0
    output_zero_point: int = 0


class SampleWindow(NamedTuple):
    """All that a shader may know of a sampling, which crops of many sizes have in common.

    The fields mean what they do in `Sampler` and `Sampling`.
    """

    path: str
    taps: Pair
    stride: Pair | None
    largest: bool
    interpolates: bool
    contained: bool
    upright: bool
    has_fixed_taps: bool
    dtype: DType
    border: Border
    rescaling: Rescaling | None
    arithmetic: Arithmetic
    dropped_bits: int
    weight_bits: int
    # True if no tap is further outside the source than the source is long.
    is_near: bool

    @property
    def size(self) -> int:
        return self.taps[0] * self.taps[1]


class Sampling:
    def __init__(
        self, sampler: Sampler, image: Image, source: TensorInfo, result: TensorInfo, border: Border
    ) -> None:
        self.sampler, self.dtype, self.border = sampler, source.dtype, border
        planes, _, _, channels, layout, planar, _ = self.source = image
        planes = planes if sampler.pictures is None else sampler.pictures * planar
        self.result = Image(planes, *sampler.output_size, channels, layout, planar)
        self.taps = sampler.taps[0] * sampler.taps[1]
        # The taps of all the result's elements.
        self.reads = result.size * self.taps
        # None where the arithmetic is on stored values.
        self.rescaling = _rescaling(source, result, sampler)
        # What a constant border holds, unless an input says otherwise.
        self.zero = _zero_point(source)
        # What a blank picture holds.
        self.blank = _one_zero(result) if sampler.leaves_blanks else 0
        self.arithmetic = self._arithmetic()
        # The fraction bits that a row's sum loses, so that the whole sum fits 64 bits.
        is_long = sampler.interpolates and self.arithmetic is Arithmetic.WIDE_MEAN
        self.dropped_bits = 15 if is_long else 0

    def planes_read(self, planes: range) -> range:
        """The source's, from which these planes of the result may be made."""
        is_paired = self.source.planes == self.result.planes and not self.sampler.chooses_pictures
        return planes if is_paired else range(self.source.planes)

    @property
    def window(self) -> SampleWindow:
        sampler, image = self.sampler, self.source
        return SampleWindow(
            sampler.path,
            sampler.taps,
            sampler.stride,
            sampler.largest,
            sampler.interpolates,
            sampler.contained,
            sampler.upright,
            sampler.has_fixed_taps,
            self.dtype,
            self.border,
            self.rescaling,
            self.arithmetic,
            self.dropped_bits,
            (max(sampler.totals) - 1).bit_length(),
            sampler.is_foreseen and min(image.height, image.width) >= max(sampler.taps),
        )

    def _arithmetic(self) -> Arithmetic:
        sampler, size = self.sampler, self.dtype.itemsize
        if sampler.largest:
            return Arithmetic.LARGEST
        if self.dtype.kind == "f" or self.rescaling or (sampler.interpolates and size == 2):
            return Arithmetic.FLOAT_MEAN
        is_narrow = sampler.totals[0] * sampler.totals[1] << (8 * size) <= 1 << 32
        return Arithmetic.NARROW_MEAN if is_narrow else Arithmetic.WIDE_MEAN


def _rescaling(source: TensorInfo, result: TensorInfo, sampler: Sampler) -> Rescaling | None:
    quantization = source.quantization
    if quantization == result.quantization:
        if quantization is None or sampler.largest:
            return None
        # A mean of one channel's stored values has that channel's scale and zero point.
        if quantization.axis is not None and sampler.weights_add_up:
            return Rescaling()
    return Rescaling(*one_scale(quantization, "x"), *one_scale(result.quantization, "out"))


def _one_zero(info: TensorInfo) -> int:
    zero, *others = set(stored_zeros(info).ravel().tolist()) or {0}
    if others:
        raise ValueError("x has several zero points, but this call needs one: dequantize it first")
    return int(zero)


def _zero_point(info: TensorInfo) -> int:
    zero_point = info.quantization.zero_point if info.quantization else 0
    return zero_point if isinstance(zero_point, int) else 0

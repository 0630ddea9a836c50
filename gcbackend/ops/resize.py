"""Scaling of images.

Nearest, linear and area are samplers, in `shaders/ops/resize.comp`. The filters with more taps, or
negative weights, go to the resample schedule.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import Array, DType, is_arithmetic
from gcbackend.core.plan import WORD_BYTES, Parameter
from gcbackend.core.view import View
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import COLOUR, USUAL, example
from gcbackend.ops.pad import pad
from gcbackend.ops.picture_lists import is_picture_list, pictures_and_batch
from gcbackend.ops.pool import Pooling
from gcbackend.ops.sampling import as_image_tensor, as_pair, sample
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.resample.op import Resample
from gcbackend.schedules.resample.weights import ANTIALIASED_RADII, RADII, Filter
from gcbackend.schedules.sample.op import Sample
from gcbackend.schedules.sample.sampler import Defines, Interpolator, Pair, Sampler, Taps
from gcbackend.tensors.calls import apply, quantization_of
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor

_SAMPLED = "nearest", "linear", "area"
_INTERPOLATIONS = *_SAMPLED, *RADII
# The shader truncates three times, and must not land below an exact boundary.
_SLACK = 3


def resize(
    x: Any,
    size: Sequence[int],
    *,
    interpolation: str = "linear",
    antialias: bool = False,
    align_corners: bool = False,
    border: str | None = None,
    constant: ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Scale images to `size`, a (height, width) pair. A list of pictures of any sizes is a batch.

    `interpolation` is "nearest", "linear", "area", "cubic" or "lanczos", as in OpenCV. With
    `antialias`, "linear", "cubic" and "lanczos" average as they shrink, and give Pillow's values.
    Pixel centres lie half a pixel inside the edges, unless `align_corners` puts the first and last
    output pixels on the first and last source pixels. The default border is "replicate".
    """
    name = as_choice(interpolation, _INTERPOLATIONS, "interpolation")
    size, rule = as_pair(size, "size"), Border.of(border, constant)
    if antialias:
        _check_antialiased(name, align_corners, border)
    method = Filter(name, bool(antialias), bool(align_corners), rule)
    if not is_picture_list(x):
        return _resized(x, size, method, constant, layout, out)
    pictures, layout, out = pictures_and_batch(
        x, size, layout, out, rule is Border.UNDEFINED, constant
    )
    for number, picture in enumerate(pictures):
        _resized(picture, size, method, constant, layout, out[number])
    return out


def _check_antialiased(name: str, align_corners: bool, border: str | None) -> None:
    if name not in ANTIALIASED_RADII:
        names = ", ".join(map(repr, ANTIALIASED_RADII))
        raise ValueError(f"antialias needs one of the interpolations {names}, got {name!r}")
    if align_corners:
        raise ValueError("antialias cannot be combined with align_corners")
    if border is not None:
        raise ValueError(f"antialias reads nothing outside the image, but got border={border!r}")


def _resized(
    x: Any, size: Pair, method: Filter, constant: Any, layout: str | None, out: Tensor | None
) -> Tensor:
    x, (name, antialias, aligned, border) = as_image_tensor(x, out, constant), method
    if antialias or name in RADII:
        op = Resample(x.info, layout, size, method, quantization_of(out))
        if op.inputs[0].shape != x.shape:
            x = _padded(x, op.inputs[0], layout, border, constant)
        return apply(op, x, out=out)
    is_move = name == "nearest" and quantization_of(out) in (None, x.quantization)
    if is_move and not is_arithmetic(x.info):
        return apply(_NearestBits(x.info, layout, size, aligned), x, out=out)
    return sample("resize", x, _sampler, (size, name, aligned), layout, out, border, constant)


def _padded(
    x: Tensor, padded: TensorInfo, layout: str | None, border: Border, constant: Any
) -> Tensor:
    """`pad` finds the channels of a colour by the tensor's own layout."""
    named = TensorInfo(x.shape, x.dtype, x.quantization, Image.of(x.info, layout).layout)
    widths = [((new - old) // 2,) * 2 for old, new in zip(x.shape, padded.shape, strict=True)]
    result = pad(x._seen_as(named, view_of(x)), widths, border=border.value, constant=constant)
    return result._seen_as(padded, view_of(result))


@cached
class _NearestBits(Op):
    """For a dtype that does not compute. Its elements move as integers, a wide one as several."""

    name = "resize"

    def __init__(self, x: TensorInfo, layout: str | None, size: Pair, aligned: bool) -> None:
        self._image = image = Image.of(x, layout)
        if x.quantization and x.quantization.axis in (image.height_axis, image.width_axis):
            raise ValueError("x is quantised along an axis that resize changes: dequantize it")
        shape, self._options = image.resized(x.shape, *size), (size, "nearest", aligned)
        self.inputs = (x,)
        self.outputs = (TensorInfo(shape, x.dtype, x.quantization, result_layout(x, layout)),)
        self._unit = unit = np.dtype(f"u{min(x.dtype.itemsize, WORD_BYTES)}")
        units = TensorInfo(
            (*image.shape[:3], image.channels * x.dtype.itemsize // unit.itemsize), unit
        )
        self._sample = Sample(
            "resize", units, "NHWC", Border.REPLICATE, None, None, _sampler, *self._options
        )

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        operands, infos = [], self._sample.inputs + self._sample.outputs
        for operand, info in zip((*sources, *dests), infos, strict=True):
            view = operand.view
            shape = (*view.shape, view.itemsize // self._unit.itemsize)
            units = View(self._unit, shape, (*view.strides, self._unit.itemsize), view.offset)
            if operand.expr or not (images := units.reshaped(info.shape)):
                raise DeclinedError
            operands.append(Operand(operand.buffer, images.tidied()))
        self._sample.plan(builder, operands[:1], operands[1:])

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        x = np.ascontiguousarray(inputs[0]).view(self._unit).reshape(self._sample.inputs[0].shape)
        result = outputs[0].view(self._unit).reshape(self._sample.outputs[0].shape)
        self._sample.reference([x], [result])

    def reach(self, axis: int) -> Reach | None:
        is_scaled = axis in (self._image.height_axis, self._image.width_axis)
        return None if is_scaled else Reach((axis,))

    @property
    def settings(self) -> Hashable:
        return self._options


def _sampler(old: Pair, dtype: DType, new: Pair, interpolation: str, aligned: bool) -> Sampler:
    if interpolation != "area":
        return _PointResize(old, dtype, new, interpolation, aligned)
    if aligned:
        raise ValueError("align_corners needs an interpolation other than 'area'")
    if old[0] % new[0] or old[1] % new[1]:
        return _AreaResize(old, new)
    # The same means, from a shader that knows where its taps are.
    factors = old[0] // new[0], old[1] // new[1]
    return Pooling(old, dtype, factors, factors)


class _Spacing(NamedTuple):
    """Along one axis, output pixel i lies at `(origin + i * step) / denominator` in the source."""

    origin: int
    step: int
    denominator: int

    def positions(self, pixels: Array, bits: int) -> Array:
        """With so many bits of fraction, halves rounded up."""
        whole, rest = np.divmod(self.origin + pixels * self.step, self.denominator)
        fraction = ((rest << (bits + 1)) + self.denominator) // (2 * self.denominator)
        return np.asarray((whole << bits) + fraction)


def _centres(old: int, new: int, aligned: bool) -> _Spacing:
    if aligned:
        return _Spacing(0, old - 1, max(new - 1, 1))
    return _Spacing(old - new, 2 * old, 2 * new)


def _step_parameters(down: _Spacing, across: _Spacing) -> dict[str, Parameter]:
    x, y = (across.step << 64) // across.denominator, (down.step << 64) // down.denominator
    return {"steps": (x >> 32, x >> 64, y >> 32, y >> 64), "step_rest": (x, y)}


class _PointResize(Interpolator):
    path = "ops/resize.comp"

    def __init__(
        self, old: Pair, dtype: DType, new: Pair, interpolation: str, aligned: bool
    ) -> None:
        super().__init__(interpolation, dtype)
        self.output_size, self.contained = new, self.largest
        self.defines = {"AREA": False}
        self._is_doubled = not aligned and new == (2 * old[0], 2 * old[1])
        down, across = _centres(old[0], new[0], aligned), _centres(old[1], new[1], aligned)
        self._spacings = down, across
        # Half of the last bit of fraction makes the shader's truncation round.
        lift = _SLACK + (1 << (31 - self.bits))
        x = (across.origin << 32) // across.denominator + lift
        y = (down.origin << 32) // down.denominator + lift
        starts = {"start_x": (x, x >> 32), "start_y": (y, y >> 32)}
        self.parameters = _step_parameters(down, across) | starts

    def tile_defines(self) -> Defines:
        """An enlarged image's windows start at nearly constant distances from a tile's first."""
        if self.largest or any(each.step > each.denominator for each in self._spacings):
            return {}
        if self._is_doubled:
            # Its tiles start at even pixels, so these distances are exact.
            return {"LEADS_DOWN": "ivec4(0, 1, 1, 2)", "LEADS_ACROSS": "ivec4(0, 1, 1, 2)"}
        # How many whole source pixels 0 to 3 steps pass.
        down, across = (
            f"ivec4{tuple(i * each.step // each.denominator for i in range(4))}"
            for each in self._spacings
        )
        return {"LEADS_DOWN": down, "LEADS_ACROSS": across, "TAPS": "ivec2(3)", "THREE_TAPS": True}

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        down, across = self._spacings
        return (
            self.taps_at(down.positions(rows, self.bits)),
            self.taps_at(across.positions(columns, self.bits)),
        )


class _AreaResize(Sampler):
    """Each source pixel weighs as much as the output pixel covers of it."""

    path = "ops/resize.comp"

    def __init__(self, old: Pair, new: Pair) -> None:
        self.output_size = new
        self.defines = {"AREA": True, "START": _SLACK}
        self.general_defines = {"TAPS": "p.taps", "WEIGHT_BITS": "weight_bits()"}
        self._spacings = down, across = [
            _Spacing(0, m // math.gcd(m, n), n // math.gcd(m, n))
            for m, n in zip(old, new, strict=True)
        ]
        self.totals = down.step, across.step
        # Like OpenCV, take two taps on both axes as soon as either is enlarged.
        shrinks = old[0] >= new[0] and old[1] >= new[1]
        self.taps = (_most_taps(down), _most_taps(across)) if shrinks else (2, 2)
        self.parameters = _step_parameters(down, across) | {
            "output_pixel": (across.step, down.step),
            "source_pixel": (across.denominator, down.denominator),
        }

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        return self._taps_along(0, rows), self._taps_along(1, columns)

    def _taps_along(self, axis: int, pixels: Array) -> Taps:
        _, output_pixel, source_pixel = self._spacings[axis]
        first, uncovered = np.divmod(pixels * output_pixel, source_pixel)
        edges = np.arange(self.taps[axis], dtype=np.int64) * source_pixel - uncovered[:, None]
        weights = np.diff(np.clip(edges, 0, output_pixel), append=output_pixel)
        return Taps(first, weights, output_pixel)


def _most_taps(spacing: _Spacing) -> int:
    return ceil_div(spacing.step + spacing.denominator - 1, spacing.denominator)


EXAMPLES = [
    *(
        example(resize, kind, USUAL, COLOUR, size=(200, 300), interpolation=kind)
        for kind in _SAMPLED
    ),
    example(resize, "cubic", "uint8", COLOUR, size=(200, 300), interpolation="cubic"),
    example(resize, "antialiased", USUAL, COLOUR, size=(200, 300), antialias=True),
    example(resize, "frames", "uint8", (4, 1080, 1920, 3), size=(540, 960), antialias=True),
]

"""The op of a resize that has a pass for each axis, and an intermediate image between the two."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from gcbackend.core.box import Box
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import round_up
from gcbackend.core.numbers import FLOAT32, Array, DType, require_arithmetic
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.quantization import Quantization, one_scale
from gcbackend.core.regions import ValidRegion
from gcbackend.core.splitter import Footprint, Part, split
from gcbackend.core.view import View, dense_strides
from gcbackend.expr.operand import Operand
from gcbackend.schedules.borders import Border
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.copy.copying import plan_copy
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.resample.passes import Pass, plan_pass
from gcbackend.schedules.resample.sweep import plan_sweep
from gcbackend.schedules.resample.weights import Filter
from gcbackend.schedules.sample.sampler import Pair
from gcbackend.schedules.sample.views import PIXEL, ROW, as_images

# The host computes weights for every pixel of a side.
_LONGEST_SIDE = 1 << 20
# One invocation adds up a window, and llvmpipe ends a longer loop early.
_MOST_TAPS = 1 << 14


@cached
class Resample(Op):
    """`quantization` is `out`'s. The input is the image of `info`, with the filter's `margin`."""

    name = "resize"

    def __init__(
        self,
        info: TensorInfo,
        layout: str | None,
        size: Pair,
        method: Filter,
        quantization: Quantization | None,
    ) -> None:
        require_arithmetic(info)
        self._image = image = Image.of(info, layout)
        self._filter = method
        self._sides = {ROW: (image.height, size[0]), PIXEL: (image.width, size[1])}
        _check_sizes(method, (image.height, image.width), size)
        if info.quantization and info.quantization.axis in (image.height_axis, image.width_axis):
            raise ValueError("x is quantised along an axis that resize changes: dequantize it")
        quantization = quantization or info.quantization
        self._rescaling = _rescaling(info.quantization, quantization)
        # Pillow rounds and saturates an integer image between its passes.
        self._rounds = method.antialias and info.dtype.kind != "f" and not quantization
        padded = [old + 2 * method.margin(old, new) for old, new in self._sides.values()]
        self._padded = image._replace(height=padded[0], width=padded[1])
        self._result = image._replace(height=size[0], width=size[1])
        source_shape, shape = image.resized(info.shape, *padded), image.resized(info.shape, *size)
        self.inputs = (TensorInfo(source_shape, info.dtype, info.quantization, info.layout),)
        self.outputs = (TensorInfo(shape, info.dtype, quantization, result_layout(info, layout)),)
        self.partial = method.border is Border.UNDEFINED
        # The rows and the columns that are written.
        self._written = {
            axis: method.within(old, new, range(old)) if self.partial else range(new)
            for axis, (old, new) in self._sides.items()
        }

    @cached_property
    def _passes(self) -> list[Pass]:
        """There is none for an axis that keeps its length, unless the values must be rescaled."""
        (height, new_height), (width, new_width) = self._sides.values()
        if self._filter.antialias:
            # Pillow's order, which shows in the rounding.
            starts_down = height - new_height > max(2 * (width - new_width), 0)
        else:
            starts_down = new_height * width < height * new_width
        order = (ROW, PIXEL) if starts_down else (PIXEL, ROW)
        axes = [axis for axis in order if len(set(self._sides[axis])) > 1]
        axes = axes or [ROW] * (self._rescaling != (1, 0))
        dtype, passes = self.outputs[0].dtype, []
        is_fixed = self._rounds and dtype.itemsize == 1
        for axis in axes:
            windows = self._filter.windows(*self._sides[axis]).of(self._written[axis])
            if axis == axes[-1]:
                passes.append(Pass(axis, windows, dtype, is_fixed, *self._rescaling))
            else:
                passes.append(Pass(axis, windows, dtype if self._rounds else FLOAT32, is_fixed))
        return passes

    def _views(self, source: View, dest: View) -> tuple[View, View]:
        """As five axes, and without the pixels that are not written."""
        source, dest = as_images(source, self._padded), as_images(dest, self._result)
        return source, dest.at(self._written.get(n, range(m)) for n, m in enumerate(dest.shape))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (source,), (dest,) = sources, dests
        read, written = self._views(source.view, dest.view)
        if source.expr or dest.expr or not (_has_dense_rows(read) and _has_dense_rows(written)):
            raise DeclinedError
        if not written.size:
            return
        source, dest = Operand(source.buffer, read), Operand(dest.buffer, written)
        match self._passes:
            case []:
                plan_copy(builder, Box.of(read, written), source.number, dest.number)
            case [only]:
                plan_pass(builder, only, source, dest)
            case [first, second]:
                if not builder.tries(lambda: plan_sweep(builder, first, second, source, dest)):
                    _plan_bands(builder, first, second, source, dest)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        x, result = inputs[0].reshape(self._padded.shape), outputs[0].reshape(self._result.shape)
        rows, columns = self._written.values()
        for plane in range(len(x) if rows and columns else 0):
            values = x[None, None, plane]
            for each in self._passes:
                values = each.compute(values)
            result[plane, rows.start : rows.stop, columns.start : columns.stop] = values[0, 0]

    def reach(self, axis: int) -> Reach | None:
        is_scaled = axis in (self._image.height_axis, self._image.width_axis)
        return None if is_scaled else Reach((axis,))

    @property
    def settings(self) -> Hashable:
        return self._filter, self._result.height, self._result.width

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        if not self.partial:
            return None
        whole = self.inputs[0].shape
        region = regions[0] or ValidRegion([0] * len(whole), whole)
        anchor, shape = list(region.anchor), list(region.shape)
        for axis, sides in enumerate(self._sides.values(), self._image.height_axis):
            valid = self._filter.within(*sides, range(anchor[axis], anchor[axis] + shape[axis]))
            anchor[axis], shape[axis] = valid.start, len(valid)
        return ValidRegion(anchor, shape)


def _check_sizes(method: Filter, old: Pair, new: Pair) -> None:
    if min(old) < 1 or max(*old, *new) > _LONGEST_SIDE:
        raise ValueError(
            f"a cubic, lanczos or antialiased resize takes heights and widths from 1 to "
            f"{_LONGEST_SIDE}, but x has {old} and size is {new}"
        )
    if (taps := max(map(method.most_taps, old, new))) > _MOST_TAPS:
        raise ValueError(
            f"antialiasing from {old} to {new} would weigh {taps} pixels along an axis, and the "
            f"limit is {_MOST_TAPS}: shrink in two steps, or use interpolation='area'"
        )


def _rescaling(source: Quantization | None, result: Quantization | None) -> tuple[float, float]:
    """The gain and the bias from stored values to stored values."""
    if source == result:
        return 1.0, 0.0
    (scale, zero), (new_scale, new_zero) = one_scale(source, "x"), one_scale(result, "out")
    return scale / new_scale, new_zero - zero * scale / new_scale


def _has_dense_rows(view: View) -> bool:
    return View(view.dtype, view.shape[PIXEL:], view.strides[PIXEL:]).is_dense


def _plan_bands(
    builder: PlanBuilder, first: Pass, second: Pass, source: Operand, dest: Operand
) -> None:
    """Both passes for one band of the result after another, through one temporary."""
    down, columns = first if first.axis == ROW else second, source.view.shape[PIXEL:]

    def band(part: Part) -> tuple[Pass, View, View]:
        """The pass down, what the band reads, and its intermediate."""
        partial, rows = down.of(part[ROW], source.view.shape[ROW])
        read = source.view.at((*part[:ROW], rows, *map(range, columns)))
        shape = (partial if first is down else first).resized(read.shape)
        return partial, read, _pitched(first.dtype, shape)

    def footprints(part: Part) -> Iterator[Footprint]:
        *_, between = band(part)
        strides = (*between.strides[:PIXEL], 0, 0)
        yield Footprint(between.extent[1], builder.tuning.resample.band_bytes, strides)

    parts = list(split(tuple(map(range, dest.view.shape)), footprints))
    bands = list(map(band, parts))
    temporary = builder.temporary(max(between.extent[1] for *_, between in bands))
    for part, (partial, read, between) in zip(parts, bands, strict=True):
        passes = (partial, second) if first is down else (first, partial)
        middle = Operand(temporary, between)
        plan_pass(builder, passes[0], Operand(source.buffer, read), middle)
        plan_pass(builder, passes[1], middle, Operand(dest.buffer, dest.view.at(part)))


def _pitched(dtype: DType, shape: tuple[int, ...]) -> View:
    """Every row starts at a whole vector."""
    row = View.dense(dtype, shape[PIXEL:])
    pitch = round_up(row.nbytes, VECTOR_BYTES)
    return View(dtype, shape, dense_strides(shape[:PIXEL], pitch) + row.strides)

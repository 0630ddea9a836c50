"""Launches a product whose windows have one channel each. Its shader explains blocks and cells."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

from gcbackend.core.bindings import bind
from gcbackend.core.integers import ceil_div, divisor
from gcbackend.core.numbers import dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter, Variant
from gcbackend.core.tuning.depthwise import DepthwiseTuning
from gcbackend.core.view import View
from gcbackend.expr.addressing import with_loads_at
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.terms import Expr, Load
from gcbackend.schedules.builder import PlanBuilder, largest_group
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.matmul.product import Pair, Product

_ROW, _COLUMN, _CHANNEL = 1, 2, 3
_UNITS = {4: "uint", 8: "uvec2", 16: "uvec4"}
# llvmpipe ends an invocation's loops after 65,535 turns in all. A patch takes up to 40 in the
# smallest block, and hundreds in the others.
_MOST_TAPS, _MOST_PATCHES_IN_BLOCKS = 1024, 32


class Depthwise(NamedTuple):
    """Each view has the axes (image, row, column, channel). The weights are one image."""

    source: Load
    weights: Load
    result: Assignment
    stride: Pair
    dilation: Pair
    origin: Pair

    @staticmethod
    def of(product: Product) -> "Depthwise | None":
        """If the product is one, with its groups and their columns as one axis of channels."""
        source, weights, result = product.source, product.weights, product.result
        if len(result.shape) != 5 or weights.view.shape[-1] > 1 or product.depth > _MOST_TAPS:
            return None
        kernel = weights.view.permuted((0, 4, 2, 3, 1))
        views = source.view, kernel, result.dest.view, *(load.view for load in result.loads)
        as_images = {view: merged for view in views if (merged := _channels_merged(view))}
        if len(as_images) < len(set(views)):
            return None
        return Depthwise(
            Load(source.buffer, as_images[source.view]),
            Load(weights.buffer, as_images[kernel]),
            result.with_views(as_images.__getitem__),
            product.stride,
            product.dilation,
            product.origin,
        )

    @property
    def kernel(self) -> Pair:
        return self.weights.view.shape[_ROW], self.weights.view.shape[_COLUMN]

    @property
    def multiplier(self) -> int:
        return self.result.shape[_CHANNEL] // self.source.view.shape[_CHANNEL]

    @property
    def cell_axis(self) -> int:
        """Whichever of the channels and the columns lie closer together in the result."""
        view = self.result.dest.view
        return min(_CHANNEL, _COLUMN, key=lambda n: (view.shape[n] == 1, abs(view.strides[n])))


class _Block(NamedTuple):
    """The results that one invocation sums, and the taps that it holds at a time."""

    rows: int
    columns: int
    channels: int
    patch: Pair


class _Cells(NamedTuple):
    """A view that counts in cells."""

    shape: Sequence[int]
    strides: Sequence[int]
    start: int


def launch_depthwise(builder: PlanBuilder, work: Depthwise) -> None:
    """Each view fits a binding. Declines if the result's expression finds too few."""
    loads = work.source, work.weights, work.result.dest
    bindings = [bind(cast(int, x.buffer), *x.view.extent, builder.limits) for x in loads]
    source, weights, dest = views = [
        load.view.shifted(-binding.offset) for load, binding in zip(loads, bindings, strict=True)
    ]
    tuning, axis = builder.tuning.depthwise, work.cell_axis
    dest_lanes = _lanes(dest, axis, _most_lanes(work, tuning))
    block = _choose_block(work, dest_lanes, tuning)
    source_lanes = _source_lanes(work, block, source, dest_lanes)
    weight_lanes, taps_are_lanes = _weight_lanes(work, block, weights)
    lanes = source_lanes, weight_lanes, dest_lanes
    first_column, skew = divmod(work.origin[1], source_lanes if axis == _COLUMN else 1)
    source_cells, dest_cells = _cells(source, axis, source_lanes), _cells(dest, axis, dest_lanes)

    fused = fuse(builder, len(bindings), "uint bits, uvec4 at, uint position", finished=_end(work))
    group_size = largest_group(tuning.group_size, builder.limits)
    defines: dict[str, int | str] = {
        "GROUP_SIZE": group_size,
        "PLANAR": axis == _COLUMN,
        "ROWS": block.rows,
        "COLUMNS": block.columns,
        "CHANNELS": block.channels,
        "PATCH_ROWS": block.patch[0],
        "PATCH_COLUMNS": block.patch[1],
        "PATCHES": math.prod(work.kernel) // math.prod(block.patch),
        "KERNEL_COLUMNS": work.kernel[1],
        "MULTIPLIER": work.multiplier,
        "SKEW": skew,
        "TAPS_ARE_LANES": taps_are_lanes,
    }
    for name, step, dilation in zip(("ROW", "COLUMN"), work.stride, work.dilation, strict=True):
        defines |= {f"{name}_STEP": step, f"{name}_DILATION": dilation}
    for name, view, count in zip(("SOURCE", "WEIGHT", "DEST"), views, lanes, strict=True):
        defines[f"{name}_DTYPE"], defines[f"{name}_LANES"] = dtype_code(view.dtype), count
        defines[f"{name}_UNIT"] = _UNITS[max(count * view.itemsize, WORD_BYTES)]

    weight_cells = _cells(weights, _CHANNEL, 1)
    counts = list(map(ceil_div, dest.shape, (1, *block[:3])))
    parameters: dict[str, Parameter] = {
        "source_strides": source_cells.strides,
        "dest_strides": dest_cells.strides,
        "weight_strides": (weight_cells.start, *weight_cells.strides[1:]),
        "dest_shape": dest.shape,
        "source_size": source_cells.shape[_ROW:_CHANNEL],
        "origin": (work.origin[0] % 2**32, first_column % 2**32),
        "by_rows": divisor(counts[_ROW]),
        "by_columns": divisor(counts[_COLUMN]),
        "by_channels": divisor(counts[_CHANNEL]),
        "source_start": source_cells.start,
        "dest_start": dest_cells.start,
    }
    builder.launch(
        Variant.of("depthwise/depthwise.comp", *fused.snippets, **defines),
        parameters,
        ceil_div(math.prod(counts), group_size),
        [*bindings, *fused.bindings],
        work=dest.size * math.prod(work.kernel),
    )


def _most_lanes(work: Depthwise, tuning: DepthwiseTuning) -> int:
    """A block of columns also loads all that lies between its windows."""
    if work.cell_axis == _CHANNEL:
        return tuning.lanes
    return tuning.planar_lanes if max(work.stride) <= tuning.longest_shared_step else 1


def _choose_block(work: Depthwise, lanes: int, tuning: DepthwiseTuning) -> _Block:
    """The largest that fits the registers, and leaves enough invocations to fill the GPU."""
    is_planar, (height, width) = work.cell_axis == _COLUMN, work.kernel
    channels, least_columns = (1, lanes) if is_planar else (lanes, 1)
    # Only neighbouring taps share their loads.
    patches = [(height, width), (1, width)] * (work.dilation == (1, 1))
    patch = next((x for x in patches if math.prod(x) * channels <= tuning.most_weights), (1, 1))
    block = _Block(1, least_columns, channels, patch)
    patch_count = math.prod(work.kernel) // math.prod(patch)
    if max(work.stride) > tuning.longest_shared_step or patch_count > _MOST_PATCHES_IN_BLOCKS:
        return block
    for rows, cells in tuning.planar_blocks if is_planar else tuning.interleaved_blocks:
        larger = block._replace(rows=rows, columns=cells * least_columns)
        sums = math.prod(larger[:3])
        is_short = sums * math.prod(patch) <= tuning.most_products
        fits = sums * math.prod(work.stride) <= tuning.most_covered
        if is_short and fits and work.result.size // sums >= tuning.enough_invocations:
            return larger
    return block


def _lanes(view: View, axis: int, most: int) -> int:
    """The elements of the longest aligned cells into which an axis divides."""
    if view.strides[axis] != view.itemsize:
        return 1
    others = (view.strides[n] for n in view.varying_axes if n != axis)
    nbytes = math.gcd(VECTOR_BYTES, view.offset, view.shape[axis] * view.itemsize, *others)
    return min(nbytes // view.itemsize, most)


def _source_lanes(work: Depthwise, block: _Block, source: View, most: int) -> int:
    if work.cell_axis == _CHANNEL:
        return _lanes(source, _CHANNEL, most) if work.multiplier == 1 else 1
    return _lanes(source, _COLUMN, most) if block.patch[1] == work.kernel[1] else 1


def _weight_lanes(work: Depthwise, block: _Block, weights: View) -> tuple[int, bool]:
    """Also whether they are taps, as in PyTorch's order, and not channels."""
    by_channel = weights.permuted((0, _CHANNEL, _ROW, _COLUMN))
    if block.channels > 1 and block.patch == work.kernel and by_channel.is_dense:
        flat = View.dense(weights.dtype, [weights.size], weights.offset)
        return _lanes(flat, 0, block.channels), True
    return _lanes(weights, _CHANNEL, block.channels), False


def _end(work: Depthwise) -> Expr:
    """`fuse` finds what varies only with the channel, and the rest is looked up."""
    result = work.result
    loads = [x for x in result.loads if x.view.varying_axes not in ([], [_CHANNEL])]
    return with_loads_at(result.expr, loads, result.shape, ("at.x", "at.y", "at.z", "at.w"))


def _cells(view: View, axis: int, lanes: int) -> _Cells:
    shape, strides = list(view.shape), list(view.strides)
    shape[axis] //= lanes
    strides[axis] *= lanes
    nbytes = lanes * view.itemsize
    return _Cells(shape, [stride // nbytes % 2**32 for stride in strides], view.offset // nbytes)


def _channels_merged(view: View) -> View | None:
    """From (groups, images, rows, columns, channels of a group)."""
    groups, *pixels, each = view.shape
    return view.permuted((1, 2, 3, 0, 4)).reshaped((*pixels, groups * each))

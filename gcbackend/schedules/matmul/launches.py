"""One launch for a product that fits a device."""

from gcbackend.core.bindings import bind
from gcbackend.core.box import axes_table
from gcbackend.core.integers import ceil_div
from gcbackend.core.numbers import dtype_code
from gcbackend.core.plan import Parameter, Variant
from gcbackend.core.view import View
from gcbackend.expr.addressing import with_loads_at
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Expr, cost_of
from gcbackend.schedules.builder import (
    INSTRUCTIONS_A_READ,
    PlanBuilder,
    largest_group,
    table_bytes,
)
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.matmul.product import Product, by_column, fused_axes, has_vectors
from gcbackend.schedules.matmul.tiles import QUAD, Tiling

_BATCH, _ROWS = slice(-4), slice(-4, -1)
# The shader's `window` has so many bits for the width, and as many for the channels.
WINDOW_BITS = 16


def launch(
    builder: PlanBuilder, product: Product, tiling: Tiling | None, accumulates: bool = False
) -> None:
    """With no tiling, each invocation sums by itself. Declines if the epilogue finds no binding."""
    plain = product.without_windows()
    product, limits = plain or product, builder.limits
    source, weights, dest = views = product.views
    source_rows, dest_rows = fused_axes(_ROWS, source), fused_axes(_ROWS, dest)
    batch, is_windowed = fused_axes(_BATCH, *views), not plain or len(source_rows) > 1

    loads = product.source, product.weights, product.result.dest
    bindings = [bind(Operand(*load).number, *load.view.extent, limits) for load in loads]
    table = None
    if len(batch) > 1 or len(dest_rows) > 1:
        words = axes_table(batch) + axes_table(batch, (2, 2)) + axes_table(dest_rows, (0, 0))
        table = bytearray(table_bytes(words))
    variables = "uint bits, uint batch, uint row, uint position"
    fused = fuse(builder, 3 + (table is not None), variables, table, epilogue=_epilogue(product))
    tables = [] if table is None else [builder.table(bytes(table))]

    cell, run = tiling.cell if tiling else QUAD, QUAD if has_vectors(dest, QUAD) else 1
    has_column_cells = has_vectors(by_column(weights), cell) and bool(tiling or run == cell)
    defines = {
        "DTYPE": dtype_code(source.dtype),
        "CELL": cell,
        "WINDOWED": is_windowed,
        "SOURCE_VECTORS": has_vectors(source, cell),
        "WEIGHT_VECTORS": has_vectors(weights, cell) or has_column_cells,
        "CELL_COLUMNS": cell if has_column_cells else 1,
        "BATCH_RANK": len(batch),
        "ROW_RANK": len(dest_rows),
        "RESULT_BYTES": dest.itemsize,
        "RUN": run,
        "ACCUMULATES": accumulates,
    }
    if tiling:
        path, groups = tiling.path, tiling.groups(product)
        defines |= tiling.defines
        defines["PREFETCHES"] = builder.tuning.matmul.prefetches
        defines["SOURCE_ACROSS"] = _lies_across(source, source_rows[-1].strides[0])
        defines["WEIGHTS_ACROSS"] = _lies_across(weights, weights.strides[-4] // weights.itemsize)
        defines["DEST_ACROSS"] = _lies_across(dest, dest_rows[-1].strides[0])
        work = groups * tiling.reads(product.depth)
    else:
        size = defines["GROUP_SIZE"] = largest_group(builder.tuning.gpu.group_size, limits)
        path, groups = "matmul/direct.comp", ceil_div(dest.size // run, size)
        work = 2 * dest.size * product.depth
    work += dest.size * (1 + cost_of(product.result.expr) // INSTRUCTIONS_A_READ)

    parameters = _window_parameters(product)
    if not is_windowed:
        parameters["source_strides"] = source_rows[0].strides[0], 0, _in_shader_order(source)[2]
    placed = zip(views, bindings, strict=True)
    parameters |= {
        "starts": tuple(
            (view.offset - binding.offset) // view.itemsize for view, binding in placed
        ),
        "batch_strides": batch[-1].strides,
        "row_stride": dest_rows[-1].strides[0],
        "column_stride": dest.strides[-1] // dest.itemsize,
    }
    shader = Variant.of(path, *fused.snippets, **defines)
    builder.launch(shader, parameters, groups, [*bindings, *tables, *fused.bindings], work)


def _lies_across(view: View, line_stride: int) -> bool:
    """Whether lines that are so many elements apart lie closer than the last axis's elements."""
    return view.shape[-1] > 1 and 0 < abs(line_stride) * view.itemsize < abs(view.strides[-1])


def _epilogue(product: Product) -> Expr:
    """`fuse` finds what varies only with the column, and the rest is looked up."""
    result, column_axis = product.result, len(product.result.shape) - 1
    loads = [load for load in result.loads if load.view.varying_axes not in ([], [column_axis])]
    shape = product.batches, product.rows, product.columns
    return with_loads_at(result.expr, loads, shape, ("batch", "row", "position"))


def _window_parameters(product: Product) -> dict[str, Parameter]:
    source, weights, dest = product.views
    return {
        "batches": product.batches,
        "rows": product.rows,
        "columns": product.columns,
        "depth": product.depth,
        "size": dest.shape[-2:-4:-1],
        "source_size": source.shape[-2:-4:-1],
        "stride": product.stride[::-1],
        "origin": product.origin[::-1],
        "dilation": product.dilation[::-1],
        "window": weights.shape[-2] << WINDOW_BITS | weights.shape[-1],
        "source_strides": _in_shader_order(source),
        "weight_strides": _in_shader_order(weights),
    }


def _in_shader_order(view: View) -> tuple[int, ...]:
    return tuple(view.strides[axis] // view.itemsize for axis in (-2, -3, -1, -4))

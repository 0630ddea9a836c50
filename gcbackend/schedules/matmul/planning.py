"""Turns a product into launches that fit a device."""

from functools import partial

import numpy as np

from gcbackend.core.numbers import FLOAT32
from gcbackend.core.target import Target
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.terms import Constant, Expr, Load, applied
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.depthwise import Depthwise, launch_depthwise
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.matmul.costs import Strategy, choose_strategy, least_cycles, packed
from gcbackend.schedules.matmul.launches import WINDOW_BITS, launch
from gcbackend.schedules.matmul.product import SUM, Product, has_vectors
from gcbackend.schedules.matmul.tiles import QUAD, Tiling, most_depth


def plan_product(builder: PlanBuilder, product: Product, may_slice: bool = True) -> None:
    if not product.result.size:
        return
    if not (product.depth and product.source.view.size):
        _finish(builder, product, Constant(FLOAT32, 0))
        return
    strategy = Strategy(None)
    if not Depthwise.of(product):
        product = _quicker_way_round(product, builder.target)
        strategy = choose_strategy(product, builder.target, may_slice)
    loads = zip((product.source, product.weights), strategy.packs, strict=True)
    source, weights = (_pack(builder, x, strategy.padding) if packs else x for x, packs in loads)
    product = product._replace(source=source, weights=weights)
    if strategy.slice_channels:
        _plan_slices(builder, product, strategy.tiling, strategy.slice_channels)
    else:
        _plan_sums(builder, product, strategy.tiling)


def _quicker_way_round(product: Product, target: Target) -> Product:
    """Planes of pixels move in vectors only as columns."""
    if has_vectors(product.result.dest.view, QUAD):
        return product
    other = product.transposed()
    if not (other and has_vectors(other.result.dest.view, QUAD)):
        return product
    return min(other, product, key=partial(least_cycles, target=target))


def _pack(builder: PlanBuilder, load: Load, padding: int) -> Load:
    channels = load.view.shape[-1]
    view = packed(load.view, channels + padding)
    buffer, varying = builder.temporary(view.extent[1]), view.varying_axes
    lines = [range(length if axis in varying else 1) for axis, length in enumerate(view.shape[:-1])]
    own, added = (*lines, range(channels)), (*lines, range(channels, channels + padding))
    plan_map(builder, Assignment(Load(buffer, view.at(own)), Load(load.buffer, load.view.at(own))))
    plan_map(builder, Assignment(Load(buffer, view.at(added)), Constant(view.dtype, 0)))
    return Load(buffer, view)


def _plan_slices(
    builder: PlanBuilder, product: Product, tiling: Tiling | None, channels: int
) -> None:
    """Slices of the channels are a batch. Their sums are then multiplied by ones, to add them."""
    count, rest = divmod(product.source.view.shape[-1], channels)
    buffer, sums = _temporary(builder, (count + bool(rest), *product.result.shape))
    for slices, length in (range(count), channels), (range(count, count + 1), rest):

        def sliced(load: Load, slices: range = slices, length: int = length) -> Load:
            dtype, shape, strides, offset = load.view
            step = channels * strides[-1]
            shape = len(slices), *shape[:-1], length
            return Load(
                load.buffer, View(dtype, shape, (step, *strides), offset + slices[0] * step)
            )

        if length:
            result = Assignment(Load(buffer, sums.at((slices, *product.whole[:-3]))), SUM)
            source, weights = sliced(product.source), sliced(product.weights)
            _plan_sums(builder, Product(source, weights, result, *product[3:]), tiling)

    *batch, columns = product.whole[:-3]
    slices_last = sums.permuted([*range(1, len(sums.shape)), 0])
    terms = slices_last.at((*batch, columns, None, None, range(sums.shape[0])))
    ones = View.dense(FLOAT32, ()).broadcast_to((*terms.shape[:-4], 1, 1, 1, sums.shape[0]))
    one = builder.table(np.float32(1).tobytes())
    result = product.result.with_views(lambda view: view.at((*batch, None, None, None, columns)))
    total = Product(Load(one.buffer, ones), Load(buffer, terms), result)
    plan_product(builder, total, may_slice=False)


def _plan_sums(builder: PlanBuilder, product: Product, tiling: Tiling | None) -> None:
    if not builder.tries(partial(_plan_parts, builder, product, tiling)):
        # The sums take several launches, or the epilogue needs bindings that the operands have.
        sums = _temporary(builder, product.result.shape)
        _plan_parts(builder, product._replace(result=Assignment(sums, SUM)), tiling)
        _finish(builder, product, sums)


def _plan_parts(builder: PlanBuilder, product: Product, tiling: Tiling | None) -> None:
    """Parts of a sum are added up in the destination, which takes no epilogue."""
    for part in product.parts(builder.limits, min(most_depth(tiling), (1 << WINDOW_BITS) - 1)):
        piece = product.within(part)
        if piece.depth < product.depth and product.result.expr != SUM:
            raise DeclinedError
        if piece.depth == product.depth and (depthwise := Depthwise.of(piece)):
            launch_depthwise(builder, depthwise)
        else:
            launch(builder, piece, tiling, accumulates=any(taps.start for taps in part[-3:]))


def _temporary(builder: PlanBuilder, shape: tuple[int, ...]) -> Load:
    view = View.dense(FLOAT32, shape)
    return Load(builder.temporary(view.nbytes), view)


def _finish(builder: PlanBuilder, product: Product, sums: Expr) -> None:
    """The epilogue as a map."""
    plan_map(builder, Assignment(product.result.dest, applied(product.result.expr, sums)))

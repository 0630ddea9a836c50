"""Turns a product into launches that fit a device."""

from functools import partial

from gcbackend.core.numbers import FLOAT32
from gcbackend.core.view import View
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.terms import Constant, Expr, Load, applied
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.depthwise import Depthwise, launch_depthwise
from gcbackend.schedules.map.planning import plan_map
from gcbackend.schedules.matmul.launches import WINDOW_BITS, launch
from gcbackend.schedules.matmul.product import SUM, Product
from gcbackend.schedules.matmul.tiles import Tiling, choose_tiling, most_depth


def plan_product(builder: PlanBuilder, product: Product) -> None:
    if not product.result.size:
        return
    if not (product.depth and product.source.view.size):
        _finish(builder, product, Constant(FLOAT32, 0))
        return
    tiling = choose_tiling(product, builder.target)
    if not builder.tries(partial(_plan_parts, builder, product, tiling, may_accumulate=False)):
        # The sums take several launches, or the epilogue needs bindings that the operands have.
        sums = _temporary(builder, product.result.shape)
        _plan_parts(builder, product._replace(result=Assignment(sums, SUM)), tiling, True)
        _finish(builder, product, sums)


def _plan_parts(
    builder: PlanBuilder, product: Product, tiling: Tiling | None, may_accumulate: bool
) -> None:
    for part in product.parts(builder.limits, min(most_depth(tiling), (1 << WINDOW_BITS) - 1)):
        piece = product.within(part)
        if piece.depth < product.depth and not may_accumulate:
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

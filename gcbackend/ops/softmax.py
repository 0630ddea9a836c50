"""Softmax along any axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_axis
from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div, power_of_two_up
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array, real_values, require_arithmetic, stored_values
from gcbackend.core.quantization import Quantization, one_scale
from gcbackend.core.tuning import LEAST, ROWS
from gcbackend.core.tuning.reduce import ReduceTuning
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import GREY, REAL, example
from gcbackend.schedules.bands import bands
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.reduce.lines import (
    Lines,
    Team,
    bind_state,
    dequantizer,
    largest_team_group,
    quantizer,
)
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.tensor import Tensor


def softmax(x: Any, axis: int = -1, *, out: Tensor | None = None) -> Tensor:
    """`exp(x) / sum(exp(x))` along an axis of a float or quantised tensor, without overflow.

    A quantised result has steps of 1/256 from the dtype's lowest value, unless `out` has its own.
    """
    (x,) = as_tensors(x, out=out)
    return apply(Softmax(x.info, as_axis(axis, x.ndim), quantization_of(out)), x, out=out)


@cached
class Softmax(Op):
    """`axis` counts from the front, and `quantization` is `out`'s."""

    name = "softmax"

    def __init__(self, info: TensorInfo, axis: int, quantization: Quantization | None) -> None:
        require_arithmetic(info)
        if info.dtype.kind != "f" and info.quantization is None:
            raise TypeError(
                f"x has dtype {info.dtype}, but softmax takes float16, float32 or a quantised "
                "tensor: use cast(x, 'float32')"
            )
        if info.quantization and not quantization:
            quantization = Quantization(1 / 256, np.iinfo(info.dtype).min)
        output = TensorInfo(info.shape, info.dtype, quantization, info.layout)
        one_scale(info.quantization, "x")
        one_scale(output.quantization, "out")
        self.inputs, self.outputs, self._axis = (info,), (output,), axis

    def reach(self, axis: int) -> Reach | None:
        return None if axis == self._axis else Reach((axis,))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        lines = Lines.of(sources[0], dests[0], self.inputs[0].shape, self._axis)
        # The team decides the order of the sum, and no row of tuning may change an integer.
        is_fixed = self.outputs[0].quantization and builder.tuning is not LEAST
        tuning = ROWS["generic"] if is_fixed else builder.tuning
        team = holding_team(lines, tuning.reduce, builder.limits)
        bundles = lines.bundles(team.size * team.cells, builder.limits)
        state = bind_state(builder, bundles)
        for segments in bundles:
            for measures in (True, False) if state else (False,):
                for segment in segments:
                    source, dest = segment.bindings(builder.limits)
                    bindings = [source, *state] if measures else [source, dest, *state]
                    fused = fuse(
                        builder,
                        len(bindings),
                        "uint bits",
                        dequantized=dequantizer(*self.inputs),
                        quantized=quantizer(*self.outputs),
                    )
                    shader = segment.shader(
                        "ops/softmax.comp",
                        # The shader relies on having no cell to spare.
                        team._replace(cells=ceil_div(segment.cells, team.size)),
                        fused,
                        SEGMENTED=bool(state),
                        MEASURE=measures,
                        SAME_START=len(set(segment.starts(builder.limits))) == 1,
                    )
                    segment.launch(builder, shader, team, [*bindings, *fused.bindings])

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x,), (result,) = self.inputs, self.outputs
        for band in bands(x.shape, [self._axis - x.ndim]):
            real = real_values(inputs[0][band], x).astype(np.float64)
            powers = np.exp(real - real.max(self._axis, keepdims=True))
            shares = powers / powers.sum(self._axis, keepdims=True)
            outputs[0][band] = stored_values(shares, result)


def holding_team(lines: Lines, tuning: ReduceTuning, limits: Limits) -> Team:
    """For shaders/reduce/held.glsl."""
    if lines.along:
        size = power_of_two_up(lines.cells)
        if size > tuning.one_cell_team:
            size = min(size // 2, tuning.two_cell_team)
        teams, size = 1, max(size, lines.team_size(tuning.cells_along))
    else:
        teams, size = tuning.neighbouring_teams, lines.team_size(tuning.cells_across)
    largest = largest_team_group(tuning.largest_softmax_group, limits)
    size = min(size, largest // teams)
    return Team(size, tuning.most_softmax_cells, min(max(tuning.group_size, size * teams), largest))


EXAMPLES = [
    example(softmax, "", REAL, (64, 1000)),
    example(softmax, "long", "float32", (2, 1 << 22)),
    example(softmax, "columns", "float32", GREY, axis=0),
]

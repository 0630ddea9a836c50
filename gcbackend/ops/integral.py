"""The integral image: running sums across, and then down in place."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, real_values, require_arithmetic
from gcbackend.core.quantization import one_scale
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Expr
from gcbackend.ops.examples import GREY, USUAL, example
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.fusion import fuse
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.reduce.lines import (
    Lines,
    Team,
    bind_state,
    dequantizer,
    largest_team_group,
)
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor

_SUM_DTYPES = {"u": "uint32", "i": "int32", "f": "float32"}
# A round is up to a hundred loop iterations, of which some drivers allow 32,768.
_MOST_ROUNDS = 256


def integral(x: Any, *, layout: str | None = None, out: Tensor | None = None) -> Tensor:
    """For each pixel, the sum of it and all above and to its left, channel by channel.

    Integers give uint32 or int32 sums, which wrap. Floats and quantised values give float32.
    """
    (x,) = as_tensors(x, out=out)
    return apply(Integral(x.info, layout), x, out=out)


@cached
class Integral(Op):
    name = "integral"

    def __init__(self, info: TensorInfo, layout: str | None) -> None:
        require_arithmetic(info)
        one_scale(info.quantization, "x")
        dtype = _SUM_DTYPES["f" if info.quantization else info.dtype.kind]
        output = TensorInfo(info.shape, dtype, layout=result_layout(info, layout))
        self.inputs, self.outputs = (info,), (output,)
        self._image = Image.of(info, layout)

    def reach(self, axis: int) -> Reach | None:
        summed = self._image.height_axis, self._image.width_axis
        return None if axis in summed else Reach((axis,))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (source,), (dest,), shape = sources, dests, self._image.shape
        _scan(builder, Lines.of(source, dest, shape, 2), dequantizer(*self.inputs), in_place=False)
        if self._image.height > 1:
            _scan(builder, Lines.of(dest, dest, shape, 1), None, in_place=True)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        values, dtype = inputs[0], outputs[0].dtype
        if dtype.kind == "f":
            values, dtype = real_values(values, self.inputs[0]), np.dtype(np.float64)
        across = values.cumsum(self._image.width_axis, dtype)
        outputs[0][...] = across.cumsum(self._image.height_axis, dtype)


def _scan(builder: PlanBuilder, lines: Lines, dequantized: Expr | None, in_place: bool) -> None:
    team = _choose_team(lines, builder)
    bundles = lines.bundles(team.size * team.cells * _MOST_ROUNDS, builder.limits)
    state = bind_state(builder, bundles)
    for segments in bundles:
        for segment in segments:
            source, dest = segment.bindings(builder.limits)
            bindings = [dest, *state] if in_place else [dest, source, *state]
            fused = fuse(builder, len(bindings), "uint bits", dequantized=dequantized)
            defines = {"SEGMENTED": bool(state), "IN_PLACE": in_place}
            shader = segment.shader("ops/scan.comp", team, fused, **defines)
            segment.launch(builder, shader, team, [*bindings, *fused.bindings])


def _choose_team(lines: Lines, builder: PlanBuilder) -> Team:
    tuning = builder.tuning.reduce
    if lines.columns <= tuning.most_interleaved:
        group_size = largest_team_group(tuning.group_size, builder.limits)
        return Team(min(lines.team_size(1), group_size), 1, group_size)
    # The ends of a scattered run waste part of an access, so it is twice as long.
    teams = tuning.neighbouring_teams * (1 + lines.scattered)
    group_size = largest_team_group(tuning.largest_scan_team * teams, builder.limits)
    size = min(lines.team_size(tuning.cells_across), group_size // teams)
    return Team(size, tuning.cells_across, group_size)


EXAMPLES = [example(integral, "", USUAL, GREY)]

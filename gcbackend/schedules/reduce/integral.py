"""The integral image: running sums across, and then down in place."""

from collections.abc import Sequence

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array, dtype_code, real_values, require_arithmetic
from gcbackend.core.plan import Binding, Plan, Shader
from gcbackend.core.target import Target
from gcbackend.schedules.builder import PlanBuilder, largest_group
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.op import cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.reduce.lines import Cut, Lines, Team, bind_state
from gcbackend.schedules.scales import Scales

_SOURCE, _RESULT = 0, 1
_SUM_BYTES = 4
_SUM_DTYPES = {"u": "uint32", "i": "int32", "f": "float32"}
# A stride is up to a hundred loop iterations, of which some drivers allow 32,768.
_MOST_STRIDES = 256


@cached
class Integral(LegacyOp):
    name = "integral"

    def __init__(self, info: TensorInfo, layout: str | None) -> None:
        require_arithmetic(info)
        dtype = _SUM_DTYPES["f" if info.quantization else info.dtype.kind]
        output = TensorInfo(info.shape, dtype, layout=result_layout(info, layout))
        self.inputs, self.outputs = (info,), (output,)
        self._image = Image.of(info, layout)
        self._scales = Scales.between(info, self.outputs[0])

    def reach(self, axis: int) -> Reach | None:
        summed = self._image.height_axis, self._image.width_axis
        return None if axis in summed else Reach((axis,))

    def legacy_plan(self, limits: Limits) -> Plan:
        planes, height, width, channels = self._image.shape
        passes = Lines(planes * height, width, channels), Lines(planes, height, width * channels)
        teams = [_choose_team(lines, limits) for lines in passes]
        cuts = [
            Cut(lines, _SUM_BYTES, team.size * team.steps * _MOST_STRIDES, limits)
            for lines, team in zip(passes, teams, strict=True)
        ]
        builder = PlanBuilder(2, Target(limits))
        state = bind_state(builder, *cuts)
        self._scan(builder, cuts[0], teams[0], state, _SOURCE)
        if height > 1:
            self._scan(builder, cuts[1], teams[1], state, _RESULT)
        return builder.finish()

    def _scan(
        self, builder: PlanBuilder, cut: Cut, team: Team, state: list[Binding], operand: int
    ) -> None:
        info, in_place = (self.inputs + self.outputs)[operand], operand == _RESULT
        shader = Shader.variant(
            "reduce/scan.comp",
            DTYPE=dtype_code(info.dtype),
            QUANTISED=info.quantization is not None,
            IN_PLACE=in_place,
            **cut.defines(team),
        )
        for segments in cut.bundles():
            for segment in segments:
                source = segment.binding(operand, info.dtype.itemsize, builder.limits)
                result = segment.binding(_RESULT, _SUM_BYTES, builder.limits)
                starts = {
                    "source_start": segment.start_in(source, info.dtype.itemsize),
                    "result_start": segment.start_in(result, _SUM_BYTES),
                }
                bindings = [result] if in_place else [result, source]
                parameters = segment.parameters | self._scales._asdict() | starts
                bindings += state * cut.segmented
                builder.launch(shader, parameters, segment.groups(team), bindings, segment.elements)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        values, dtype = inputs[0], outputs[0].dtype
        if dtype.kind == "f":
            values, dtype = real_values(values, self.inputs[0]), np.dtype(np.float64)
        across = values.cumsum(self._image.width_axis, dtype)
        outputs[0][...] = across.cumsum(self._image.height_axis, dtype)


def _choose_team(lines: Lines, limits: Limits) -> Team:
    # Few lines side by side are one stretch of memory, as a line along the innermost axis is.
    if lines.columns <= 4:
        return Team(min(lines.team_size(1), 128), 1, group_size=128)
    # More are read in runs of eight cells, or sixteen where a run's ends waste part of an access.
    teams = 16 if lines.scattered else 8
    group_size = largest_group(32 * teams, limits)
    return Team(min(lines.team_size(8), group_size // teams), 8, group_size)

"""Softmax along any axis."""

import math
from collections.abc import Sequence

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.integers import ceil_div
from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array, dtype_code, real_values, require_arithmetic, stored_values
from gcbackend.core.plan import Plan, Shader
from gcbackend.core.quantization import Quantization
from gcbackend.core.target import Target
from gcbackend.schedules.bands import bands, scaled_axes
from gcbackend.schedules.builder import PlanBuilder, largest_group
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.op import cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.reduce.lines import Cut, Lines, Team, bind_state
from gcbackend.schedules.scales import Scales

_SMALLEST_GROUP, _LARGEST_GROUP = 128, 512
# A hundred floats: what the registers of each of 512 invocations hold on a large GPU.
_MOST_STEPS = 25


@cached
class Softmax(LegacyOp):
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
        self.inputs, self.outputs = (info,), (output,)
        self._axis, self._scales = axis, Scales.between(info, output)

    def reach(self, axis: int) -> Reach | None:
        return None if axis == self._axis else Reach((axis,))

    def legacy_plan(self, limits: Limits) -> Plan:
        (info,), axis = self.inputs, self._axis
        shape, itemsize = info.shape, info.dtype.itemsize
        lines = Lines(math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
        team = _choose_team(lines, limits)
        cut = Cut(lines, itemsize, team.size * team.steps, limits)
        builder = PlanBuilder(2, Target(limits))
        state = bind_state(builder, cut)
        for segments in cut.bundles():
            for measure in (True, False) if cut.segmented else (False,):
                for segment in segments:
                    # The shader relies on having no step to spare.
                    steps = ceil_div(lines.cells(segment.steps), team.size)
                    shader = Shader.variant(
                        "reduce/softmax.comp",
                        MEASURE=measure,
                        DTYPE=dtype_code(info.dtype),
                        QUANTISED=info.quantization is not None,
                        **cut.defines(team._replace(steps=steps)),
                    )
                    source, result = (segment.binding(i, itemsize, limits) for i in range(2))
                    start = segment.start_in(source, itemsize)
                    starts = {"source_start": start, "result_start": start}
                    parameters = segment.parameters | self._scales._asdict() | starts
                    bindings = [source, *state] if measure else [source, result, *state]
                    builder.launch(
                        shader, parameters, segment.groups(team), bindings, segment.elements
                    )
        return builder.finish()

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        (x,), (result,) = self.inputs, self.outputs
        for band in bands(x.shape, [self._axis - x.ndim, *scaled_axes(x, result)]):
            real = real_values(inputs[0][band], x).astype(np.float64)
            powers = np.exp(real - real.max(self._axis, keepdims=True))
            shares = powers / powers.sum(self._axis, keepdims=True)
            outputs[0][band] = stored_values(shares, result)


def _choose_team(lines: Lines, limits: Limits) -> Team:
    # Lines side by side are read in runs of eight cells.
    teams, steps = (1, 4) if lines.along else (8, 8)
    most_invocations = largest_group(_LARGEST_GROUP, limits)
    size = min(max(lines.team_size(steps), _least_team(lines)), most_invocations // teams)
    return Team(size, _MOST_STEPS, max(_SMALLEST_GROUP, size * teams))


def _least_team(lines: Lines) -> int:
    """Short rows are spread thinly, so that neighbouring invocations read neighbouring cells."""
    if not lines.along:
        return 1
    one_cell_each = 1 << (lines.cells(lines.steps) - 1).bit_length()
    return one_cell_each if one_cell_each <= 4 else min(one_cell_each // 2, 16)

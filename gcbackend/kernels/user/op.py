"""What a device runs for a user's kernel. Unless it is shown to be safe, it is checked."""

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, cast

from gcbackend.core.numbers import Array
from gcbackend.core.plan import VECTOR_BYTES, Binding, Shader
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.kernels.user.expression import user_expression
from gcbackend.kernels.user.formula import UserFormula
from gcbackend.kernels.user.survey import survey
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.error_flag import ERROR_FLAG
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.stencil.op import Stencil


class UserStencil(Op):
    """If it is checked, its second output is an error flag, for a bad read or a loop cut short."""

    def __init__(self, stencil: Stencil) -> None:
        self._stencil, self._formula = stencil, cast(UserFormula, stencil.formula)
        self.name, self.inputs, self.partial = stencil.name, stencil.inputs, stencil.partial
        self._is_checked = bool(stencil.inputs[0].size) and not self._is_safe()
        self.outputs = (*stencil.outputs, ERROR_FLAG) if self._is_checked else stencil.outputs

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if self._is_checked:
            error_flag = Binding(dests[1].number, 0, VECTOR_BYTES)
            builder.launch(Shader("kernels/clear_error_flag.comp"), {}, 1, (error_flag,))
        self._stencil.plan(builder, sources, dests)

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment] | None:
        if (
            self._is_checked
            or self.partial
            or any(x.quantization for x in self.inputs + self.outputs)
        ):
            return None
        params = None if self._formula.params is None else sources[-1]
        layout, dtype = self._stencil.image.layout, self.outputs[0].dtype
        expr = user_expression(self._formula, sources[0], params, layout, dtype)
        return None if expr is None else [Assignment(dests[0].load, expr)]

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self._stencil.reference(inputs, outputs)

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        return self._stencil.valid_region(regions)

    def reach(self, axis: int) -> Reach | None:
        return self._stencil.reach(axis)

    @property
    def settings(self) -> Hashable:
        return self._stencil.settings

    def _is_safe(self) -> bool:
        """This takes the compiler, and raises ShaderError for a mistake in the GLSL."""
        formula, image = self._formula, self._stencil.image
        channels = image.channels * image.planar_channels
        found = survey(formula.code, formula.types, channels)
        # The survey sees only Vulkan's branch of such a condition.
        return found.is_safe(formula.border_size, channels) and "VULKAN" not in formula.code.text


on_gpu = cached(UserStencil)


def on_reference_device(stencil: Stencil, reference: Callable[..., Any] | None) -> Op:
    twin = copy.copy(stencil)
    twin.formula = replace(cast(UserFormula, stencil.formula), function=reference)
    return twin

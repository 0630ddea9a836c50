"""What a device runs for a user's kernel. Unless it is shown to be safe, it is checked."""

import copy
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, cast

from gcbackend.core.numbers import Array
from gcbackend.core.plan import VECTOR_BYTES, Binding, Variant
from gcbackend.core.regions import ValidRegion
from gcbackend.expr.assignment import Assignment
from gcbackend.expr.operand import Operand
from gcbackend.kernels.user.expression import user_expression
from gcbackend.kernels.user.formula import UserFormula
from gcbackend.kernels.user.survey import survey
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.copy.error_flag import ERROR_FLAG
from gcbackend.schedules.map.planning import fits_a_launch, plan_map
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.stencil.op import Windowed


class UserStencil(Op):
    """If it is checked, its second output is an error flag, for a bad read or a loop cut short."""

    def __init__(self, stencil: Windowed) -> None:
        self._stencil, self._formula = stencil, cast(UserFormula, stencil.formula)
        self.name, self.inputs, self.partial = stencil.name, stencil.inputs, stencil.partial
        self._is_checked = bool(stencil.outputs[0].size) and not self._is_safe()
        self.outputs = (*stencil.outputs, ERROR_FLAG) if self._is_checked else stencil.outputs

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        if self._is_checked:
            error_flag = Binding(dests[1].number, 0, VECTOR_BYTES)
            builder.launch(Variant("kernels/clear_error_flag.comp"), {}, 1, (error_flag,))
        # A map vectorises any number of channels, and the pixels schedule only a few.
        if not self._formula.is_filter and not any(x.expr for x in (*sources, *dests)):
            for assignment in self.assignments(sources, dests) or ():
                if fits_a_launch(assignment, builder.target):
                    return plan_map(builder, assignment)
        return self._stencil.plan(builder, sources, dests)

    def assignments(
        self, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> Sequence[Assignment] | None:
        images = self._stencil.images
        if (
            self._is_checked
            or any(image != self._stencil.image for image in images)
            or self.partial
            or any(x.quantization for x in self.inputs + self.outputs)
        ):
            return None
        params = None if self._formula.params is None else sources[-1]
        layout, dtype = self._stencil.image.layout, self.outputs[0].dtype
        expr = user_expression(self._formula, sources[: len(images)], params, layout, dtype)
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
        formula, own = self._formula, self._stencil.image.all_channels
        counts = formula.readable_channels(self._stencil.images)
        found = survey(formula.code, formula.types, own)
        is_safe = found.is_near(formula.border_size) and found.has_channels(counts)
        # The survey sees only Vulkan's branch of an `#ifdef VULKAN`.
        return is_safe and "VULKAN" not in formula.code.text


on_gpu = cached(UserStencil)


def on_reference_device(stencil: Windowed, reference: Callable[..., Any] | None) -> Op:
    twin = copy.copy(stencil)
    twin.formula = replace(cast(UserFormula, stencil.formula), function=reference)
    return twin

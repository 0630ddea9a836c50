"""A user's kernel that is checked as it runs, since its text does not show it to be safe."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from gcbackend.core.limits import Limits
from gcbackend.core.numbers import Array
from gcbackend.core.plan import VECTOR_BYTES, Binding, Launch, Plan, Shader
from gcbackend.core.regions import ValidRegion
from gcbackend.schedules.copy.alarm import ALARM
from gcbackend.schedules.legacy import Port
from gcbackend.schedules.legacy_op import LegacyOp
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.stencil.elementwise import UserFormula
from gcbackend.schedules.stencil.op import Stencil

# It comes after the source and the destination.
_ALARM = Binding(2, 0, VECTOR_BYTES)
_CLEAR = Launch(Shader("stencil/clear_alarm.comp"), {}, 1, (_ALARM,))


class CheckedStencil(LegacyOp):
    """Its second output is an alarm, set by a read out of range or a loop that is cut short."""

    def __init__(self, stencil: Stencil) -> None:
        self._stencil, self.name, self.partial = stencil, stencil.name, stencil.partial
        self.inputs, self.outputs = stencil.inputs, (*stencil.outputs, ALARM)

    def legacy_plan(self, limits: Limits) -> Plan:
        return _with_checks(self._stencil.cached_plan(limits))

    def fused_plan(
        self, sources: Sequence[Port], dests: Sequence[Port], limits: Limits
    ) -> Plan | None:
        plan = self._stencil.fused_plan(sources, dests[:1], limits)
        return plan and _with_checks(plan)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self._stencil.reference(inputs, outputs[:1])
        outputs[1][...] = 0

    def valid_region(self, regions: Sequence[ValidRegion | None]) -> ValidRegion | None:
        return self._stencil.valid_region(regions)

    def reach(self, axis: int) -> Reach | None:
        return self._stencil.reach(axis)

    @property
    def settings(self) -> Hashable:
        return self._stencil.settings


@cached
def checked_if_needed(stencil: Stencil) -> Op:
    """What a GPU runs for a user's kernel."""
    is_safe = not stencil.inputs[0].size or _formula_of(stencil).is_safe(stencil._image)
    return stencil if is_safe else CheckedStencil(stencil)


def with_reference(stencil: Stencil, function: Callable[..., Any] | None) -> Op:
    """What the reference device runs for it."""
    return stencil.evaluated_by(replace(_formula_of(stencil), function=function))


def _formula_of(stencil: Stencil) -> UserFormula:
    assert isinstance(stencil._formula, UserFormula)
    return stencil._formula


def _with_checks(plan: Plan) -> Plan:
    count = _ALARM.operand + len(plan.tables) + len(plan.temporaries)
    numbers = [number + (number >= _ALARM.operand) for number in range(count)]

    def checked(launch: Launch) -> Launch:
        launch, shader = launch.renumbered(numbers), launch.shader
        if shader.path != "stencil/custom.comp":
            return launch
        shader = shader._replace(defines=(*shader.defines, ("CHECKED", 1)))
        return launch._replace(shader=shader, bindings=(*launch.bindings, _ALARM))

    return replace(plan, launches=(_CLEAR, *map(checked, plan.launches)))

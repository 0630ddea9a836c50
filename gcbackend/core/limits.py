"""What a device allows, and how a caller may ask for less."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gcbackend.core.arguments import as_choice, as_integer

_MIB = 1 << 20

# For a driver that resets a GPU whose work takes two seconds. Work is counted in reads of an
# element, of which a weak integrated GPU does some 2**32 a second, and a weak discrete one 2**35.
USUAL_WATCHDOG_SECONDS = 2.0
_LAUNCH_WORK = 1 << 30
DISCRETE_LAUNCH_WORK = 1 << 34


@dataclass(frozen=True, slots=True)
class Limits:
    """The sizes that plans for a device must respect."""

    max_binding_bytes: int
    max_tensor_bytes: int
    max_memory_bytes: int
    max_group_count: int
    max_invocations: int
    max_shared_bytes: int
    max_bindings: int
    offset_alignment: int
    max_launch_work: int = _LAUNCH_WORK

    def __hash__(self) -> int:
        # Every call looks up its plan by this, so it is quick rather than thorough.
        return self.max_binding_bytes ^ self.max_memory_bytes ^ self.max_group_count


# Shaders address a binding with 32-bit byte offsets, and divide values below 2**31 only.
LARGEST_BINDING = 1 << 31

# What Vulkan 1.1 and OpenGL ES 3.1 both guarantee. Neither promises an amount of memory.
MINIMUM = Limits(
    max_binding_bytes=128 * _MIB,
    max_tensor_bytes=1024 * _MIB,
    max_memory_bytes=1 << 62,
    max_group_count=65535,
    max_invocations=128,
    max_shared_bytes=16384,
    max_bindings=4,
    offset_alignment=256,
)

# A binding must hold an aligned start and one 16-byte access that straddles the next alignment.
_LOWEST = {
    "max_binding_bytes": 2 * MINIMUM.offset_alignment,
    "max_tensor_bytes": 1,
    "max_memory_bytes": 1,
    "max_group_count": 2,
    "max_invocations": MINIMUM.max_invocations,
    "max_shared_bytes": MINIMUM.max_shared_bytes,
    "max_bindings": MINIMUM.max_bindings,
    "max_launch_work": 1,
}


def for_watchdog(limits: Limits, seconds: float, before: float = USUAL_WATCHDOG_SECONDS) -> Limits:
    """Limits that allowed for a watchdog of `before` seconds, with less work if it is shorter."""
    share = min(seconds / before, 1)
    return replace(limits, max_launch_work=max(int(limits.max_launch_work * share), 1))


def lower(limits: Limits, request: Mapping[str, int] | str | None) -> Limits:
    """Apply the `limits=` argument of `device`. It never raises a limit."""
    if request is None:
        return limits
    if request == "minimum":
        alignment = max(limits.offset_alignment, MINIMUM.offset_alignment)
        floor = {name: getattr(MINIMUM, name) for name in _LOWEST}
        return lower(replace(limits, offset_alignment=alignment), floor)
    if not isinstance(request, Mapping):
        error = ValueError if isinstance(request, str) else TypeError
        raise error(f"limits must be a dict or 'minimum', got {request!r}")
    lowered = {}
    for name, asked in request.items():
        as_choice(name, _LOWEST, "a limit's name")
        value = as_integer(asked, name)
        if value < _LOWEST[name]:
            raise ValueError(f"{name} must be at least {_LOWEST[name]}, got {value}")
        lowered[name] = min(value, getattr(limits, name))
    return replace(limits, **lowered)

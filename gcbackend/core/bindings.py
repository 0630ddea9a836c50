"""The byte ranges of a buffer that a device can bind."""

from gcbackend.core.integers import round_down, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding


def bind(buffer: int, start: int, stop: int, limits: Limits) -> Binding:
    """The smallest legal binding around bytes `start` to `stop` of a buffer."""
    offset = round_down(start, max(limits.offset_alignment, VECTOR_BYTES))
    return Binding(buffer, offset, round_up(stop, VECTOR_BYTES) - offset)


def fits(binding: Binding, limits: Limits) -> bool:
    return binding.size <= limits.max_binding_bytes


def binding_capacity(limits: Limits) -> int:
    """A number of bytes that fits one binding wherever it starts."""
    slack = max(limits.offset_alignment, VECTOR_BYTES)
    return round_down(limits.max_binding_bytes - slack, VECTOR_BYTES)

"""A device, in a form that can be sent to another process."""

from dataclasses import asdict
from typing import NamedTuple, Self

from gcbackend.core.tuning import ROWS
from gcbackend.runtime import registry
from gcbackend.runtime.device import Device


class Place(NamedTuple):
    """How a worker asks for its own device."""

    spec: str | None
    limits: dict[str, int] | None = None
    tuning: str | None = None

    @classmethod
    def of(cls, device: Device) -> Self:
        lowered = dict(
            sorted(asdict(device.limits).items() - asdict(device._adapter.limits).items())
        )
        # It cannot be asked for by name, and changes no result.
        lowered.pop("offset_alignment", None)
        rows = (name for name, row in ROWS.items() if row is device._target.tuning)
        return cls(device.spec, lowered, next(rows, None))

    def open(self) -> Device:
        return registry.device(self.spec, limits=self.limits, tuning=self.tuning)

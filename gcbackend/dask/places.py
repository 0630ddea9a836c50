"""A device, in a form that can be sent to another process."""

from dataclasses import asdict
from typing import NamedTuple, Self

from gcbackend.runtime import registry
from gcbackend.runtime.device import Device


class Place(NamedTuple):
    """How a worker asks for its own device."""

    spec: str | None
    limits: dict[str, int] | None = None

    @classmethod
    def of(cls, device: Device) -> Self:
        lowered = dict(
            sorted(asdict(device.limits).items() - asdict(device._adapter.limits).items())
        )
        # It cannot be asked for by name, and changes no result.
        lowered.pop("offset_alignment", None)
        return cls(device.spec, lowered)

    def open(self) -> Device:
        return registry.device(self.spec, limits=self.limits)

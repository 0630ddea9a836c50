"""Finds adapters, and keeps one device for each adapter, set of limits and tuning."""

import os
import threading
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import import_module

from gcbackend.core.arguments import as_choice
from gcbackend.core.errors import DeviceError
from gcbackend.core.limits import Limits, lower
from gcbackend.core.tuning import DEFAULT, ROWS, Tuning
from gcbackend.runtime.advice import driver_advice
from gcbackend.runtime.device import ENTERED, Adapter, Device, Rank
from gcbackend.runtime.forking import in_child

# Each module has `adapters()`, which gives at least one, best first, or raises DeviceError.
_MODULES = {
    "vulkan": "gcbackend.runtime.vulkan.discovery",
    "gles": "gcbackend.runtime.gles.discovery",
    "reference": "gcbackend.runtime.reference",
}

_lock = threading.RLock()
_opened: dict[tuple[Adapter, Limits, Tuning], Device] = {}


def devices() -> list[Adapter]:
    """What can be opened, best first. Each has `.spec`, `.kind`, `.name`, `.version`, `.limits`."""
    with _lock:
        found = [adapter for kind in _MODULES for adapter in _adapters_if_any(kind)]
    return sorted(found, key=lambda adapter: adapter._rank)


def device(
    spec: str | None = None,
    *,
    limits: Mapping[str, int] | str | None = None,
    tuning: Tuning | str | None = None,
) -> Device:
    """Open a device. The same adapter and options give the same object.

    `spec` is `"vulkan"`, `"gles"` or `"reference"`, with an optional index or part of a name after
    a colon. Without one, this is the device of the enclosing `with`, else `GCBACKEND_DEVICE`, else
    the best there is. `limits` is a dict of limits to lower, or `"minimum"`. `tuning` names the
    row of thresholds by which work is planned.
    """
    if spec is not None and not isinstance(spec, str):
        raise TypeError(f"a device's spec is a string such as 'vulkan:0', got {spec!r}")
    if not isinstance(tuning, Tuning | None):
        tuning = ROWS[as_choice(tuning, ROWS, "tuning")]
    with _lock:
        if spec is None and (entered := ENTERED.get()):
            innermost = entered[-1]
            if limits is None and tuning is None and not innermost._backend.lost:
                return innermost
            adapter, tuning = innermost._adapter, tuning or innermost._target.tuning
            if limits is None:
                return _open(adapter, innermost.limits, tuning)
        elif spec is not None or (spec := os.environ.get("GCBACKEND_DEVICE") or None):
            adapter = _named(spec)
        else:
            adapter = _best()
        return _open(adapter, lower(adapter.limits, limits), tuning or _own_tuning(adapter))


def opened() -> list[Device]:
    """The devices that this process has open, and has not lost."""
    with _lock:
        return [device for device in _opened.values() if not device._backend.lost]


def resolve(choice: Device | str | None) -> Device:
    """The `device=` argument of a function."""
    return choice if isinstance(choice, Device) else device(choice)


def _own_tuning(adapter: Adapter) -> Tuning:
    # A software driver has no registers to run out of.
    if adapter._rank >= Rank.SOFTWARE:
        return DEFAULT
    return ROWS.get(adapter._driver.family or "", ROWS["generic"])


def _open(adapter: Adapter, limits: Limits, tuning: Tuning) -> Device:
    key = adapter, limits, tuning
    if key not in _opened or _opened[key]._backend.lost:
        # A fresh device may need the memory that lost ones still hold.
        for lost in [each for each, device in _opened.items() if device._backend.lost]:
            del _opened[lost]
        _opened[key] = Device(adapter, limits, tuning)
    return _opened[key]


def _named(spec: str) -> Adapter:
    kind, _, which = (part.strip() for part in spec.lower().partition(":"))
    adapters = _adapters(as_choice(kind, _MODULES, "a device's kind"))
    for index, adapter in enumerate(adapters):
        if which == str(index) if which.isdecimal() else which in adapter.name.lower():
            return adapter
    present = ", ".join(f"{adapter.spec} ({adapter.name})" for adapter in adapters)
    raise DeviceError(f"no device matches {spec!r}; there is {present}")


@cache
def _best() -> Adapter:
    # Looking for GLES is slow, so a Vulkan GPU ends the search.
    for adapter in _adapters_if_any("vulkan"):
        if adapter._rank < Rank.SOFTWARE:
            return adapter
    best = devices()[0]
    if best._rank is Rank.HOST:
        warnings.warn(
            f"no GPU driver was found, so the NumPy reference device is used; {driver_advice()}",
            RuntimeWarning,
            stacklevel=3,
        )
    return best


@cache
def _adapters(kind: str) -> list[Adapter]:
    adapters: list[Adapter] = import_module(_MODULES[kind]).adapters()
    return adapters


def _adapters_if_any(kind: str) -> list[Adapter]:
    with suppress(DeviceError):
        return _adapters(kind)
    return []


def _start_afresh() -> None:
    """In a forked child: another thread may have held the lock, and the devices are unusable."""
    global _lock
    _lock = threading.RLock()
    _opened.clear()


in_child(_start_afresh)

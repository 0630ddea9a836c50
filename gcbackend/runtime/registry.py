"""Finds adapters, and keeps one device for each adapter, set of limits and tuning."""

import os
import threading
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from weakref import WeakValueDictionary

from gcbackend.core.arguments import as_choice
from gcbackend.core.errors import DeviceError
from gcbackend.core.limits import Limits, for_watchdog, lower
from gcbackend.core.tuning import Tuning, named_row
from gcbackend.runtime.advice import driver_advice
from gcbackend.runtime.device import ENTERED, Adapter, Device, Rank
from gcbackend.runtime.forking import in_child
from gcbackend.runtime.own_tuning import own_facts, own_tuning

# Each module has `adapters()`, which gives at least one, best first, or raises DeviceError.
_MODULES = {
    "vulkan": "gcbackend.runtime.vulkan.discovery",
    "gles": "gcbackend.runtime.gles.discovery",
    "reference": "gcbackend.runtime.reference",
}

_lock = threading.RLock()
_opened: dict[tuple[Adapter, Limits, Tuning], Device] = {}
# Those of them that were opened with no options. Every upload of an array may ask for one.
_usual: WeakValueDictionary[Adapter, Device] = WeakValueDictionary()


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
    row of facts by which work is planned, in place of the GPU's own or what `gcbackend tune` kept.
    """
    if spec is not None and not isinstance(spec, str):
        raise TypeError(f"a device's spec is a string such as 'vulkan:0', got {spec!r}")
    if tuning is not None and not isinstance(tuning, Tuning):
        tuning = named_row(tuning)
    with _lock:
        if spec is None and (entered := ENTERED.get()):
            innermost = entered[-1]
            if limits is None and tuning is None and not innermost._backend.lost:
                return innermost
            adapter, tuning = innermost._adapter, tuning or innermost._target.tuning
            if limits is None:
                return _open(adapter, _asked_limits(innermost), tuning)
        elif spec is not None or (spec := os.environ.get("GCBACKEND_DEVICE") or None):
            adapter = _named(spec)
        else:
            adapter = _best()
        if limits is None and tuning is None:
            return _usual_device(adapter)
        return _open(adapter, lower(adapter.limits, limits), tuning or own_tuning(adapter))


def opened() -> list[Device]:
    """The devices that this process has open, and has not lost."""
    with _lock:
        return [device for device in _opened.values() if not device._backend.lost]


def resolve(choice: Device | str | None) -> Device:
    """The `device=` argument of a function."""
    return choice if isinstance(choice, Device) else device(choice)


def _most_work(adapter: Adapter, tuning: Tuning) -> int:
    """Another row may shorten the watchdog's time. The driver would not honour a longer one."""
    seconds = tuning.gpu.watchdog_seconds, own_facts(adapter).watchdog_seconds
    return for_watchdog(adapter.limits, *seconds).max_launch_work


def _asked_limits(device: Device) -> Limits:
    """A device's limits, without what its row has lowered."""
    adapter, limits = device._adapter, device.limits
    if limits.max_launch_work < _most_work(adapter, device._target.tuning):
        return limits
    return replace(limits, max_launch_work=adapter.limits.max_launch_work)


def _usual_device(adapter: Adapter) -> Device:
    if (known := _usual.get(adapter)) and not known._backend.lost:
        return known
    # A lost one must go before the next is opened.
    del known
    _usual[adapter] = fresh = _open(adapter, adapter.limits, own_tuning(adapter))
    return fresh


def _open(adapter: Adapter, limits: Limits, tuning: Tuning) -> Device:
    if limits.max_launch_work > (most := _most_work(adapter, tuning)):
        limits = replace(limits, max_launch_work=most)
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
    return [
        replace(adapter, limits=for_watchdog(adapter.limits, own_facts(adapter).watchdog_seconds))
        for adapter in adapters
    ]


def _adapters_if_any(kind: str) -> list[Adapter]:
    with suppress(DeviceError):
        return _adapters(kind)
    return []


def _start_afresh() -> None:
    """In a forked child: another thread may have held the lock, and the devices are unusable."""
    global _lock
    _lock = threading.RLock()
    _opened.clear()
    _usual.clear()


in_child(_start_afresh)

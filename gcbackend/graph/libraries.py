"""Tells a program's own code, which `jit` looks into, from that of libraries."""

import gc
import sys
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

from gcbackend.runtime.device import Device
from gcbackend.tensors.storage import Storage

_INSTALLED = ("site-packages", "dist-packages")
_MOST_SEARCHED = 10_000


def is_own(thing: FunctionType | ModuleType | type) -> bool:
    """An installed package is the program's own if it imports gcbackend."""
    if isinstance(thing, FunctionType):
        names = thing.__globals__
    else:
        module = thing if isinstance(thing, ModuleType) else sys.modules.get(thing.__module__)
        names = getattr(module, "__dict__", {})
    name, file = str(names.get("__name__")), str(names.get("__file__"))
    package = name.partition(".")[0]
    if package == "gcbackend":
        # The commands call the library as any program does.
        return name.startswith("gcbackend.cli.")
    if package == "numpy":
        # Wherever it is installed, since looking into it would slow every call that uses an array.
        return False
    if any(folder in file for folder in _INSTALLED):
        return any(map(_is_ours, list(names.values())))
    is_standard = "__file__" not in names or file.startswith(sys.base_prefix)
    return not (is_standard and package in sys.stdlib_module_names)


def tensors_inside(holder: Any) -> Iterator[Storage]:
    """Those that an object refers to, nearest first, whatever its class."""
    found, seen = [holder], {id(holder)}
    for each in found:
        if issubclass(type(each), Storage):
            yield each
        elif len(found) < _MOST_SEARCHED and not issubclass(type(each), ModuleType | type | Device):
            parts = (
                (each.__closure__ or ()) if type(each) is FunctionType else gc.get_referents(each)
            )
            fresh = {id(part): part for part in parts if id(part) not in seen}
            found += fresh.values()
            seen.update(fresh)


def _is_ours(value: Any) -> bool:
    if type(value) is ModuleType:
        return value.__name__.startswith("gcbackend")
    return type(value) in (FunctionType, type) and str(value.__module__).startswith("gcbackend")

"""What an array API namespace has beside its functions: constants, and facts about itself."""

from math import e, inf, nan, pi
from typing import Any

import numpy as np

from gcbackend.core.info import LARGEST_RANK
from gcbackend.core.numbers import DType
from gcbackend.ops import dtypes
from gcbackend.runtime import registry
from gcbackend.runtime.device import Device
from gcbackend.tensors.methods import API_VERSIONS

__all__ = ["__array_api_version__", "__array_namespace_info__", "e", "inf", "nan", "newaxis", "pi"]

__array_api_version__ = API_VERSIONS[-1]
newaxis = None

# Those of the standard that functions compute with.
_DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32"


class _Info:
    """Every device has the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": LARGEST_RANK,
        }

    def default_device(self) -> Device:
        return registry.device()

    def devices(self) -> list[Device]:
        """It opens each of them."""
        opened = (registry.device(adapter.spec) for adapter in registry.devices())
        return list(dict.fromkeys([self.default_device(), *opened]))

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        return {
            "real floating": dtypes.float32,
            "complex floating": np.dtype("complex64"),
            "integral": dtypes.int32,
            "indexing": dtypes.int32,
        }

    def dtypes(self, *, device: Device | None = None, kind: Any = None) -> dict[str, DType]:
        names = (name for name in _DTYPES.split() if kind is None or dtypes.isdtype(name, kind))
        return {name: np.dtype(name) for name in names}


def __array_namespace_info__() -> _Info:
    """The object of which the array API asks for capabilities, devices and dtypes."""
    return _Info()

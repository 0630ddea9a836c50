"""What a pickled tensor holds. Pickles are kept in files, so every later version must read this."""

from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import Unnamed, name_of
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import ValidRegion
from gcbackend.runtime import registry
from gcbackend.runtime.device import ENTERED, Device
from gcbackend.tensors.storage import Storage
from gcbackend.tensors.transfers import download, upload

_VERSION = 1


def state_of(storage: Storage) -> dict[str, Any]:
    """Plain values, which outlast our classes. Not every NumPy reads another's pickled arrays."""
    info, region = storage._info, storage._region
    scaling, data = info.quantization, bytearray(info.nbytes)
    download(storage, np.ndarray(info.shape, info.dtype, data))
    return {
        "version": _VERSION,
        "shape": info.shape,
        "dtype": info.dtype,
        "data": data,
        "quantization": scaling and (scaling.scale, scaling.zero_point, scaling.axis),
        "layout": name_of(info.layout),
        # A key of its own, which the first readers of this format pass over.
        "unnamed_axes": str(info.layout) if isinstance(info.layout, Unnamed) else None,
        "valid_region": region and (region.anchor, region.shape),
        "device": _identity(storage._device),
    }


def restore(storage: Storage, state: dict[str, Any]) -> None:
    """Set up a storage whose constructor has not run."""
    if state["version"] != _VERSION:
        raise ValueError(
            f"this tensor was pickled in format {state['version']}, but this gcbackend reads "
            f"format {_VERSION}; upgrade gcbackend"
        )
    values = np.ndarray(state["shape"], state["dtype"], state["data"])
    scaling, region = state["quantization"], state["valid_region"]
    quantization = Quantization(*scaling) if scaling else None
    layout = Unnamed(axes) if (axes := state.get("unnamed_axes")) else state["layout"]
    info = TensorInfo(values.shape, values.dtype, quantization, layout)
    Storage.__init__(storage, info, _device_for(state["device"]))
    upload(storage, values)
    storage._region = ValidRegion(*region) if region else None


def _device_for(identity: str) -> Device:
    """That of a `with` block, else the original if it is open here, else the default."""
    for device in () if ENTERED.get() else registry.opened():
        if _identity(device) == identity:
            return device
    return registry.device()


def _identity(device: Device) -> str:
    return f"{device.spec} {device.name} {device.limits}"

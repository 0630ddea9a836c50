"""Arrays that a trace fixed. Equal ones are on a device once, while any trace needs them."""

import hashlib
from weakref import WeakValueDictionary

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.graph.nodes import Graph, Value
from gcbackend.runtime.device import Device
from gcbackend.tensors.storage import Storage, upload

_UPLOADED: WeakValueDictionary[tuple[Device, bytes], Storage] = WeakValueDictionary()


def constants_of(graph: Graph) -> list[Value]:
    values = (*(value for node in graph.nodes for value in node.inputs), *graph.pinned)
    return [value for value in dict.fromkeys(values) if value.contents is not None]


def uploaded(constant: Value, device: Device) -> Storage:
    data = np.asarray(constant.contents).reshape(-1).view(np.uint8)
    key = device, hashlib.sha256(data.data).digest()
    if (storage := _UPLOADED.get(key)) is None:
        storage = Storage(TensorInfo(data.shape, np.uint8), device)
        upload(storage, data)
        _UPLOADED[key] = storage
    return storage

"""Arrays that a trace fixed. Equal ones are on a device once, while any trace needs them."""

import hashlib
from weakref import WeakValueDictionary

import numpy as np

from gcbackend.graph.nodes import Graph, Value
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.tensors.transfers import constant

_UPLOADED: WeakValueDictionary[tuple[Device, bytes], Memory] = WeakValueDictionary()


def constants_of(graph: Graph) -> list[Value]:
    values = (*(value for node in graph.nodes for value in node.inputs), *graph.pinned)
    return [value for value in dict.fromkeys(values) if value.contents is not None]


def uploaded(value: Value, device: Device) -> Memory:
    data = np.asarray(value.contents).reshape(-1).view(np.uint8)
    key = device, hashlib.sha256(data.data).digest()
    if (memory := _UPLOADED.get(key)) is None:
        memory = _UPLOADED[key] = constant(data, device)
    return memory

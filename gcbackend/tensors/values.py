"""Options that change no shape, such as a threshold or a matrix, as inputs of an op.

An op sees only their description, so a new value costs no new op, plan or shader.
"""

from gcbackend.core.info import described
from gcbackend.core.numbers import Array
from gcbackend.runtime.device import Device
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.transfers import constant


def as_input(values: Array, device: Device) -> Tensor:
    """The host's values as a tensor to read. Recent ones are still on the device."""
    return Tensor(described(values.shape, values.dtype), device, constant(values, device))

"""Runs a model's floats in one `dtype`. With None, each keeps its own."""

from collections.abc import Mapping

import numpy as np

from gcbackend.core.numbers import FLOAT32, Array, DType
from gcbackend.onnx.graph import Node, Value
from gcbackend.onnx.operators.elementwise import cast
from gcbackend.tensors.tensor import Tensor

FLOATS = np.dtype(np.float16), FLOAT32


def working_dtype(own: DType, dtype: DType | None) -> DType:
    return dtype if dtype and own in FLOATS else own


def converted(array: Array, dtype: DType | None) -> Array:
    """A constant in the dtype that its model runs in, unless that would make it infinite."""
    try:
        with np.errstate(over="raise", under="ignore"):
            return array.astype(working_dtype(array.dtype, dtype), copy=False)
    except FloatingPointError:
        return array


def widened(node: Node, values: Mapping[str, Value]) -> dict[str, Value]:
    """A node's float tensors as float32, if it must compute in that.

    Powers soon pass float16's range, as a norm's squares do. So they are float32, and so is what
    follows from them alone.
    """
    given = ((name, values[name]) for name in node.inputs if name)
    floats = {name: x for name, x in given if isinstance(x, Tensor) and x.dtype in FLOATS}
    is_power = node.op_type == "Pow" or (node.op_type == "Mul" and len(set(node.inputs)) == 1)
    if is_power or all(x.dtype == FLOAT32 for x in floats.values()):
        return {name: cast(x, FLOAT32) for name, x in floats.items()}
    return {}

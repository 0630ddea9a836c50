"""Runs a model's floats in one `dtype`. With None, each keeps its own."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from gcbackend.core.numbers import FLOAT32, Array, DType
from gcbackend.onnx.graph import Graph, Node, Value
from gcbackend.onnx.operators.elementwise import cast
from gcbackend.tensors.tensor import Tensor

FLOATS = np.dtype(np.float16), FLOAT32
_SMALLEST_NORMAL = float(np.finfo(np.float16).smallest_normal)


def working_dtype(own: DType, dtype: DType | None) -> DType:
    return dtype if dtype and own in FLOATS else own


def converted(array: Array, dtype: DType | None) -> Array:
    """A constant in the dtype that its model runs in, unless that would make it infinite."""
    try:
        with np.errstate(over="raise", under="ignore"):
            return array.astype(working_dtype(array.dtype, dtype), copy=False)
    except FloatingPointError:
        return array


def weight_dtype(shape: Sequence[int], dtype: DType | None) -> DType | None:
    """A vector, such as a bias or a row of frequencies, takes too little memory to be rounded."""
    return FLOAT32 if dtype and math.prod(shape) in shape else dtype


def widened(node: Node, graph: Graph, values: Mapping[str, Value]) -> dict[str, Value] | None:
    """A node's float tensors as float32, or None if float16 will do for it.

    Powers soon pass float16's range, as a norm's squares do, an epsilon is below it, and positions
    need more digits. So they are float32, and so is what follows from them alone.
    """
    given = {name: values[name] for name in node.inputs if name}
    floats = {name: x for name, x in given.items() if isinstance(x, Tensor) and x.dtype in FLOATS}
    first = node.inputs[0]
    if (
        _is_power(node)
        or (node.operator.weight_order and _is_power(graph.producers.get(first)))
        or (node.op_type == "Cast" and _has_long_integers(given[first]))
        or any(map(_is_epsilon, given.values()))
        or {x.dtype for x in floats.values()} == {FLOAT32}
    ):
        return {name: cast(x, FLOAT32) for name, x in floats.items()}
    return None


def _is_power(node: Node | None) -> bool:
    if node is None:
        return False
    return node.op_type == "Pow" or (node.op_type == "Mul" and len(set(node.inputs)) == 1)


def _has_long_integers(x: Value) -> bool:
    return x.dtype.kind in "iu" and x.dtype.itemsize > 1


def _is_epsilon(x: Value) -> bool:
    is_number = isinstance(x, np.ndarray) and x.size == 1 and x.dtype in FLOATS
    return is_number and 0 < abs(float(x.item())) < _SMALLEST_NORMAL

"""Calls each node's function: on the host if it knows all the inputs, and else on the device."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.core.numbers import FLOAT32, Array, DType
from gcbackend.onnx.graph import Graph, Node, Value
from gcbackend.onnx.operators.elementwise import cast
from gcbackend.onnx.precision import FLOATS, converted, widened, working_dtype
from gcbackend.tensors.storage import TRACER, view_of
from gcbackend.tensors.tensor import Tensor

# Exporters may scale a shape in float64, in which no device computes.
_IN_FLOAT64: dict[str, np.ufunc] = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply}
_IN_FLOAT64 |= {"Div": np.divide, "Floor": np.floor, "Ceil": np.ceil, "Sqrt": np.sqrt}


@dataclass(frozen=True, eq=False)
class Interpreter:
    """A graph as a function of tensors, for `jit` to trace."""

    graph: Graph
    device: gcb.Device
    # That of its floats on the device, unless they keep their own.
    dtype: DType | None
    # The inputs that decide shapes. A call takes the others.
    known: Mapping[str, Array]

    def __call__(self, *tensors: Tensor) -> list[Tensor]:
        graph, dtype = self.graph, self.dtype
        values: dict[str, Value] = {**graph.constants, **self.known}
        inputs = (each for each in graph.inputs if each.name not in self.known)
        with self.device:
            for each, tensor in zip(inputs, tensors, strict=True):
                values[each.name] = cast(_unnamed(tensor), working_dtype(each.dtype, dtype))
            taken = {x._memory for x in (*tensors, *values.values()) if isinstance(x, Tensor)}
            for node in graph.nodes:
                known = is_known(node, values)
                values |= on_host(node, values) if known else self._on_device(node, values)
            results = []
            for name, declared in graph.outputs:
                x = values[name]
                x = x if isinstance(x, Tensor) else gcb.asarray(x)
                x = cast(x, declared) if dtype and {x.dtype, declared} <= {*FLOATS} else x
                # The caller may write to a result, and reads a dense one fastest.
                results.append(x.copy() if x._view or x._memory in taken else x)
                taken.add(results[-1]._memory)
        return results

    def _on_device(self, node: Node, values: Mapping[str, Value]) -> dict[str, Value]:
        if self.dtype == np.float16 and (wide := widened(node, self.graph, values)) is not None:
            return _evaluated(node, {**values, **wide}, FLOAT32)
        return _evaluated(node, values, self.dtype)


def is_known(node: Node, values: Mapping[str, Value]) -> bool:
    """Whether the host has all of a node's inputs."""
    return all(isinstance(values.get(name), np.ndarray) for name in node.inputs if name)


def on_host(node: Node, values: Mapping[str, Value]) -> dict[str, Array]:
    """The node's outputs, from the same function on the reference device."""
    arrays = [np.asarray(values[name]) for name in node.inputs if name]
    if node.op_type in _IN_FLOAT64 and arrays[0].dtype == np.float64:
        return {node.outputs[0]: np.asarray(_IN_FLOAT64[node.op_type](*arrays))}
    with untraced(), gcb.device("reference"):
        return {name: np.asarray(x) for name, x in _evaluated(node, values, None).items()}


@contextmanager
def untraced() -> Iterator[None]:
    """What is done in here is done at once, even while `jit` traces."""
    token = TRACER.set(None)
    try:
        yield
    finally:
        TRACER.reset(token)


def _evaluated(node: Node, values: Mapping[str, Value], dtype: DType | None) -> dict[str, Value]:
    try:
        results = node.operator.function(*_arguments(node, values, dtype), **node.attributes)
    except (ValueError, TypeError, IndexError, ArithmeticError, AttributeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"in {node}: {error}") from error
    given: Sequence[Value] = results if isinstance(results, list | tuple) else [results]
    return {
        name: cast(_unnamed(x), working_dtype(x.dtype, dtype)) if isinstance(x, Tensor) else x
        for name, x in zip(node.outputs, given, strict=False)
    }


def _arguments(node: Node, values: Mapping[str, Value], dtype: DType | None) -> Iterator[Any]:
    operator = node.operator
    for place, name in enumerate(node.inputs):
        if not name:
            yield None
        elif isinstance(x := values[name], Tensor) or place in operator.arrays:
            yield x
        else:
            yield x.tolist() if place in operator.lists else gcb.asarray(converted(x, dtype))


def _unnamed(x: Tensor) -> Tensor:
    """Without a layout. ONNX's axes have no names, so none can be at odds with another."""
    info = gcb.TensorInfo(x.shape, x.dtype)
    plain = Tensor(info, x._device, x._memory)._seen_as(info, view_of(x))
    plain._region = x._region
    return plain

"""A model's graph as plain values, with nothing left of its file."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gcbackend.core.numbers import Array, DType
from gcbackend.onnx.operators import OPERATORS, Operator
from gcbackend.tensors.tensor import Tensor

# An array is a value that the host knows.
Value = Array | Tensor


class Input(NamedTuple):
    """An axis has a length, a symbol, or None for any length. With no shape, any rank will do."""

    name: str
    dtype: DType
    shape: tuple[int | str | None, ...] | None


class Output(NamedTuple):
    name: str
    dtype: DType


class Node(NamedTuple):
    """An input or output that is left out has the name ""."""

    op_type: str
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    # The keyword arguments of its operator's function.
    attributes: Mapping[str, Any]

    @property
    def operator(self) -> Operator:
        return OPERATORS[self.op_type]

    def __str__(self) -> str:
        return f"the {self.op_type} node {self.name!r}"


@dataclass(frozen=True, eq=False)
class Graph:
    """Each node comes after those whose outputs it reads."""

    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    nodes: tuple[Node, ...]
    constants: Mapping[str, Value]

    @cached_property
    def readers(self) -> dict[str, list[tuple[Node, int]]]:
        """For each name, the nodes that read it, with its place among their inputs."""
        readers = defaultdict(list)
        for node in self.nodes:
            for place, name in enumerate(node.inputs):
                readers[name].append((node, place))
        return readers

    @cached_property
    def producers(self) -> dict[str, Node]:
        return {name: node for node in self.nodes for name in node.outputs}

    @cached_property
    def on_host(self) -> frozenset[str]:
        """The names whose values decide a shape, so that the host must know them."""
        names = set[str]()
        for node in reversed(self.nodes):
            operator = node.operator
            is_all = operator.reads_values and not names.isdisjoint(node.outputs)
            names |= {x for n, x in enumerate(node.inputs) if x and (is_all or n in operator.lists)}
        return frozenset(names)

    def pruned(self) -> "Graph":
        """Without the nodes and constants that no output depends on."""
        needed, nodes = {output.name for output in self.outputs}, []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.outputs):
                needed.update(filter(None, node.inputs))
                nodes.append(node)
        constants = {name: value for name, value in self.constants.items() if name in needed}
        return Graph(self.inputs, self.outputs, tuple(reversed(nodes)), constants)

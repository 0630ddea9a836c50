"""The work on a graph that no input can change, done once as it is loaded."""

from collections import Counter
from dataclasses import replace
from typing import cast

import numpy as np

import gcbackend as gcb
from gcbackend.core.numbers import Array, DType
from gcbackend.onnx.graph import Graph, Node, Value
from gcbackend.onnx.interpreter import is_known, on_host
from gcbackend.onnx.operators.layers import scale_and_shift
from gcbackend.onnx.operators.order import inverse
from gcbackend.onnx.precision import converted, weight_dtype


def with_constants_folded(graph: Graph) -> Graph:
    constants, nodes = dict(graph.constants), []
    for node in graph.pruned().nodes:
        if is_known(node, constants):
            constants |= on_host(node, constants)
        else:
            nodes.append(node)
    return replace(graph, nodes=tuple(nodes), constants=constants).pruned()


def with_batch_norms_folded(graph: Graph) -> Graph:
    """One that alone reads a convolution's result becomes part of its weights and bias."""
    constants, nodes = dict(graph.constants), {node.outputs: node for node in graph.nodes}
    uses = Counter(id(constants.get(name)) for node in graph.nodes for name in node.inputs)
    for layer in graph.nodes:
        norm = _norm_after(layer, graph)
        # Weights that layers share would be held twice.
        if not norm or uses[id(constants[layer.inputs[1]])] > 1:
            continue
        arrays = (cast(Array, constants[x]) for x in norm.inputs[1:] + layer.inputs[1:] if x)
        if folded := _folded(layer, norm, *arrays):
            # A model's own names are UTF-8, which has no lone surrogate.
            names = f"{layer.outputs[0]}\ud800weights", f"{layer.outputs[0]}\ud800bias"
            constants |= zip(names, folded, strict=True)
            del nodes[layer.outputs]
            inputs = layer.inputs[0], *names
            nodes[norm.outputs] = layer._replace(inputs=inputs, outputs=norm.outputs[:1])
    return replace(graph, nodes=tuple(nodes.values()), constants=constants).pruned()


def with_weights_uploaded(graph: Graph, device: gcb.Device, dtype: DType | None) -> Graph:
    """Each lies in memory as its first reader likes it, and the host keeps no copy."""
    constants = dict(graph.constants)
    # Several names may stand for one array.
    uploaded: dict[int, Value] = {}
    few = device._target.tuning.fusion.most_folded_elements
    for name, array in graph.constants.items():
        readers = graph.readers[name]
        is_asked_for = name in graph.on_host or any(n in x.operator.arrays for x, n in readers)
        # A trace folds a few numbers into its expressions, where they need no binding.
        if is_asked_for or not readers or array.size <= few:
            continue
        if id(array) not in uploaded:
            node, place = readers[0]
            pack = node.operator.weight_order if place == 1 and array.ndim > 1 else None
            order = pack(array.shape, node.attributes) if pack else tuple(range(array.ndim))
            stored = dtype if pack else weight_dtype(array.shape, dtype)
            packed = converted(cast(Array, array), stored).transpose(order)
            uploaded[id(array)] = gcb.asarray(packed, device=device).transpose(inverse(order))
        constants[name] = uploaded[id(array)]
    return replace(graph, constants=constants)


def _norm_after(layer: Node, graph: Graph) -> Node | None:
    """The batch norm that is all the use of a convolution, if both have constant parameters."""
    if layer.op_type not in ("Conv", "ConvTranspose"):
        return None
    (norm, _), *others = graph.readers[layer.outputs[0]] or [(layer, 0)]
    is_returned = any(output.name in layer.outputs for output in graph.outputs)
    if norm.op_type != "BatchNormalization" or others or is_returned:
        return None
    names = filter(None, norm.inputs[1:] + layer.inputs[1:])
    return norm if all(name in graph.constants for name in names) else None


def _folded(layer: Node, norm: Node, *arrays: Array) -> tuple[Array, Array] | None:
    """The new weights and bias. Shapes that do not agree are left for the functions to refuse."""
    statistics, (weights, *bias) = arrays[:4], arrays[4:]
    groups, is_transposed = layer.attributes.get("group", 1), layer.op_type == "ConvTranspose"
    if weights.ndim < 3 or not weights.size or groups < 1 or len(weights) % groups:
        return None
    channels = weights.shape[1] * groups if is_transposed else len(weights)
    if any(x.shape != (channels,) for x in (*statistics, *bias)):
        return None
    scale, shift = scale_and_shift(*statistics, **norm.attributes)
    factors = scale.reshape((groups, 1, -1, 1) if is_transposed else (groups, -1, 1, 1))
    grouped = weights.reshape(groups, -1, weights.shape[1], weights[0, 0].size)
    scaled = np.multiply(grouped, factors, dtype=np.float32).reshape(weights.shape)
    return scaled.astype(weights.dtype, copy=False), (shift + sum(bias) * scale).astype(np.float32)

"""The benchmark's networks as ONNX models."""

import math
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from gcbackend.cli.bench.architectures import CLASSES, Layer, layers_of

# An operator's type, the constants that follow its inputs, and its attributes.
_Node = tuple[str, list[Any], dict[str, Any]]


def onnx_model(model: str, shape: tuple[int, ...]) -> ModelProto:
    """`shape` is that of the input, NCHW."""
    nodes, constants, results = list[NodeProto](), [], ["picture"]
    for layer in layers_of(model):
        inputs = [results[n] for n in layer.inputs]
        for kind, arrays, attributes in _nodes(layer):
            name = f"{kind}_{len(nodes)}"
            own = [numpy_helper.from_array(x, f"{name}_{n}") for n, x in enumerate(arrays)]
            constants += own
            inputs += [each.name for each in own]
            nodes.append(helper.make_node(kind, inputs, [name], **attributes))
            inputs = [name]
        results += inputs
    picture = helper.make_tensor_value_info(results[0], TensorProto.FLOAT, shape)
    scores = helper.make_tensor_value_info(results[-1], TensorProto.FLOAT, (shape[0], CLASSES))
    graph = helper.make_graph(nodes, model, [picture], [scores], constants)
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])


def _nodes(layer: Layer) -> list[_Node]:
    parameters = [layer.weights, layer.bias]
    windows = {"strides": [layer.stride] * 2, "pads": [layer.padding] * 4, "group": layer.groups}
    by_kind: dict[str, list[_Node]] = {
        "conv": [("Conv", parameters, windows)],
        "max_pool": [("MaxPool", [], {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1})],
        "add": [("Add", [], {})],
        "concat": [("Concat", [], {"axis": 1})],
        "mean": [("GlobalAveragePool", [], {}), ("Flatten", [], {})],
        "dense": [("Gemm", parameters, {"transB": 1})],
        "softmax": [("Softmax", [], {})],
    }
    nodes = by_kind[layer.kind]
    if layer.ceiling == math.inf:
        nodes.append(("Relu", [], {}))
    elif layer.ceiling:
        nodes.append(("Clip", [np.array(x, np.float32) for x in (0, layer.ceiling)], {}))
    return nodes

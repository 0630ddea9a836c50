"""From a model to a `Graph`. What cannot be run is refused here, by name."""

import copy
import functools
import inspect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import onnx
from onnx import helper, inliner

from gcbackend.core.numbers import FLOAT32
from gcbackend.onnx.files import ModelFile, dtype_of
from gcbackend.onnx.graph import Graph, Input, Node, Output
from gcbackend.onnx.operators import OPERATORS

_OLDEST_OPSET = 9
_DOMAINS = ("", "ai.onnx")
_signature = functools.cache(inspect.signature)


def read(file: ModelFile) -> Graph:
    model = file.model
    if model.training_info:
        raise ValueError("the model has training_info, but training is not supported")
    model = _inlined(model) if model.functions else model
    opset, proto = _opset(model), model.graph
    if refused := {why: None for node in proto.node for why in _refusals(node, opset)}:
        raise ValueError(f"the model has unsupported operators: {', '.join(refused)}")
    if proto.sparse_initializer:
        raise ValueError("the model has sparse initializers, which are not supported")
    constants = {tensor.name: file.array_of(tensor) for tensor in proto.initializer}
    # Older models list their weights as inputs too.
    inputs = tuple(_input(each) for each in proto.input if each.name not in constants)
    known = {*constants, *(each.name for each in inputs)}
    nodes = tuple(_sorted((_node(each, opset, file) for each in proto.node), known))
    for each in proto.output:
        if each.name not in known:
            raise ValueError(f"nothing in the model gives its output {each.name!r}")
    return Graph(inputs, tuple(map(_output, proto.output)), nodes, constants)


def _inlined(original: onnx.ModelProto) -> onnx.ModelProto:
    """Without functions of its own. ONNX's inliner would drop their attributes' defaults."""
    model = copy.deepcopy(original)
    defaults = {(x.domain, x.name, x.overload): x.attribute_proto for x in model.functions}
    for node in itertools.chain(model.graph.node, *(x.node for x in model.functions)):
        given = {each.name for each in node.attribute}
        offered = defaults.get((node.domain, node.op_type, node.overload), ())
        node.attribute.extend(each for each in offered if each.name not in given)
    try:
        return inliner.inline_local_functions(model)
    except (RuntimeError, onnx.checker.ValidationError) as error:
        raise ValueError(f"cannot inline the model's functions: {error}") from None


def _opset(model: onnx.ModelProto) -> int:
    newest = onnx.defs.onnx_opset_version()
    opset = next((x.version for x in model.opset_import if x.domain in _DOMAINS), newest)
    if not 0 < opset <= newest:
        raise ValueError(f"the model has opset {opset}, but the onnx package knows 1 to {newest}")
    return opset


def _refusals(node: onnx.NodeProto, opset: int) -> Iterator[str]:
    """The node's operator type, with what about it is not supported."""
    op_type, attributes = node.op_type, {each.name: each for each in node.attribute}
    if node.domain not in _DOMAINS or op_type not in OPERATORS:
        yield f"{node.domain}.{op_type}".lstrip(".")
        return
    operator = OPERATORS[op_type]
    if opset < _OLDEST_OPSET and _has_changed_since(op_type, opset):
        yield f"{op_type} of opset {opset} (the oldest is {_OLDEST_OPSET})"
        return
    if "training_mode" in attributes and attributes["training_mode"].i:
        yield f"{op_type} in training mode"
    elif operator.outputs and any(node.output[operator.outputs :]):
        yield f"{op_type} with {len(node.output)} outputs"
    try:
        _signature(operator.function).bind(*_given(node.input), **attributes, **_facts(node, opset))
    except TypeError as error:
        yield f"{op_type} ({error})"


def _has_changed_since(op_type: str, opset: int) -> bool:
    if not onnx.defs.has(op_type, opset):
        return True
    return bool(onnx.defs.get_schema(op_type, _OLDEST_OPSET).since_version > opset)


def _node(proto: onnx.NodeProto, opset: int, file: ModelFile) -> Node:
    attributes = {each.name: _attribute(each, proto, file) for each in proto.attribute}
    attributes |= _facts(proto, opset)
    name = proto.name or "".join(map(str, proto.output[:1]))
    return Node(proto.op_type, name, _given(proto.input), tuple(proto.output), attributes)


def _given(names: Sequence[str]) -> tuple[str, ...]:
    """Without the last ones, where those are left out."""
    return tuple(names[: max((n + 1 for n, name in enumerate(names) if name), default=0)])


def _facts(node: onnx.NodeProto, opset: int) -> dict[str, int]:
    """What the node's function asks for, beside its attributes."""
    parameters = _signature(OPERATORS[node.op_type].function).parameters
    facts = {"opset": opset, "outputs": len(node.output)}
    return {name: value for name, value in facts.items() if name in parameters}


def _attribute(proto: onnx.AttributeProto, node: onnx.NodeProto, file: ModelFile) -> Any:
    value = helper.get_attribute_value(proto)
    if isinstance(value, onnx.TensorProto):
        return file.array_of(value)
    if proto.name == "to":
        return dtype_of(proto.i, f"the result of a {node.op_type}")
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _input(proto: onnx.ValueInfoProto) -> Input:
    owner, described = f"the input {proto.name!r}", proto.type.tensor_type
    if not proto.type.HasField("tensor_type"):
        raise ValueError(f"{owner} is not a tensor: sequences, maps and optionals are unsupported")
    shape = tuple(map(_length, described.shape.dim)) if described.HasField("shape") else None
    return Input(proto.name, dtype_of(described.elem_type, owner), shape)


def _length(axis: onnx.TensorShapeProto.Dimension) -> int | str | None:
    if axis.HasField("dim_value") and axis.dim_value >= 0:
        return axis.dim_value
    # Exporters write these for any length, and do not mean that two such axes are alike.
    return None if axis.dim_param in ("", "?", "None") else axis.dim_param


def _output(proto: onnx.ValueInfoProto) -> Output:
    code = proto.type.tensor_type.elem_type
    return Output(proto.name, dtype_of(code, f"the output {proto.name!r}") if code else FLOAT32)


def _sorted(nodes: Iterable[Node], known: set[str]) -> Iterator[Node]:
    """Each after those that it reads, which converters forget. `known` gains their outputs."""
    waiting: dict[str, list[Node]] = {}
    stack = list(nodes)[::-1]
    while stack:
        node = stack.pop()
        if missing := [name for name in node.inputs if name and name not in known]:
            waiting.setdefault(missing[0], []).append(node)
            continue
        for name in filter(None, node.outputs):
            if name in known:
                raise ValueError(f"{node} gives {name!r}, which the model already has")
            known.add(name)
            stack += reversed(waiting.pop(name, []))
        yield node
    for name, (node, *_) in waiting.items():
        raise ValueError(f"{node} reads {name!r}, which nothing before it gives")

"""Offers a map to a call, as the load of an input or the store of an output."""

from collections.abc import Mapping
from dataclasses import replace

from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding, Plan
from gcbackend.expr.assignment import Formula
from gcbackend.expr.terms import Stream
from gcbackend.graph.nodes import Call, Map, Value
from gcbackend.graph.rewrites.indexing import reshaped
from gcbackend.schedules.fusion import Port
from gcbackend.schedules.map.steps import steps_of

# Of a store, which a shader may have in several places.
_MOST_BRANCHES = 3


def with_load(call: Call, producer: Map, limits: Limits) -> Call | None:
    """The call, reading what the producer reads."""
    # A load is repeated for each tap, and its branches with it.
    if producer.formula.branches:
        return None
    inputs, ports = list(call.inputs), dict(call.ports)
    for number, info in enumerate(call.operation.inputs):
        if inputs[number] is producer.outputs[0]:
            formula = None if number in ports else reshaped(producer.formula, info.shape)
            port = formula and formula.only_source and _port(formula, formula.only_source)
            if not port:
                return None
            (inputs[number],), ports[number] = producer.inputs, port
    return _through(
        replace(call, names=producer.names + call.names, inputs=(*inputs,)), ports, limits
    )


def with_store(call: Call, consumer: Map, limits: Limits) -> Call | None:
    """The call, writing what the consumer would make of each element of one of its outputs."""
    source = consumer.formula.only_source
    if source is None or call.operation.partial or consumer.formula.branches > _MOST_BRANCHES:
        return None
    (value,), outputs = consumer.inputs, list(call.outputs)
    index = outputs.index(value)
    number, ordered = len(call.inputs) + index, consumer.formula.in_order_of(source)
    if number in call.ports or not ordered.covers(ordered.only_source or source, value.nbytes):
        return None
    formula = reshaped(ordered, call.operation.outputs[index].shape)
    port = formula and _port(formula, formula.dest)
    if not port:
        return None
    (outputs[index],), ports = consumer.outputs, {**call.ports, number: port}
    names, bases = call.names + consumer.names, {**call.bases, **consumer.bases}
    return _through(replace(call, names=names, outputs=(*outputs,), bases=bases), ports, limits)


def _port(formula: Formula, stream: Stream) -> Port | None:
    steps = None if formula.copied else steps_of(formula)
    strides, inner = list(stream.strides), stream.item
    for axis, length in reversed(list(enumerate(formula.shape))):
        # An axis of one element may have any stride, so it takes the easiest to recognise.
        strides[axis] = strides[axis] if length > 1 else inner
        inner = abs(strides[axis]) * length
    return (
        Port(stream.dtype, stream.offset, (*strides,), steps) if steps or formula.copied else None
    )


def _through(call: Call, ports: Mapping[int, Port], limits: Limits) -> Call | None:
    operation, count = call.operation, len(call.inputs)
    offered = [Port.plain(info) for info in operation.inputs + operation.outputs]
    shifts = {}
    for number, port in ports.items():
        if _is_a_plain_range(call, number, port, limits):
            shifts[number] = port.offset
        else:
            offered[number] = port
    if len(shifts) == len(ports):
        plan: Plan | None = operation.cached_plan(limits)
    else:
        plan = operation.fused_plan(offered[:count], offered[count:], limits)
    return None if plan is None else replace(call, ports=ports, plan=_shifted(plan, shifts))


def _is_a_plain_range(call: Call, number: int, port: Port, limits: Limits) -> bool:
    """Whether any plan will do, once its bindings are moved."""
    info = (call.operation.inputs + call.operation.outputs)[number]
    value: Value = (call.inputs + call.outputs)[number]
    if port.steps or port.offset % max(limits.offset_alignment, VECTOR_BYTES):
        return False
    # A plan may write the padding after its output.
    has_room = info.nbytes % VECTOR_BYTES == 0 or port.offset + info.nbytes == value.nbytes
    return port.is_dense(info.shape) and (number < len(call.inputs) or has_room)


def _shifted(plan: Plan, shifts: Mapping[int, int]) -> Plan:
    def shifted(binding: Binding) -> Binding:
        return binding._replace(offset=binding.offset + shifts.get(binding.operand, 0))

    launches = (x._replace(bindings=tuple(map(shifted, x.bindings))) for x in plan.launches)
    return replace(plan, launches=tuple(launches))

"""Moves a graph to arguments that do not start at an aligned byte."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import cast

from gcbackend.expr.operand import Operand
from gcbackend.graph.nodes import Call, Graph, Value


def with_leads(graph: Graph, leads: Mapping[int, int]) -> Graph:
    """Each of these slots gains so many bytes at its start. The graph is as it was traced."""
    if not leads:
        return graph

    @cache
    def moved(value: Value) -> Value:
        lead = leads.get(graph.homes.get(value.origin or value, -1), 0)
        return Value(value.nbytes + lead, start=lead) if lead else value

    def shifted(operand: Operand) -> Operand:
        value = moved(cast(Value, operand.buffer))
        return Operand(value, operand.view.shifted(value.start).tidied())

    calls = (
        replace(
            call,
            sources=tuple(map(shifted, call.sources)),
            dests=tuple(map(shifted, call.dests)),
            bases={moved(value): moved(base) for value, base in call.bases.items()},
        )
        for call in cast(tuple[Call, ...], graph.nodes)
    )
    homes = {moved(value): slot for value, slot in graph.homes.items()}
    wanted = {slot: moved(value) for slot, value in graph.wanted.items()}
    return Graph(tuple(calls), homes, wanted, graph.target)

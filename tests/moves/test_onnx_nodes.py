"""ONNX's own node tests for the operators that the moves implement."""

import importlib

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as registry
from samples import assert_same

import gcbackend as gcb


def split(x, sizes=None, *, axis=0, num_outputs=None, parts):
    if sizes is None:
        sizes = [-(-x.shape[axis] // parts)] * (parts - 1) + [-1]
    return gcb.split(x, sizes, axis)


def sliced(x, starts, ends, axes=None, steps=None):
    key = [slice(None)] * x.ndim
    for n, axis in enumerate(range(len(starts)) if axes is None else axes):
        key[axis] = slice(starts[n], ends[n], None if steps is None else steps[n])
    return gcb.asarray(x)[tuple(key)]


def pad(x, pads, constant=0, axes=None, *, mode=b"constant"):
    widths = np.zeros((x.ndim, 2), int)
    widths[slice(None) if axes is None else axes] = pads.reshape(2, -1).T
    border = {b"edge": "replicate", b"reflect": "reflect101"}.get(mode, mode.decode())
    # Negative pads crop: after a constant border is added, and before any other.
    crop = tuple(slice(-low, high or None) for low, high in widths.clip(max=0))
    if border == "constant":
        return gcb.pad(x, widths.clip(0), constant=constant)[crop]
    return gcb.pad(gcb.asarray(x)[crop], widths.clip(0), border=border)


OPERATORS = {
    "Concat": lambda *parts, axis: gcb.concat(parts, axis),
    "Gather": lambda x, indices, axis=0: gcb.gather(x, indices, axis),
    "GatherElements": lambda x, indices, axis=0: gcb.take_along_axis(x, indices, axis),
    "GatherND": gcb.gather_nd,
    "Pad": pad,
    "Slice": sliced,
    "Split": split,
    "Transpose": lambda x, perm=None: gcb.permute(x, perm),
}


def cases_of(operator):
    # Importing a module of cases registers them; collecting every operator's takes seconds.
    importlib.import_module(f"{registry.__name__}.{operator.lower()}")
    graphs = ((case, case.model.graph) for case in registry._NodeTestCases)
    return [case for case, graph in graphs if [node.op_type for node in graph.node] == [operator]]


@pytest.mark.parametrize("operator", OPERATORS)
def test_onnx_node_cases(device, operator):
    cases = cases_of(operator)
    assert len(cases) >= 3
    for case in cases:
        (node,) = case.model.graph.node
        options = {item.name: onnx.helper.get_attribute_value(item) for item in node.attribute}
        if operator == "Split":
            options["parts"] = len(node.output)
        for inputs, outputs in case.data_sets:
            # An input without a name is one that was left out.
            given = iter(inputs)
            arguments = [next(given) if name else 0 for name in node.input]
            results = OPERATORS[operator](*arguments, **options)
            results = results if isinstance(results, list) else [results]
            for result, expected in zip(results, outputs, strict=True):
                assert_same(result, expected)

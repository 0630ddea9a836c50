"""ONNX's own interface to a backend, through which its test runner drives one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from gcbackend.onnx.model import Model, load


class _Prepared(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self._model = model
        self._results = base.namedtupledict("Outputs", [each.name for each in model.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a list, a dict or one array. The results are arrays, by place or by name."""
        given = inputs if isinstance(inputs, list | tuple) else [inputs]
        return self._results(*(tensor.numpy() for tensor in self._model(*given)))


class Backend(base.Backend):
    """An `onnx.backend.base.Backend`. Its one device, "CPU", is gcbackend's default device."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> base.BackendRep:
        """Load the model. `dtype=` is as for `load`."""
        if not cls.supports_device(device):
            raise ValueError(f'device must be "CPU", for the default device; got {device!r}')
        return _Prepared(load(model, dtype=kwargs.get("dtype")))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Run a model of one node, in the opset `opset_version=` or else the newest."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(x) for name, x in inputs.items()}
        described = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        graph = helper.make_graph([node], "node", described, outputs)
        return cls.run_model(helper.make_model(graph, opset_imports=[opset]), arrays, device)

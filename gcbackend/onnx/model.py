"""A loaded model: checks its inputs, and keeps a jitted function for each set of shapes."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import gcbackend as gcb
from gcbackend.core.numbers import DType
from gcbackend.graph.jit import Jitted
from gcbackend.onnx import folding
from gcbackend.onnx.files import ModelFile, Source
from gcbackend.onnx.graph import Graph, Input, Output, Value
from gcbackend.onnx.interpreter import Interpreter, untraced
from gcbackend.onnx.precision import FLOATS
from gcbackend.onnx.reading import read
from gcbackend.runtime.registry import resolve
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.storage import TRACER
from gcbackend.tensors.tensor import Tensor

# An input with more elements is data and no shape. The host must not compute on it.
_MOST_ON_HOST = 64
_MOST_SHAPES = 256

# An input's shape and dtype, and its values if they decide a shape.
_Form = tuple[tuple[int, ...], DType, bytes | None]


def load(
    model: Source, *, device: gcb.Device | str | None = None, dtype: DTypeLike | None = None
) -> "Model":
    """An ONNX model, from a path or a `ModelProto`, as a function. Its weights go to `device`.

    With `dtype="float16"`, a float32 model runs in float16, and its inputs and results stay
    float32. Unsupported nodes raise one ValueError that lists their operator types.
    """
    return Model(model, device, dtype)


class Model:
    """What `load` returns. Call it with its inputs, in order or by name, for a list of tensors.

    `inputs` has the `name`, `dtype` and `shape` of each, and `outputs` their `name` and `dtype`.
    """

    device: gcb.Device
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]

    def __init__(
        self, model: Source, device: gcb.Device | str | None, dtype: DTypeLike | None
    ) -> None:
        floats = None if dtype is None else np.dtype(dtype)
        if floats is not None and floats not in FLOATS:
            raise ValueError(f"dtype must be float16 or float32, got {floats}")
        graph = read(file := ModelFile(model))
        self._files = tuple(dict.fromkeys(file.paths))
        self.device, self.inputs, self.outputs = resolve(device), graph.inputs, graph.outputs
        graph = folding.with_batch_norms_folded(folding.with_constants_folded(graph))
        with untraced():
            graph = folding.with_weights_uploaded(graph, self.device, floats)
        self._on_host = graph.on_host
        jitted = functools.partial(_jitted, graph, self.device, floats)
        self._jitted = functools.lru_cache(maxsize=_MOST_SHAPES)(jitted)

    def __call__(self, /, *inputs: Any, **named: Any) -> list[Tensor]:
        function, tensors = self._bound(inputs, named)
        return function(*tensors)

    def explain(self, /, *inputs: Any, **named: Any) -> str:
        """A table of the launches for these inputs, with the calls fused into each."""
        function, tensors = self._bound(inputs, named)
        return function.explain(*tensors)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{x.name}: {x.dtype}{_spelled(x.shape)}" for x in self.inputs)
        return f"<Model ({inputs}) -> {', '.join(x.name for x in self.outputs)}>"

    def _bound(
        self, given: Sequence[Any], named: Mapping[str, Any]
    ) -> tuple[Jitted[list[Tensor]], list[Tensor]]:
        if len(given) == 1 and isinstance(given[0], dict):
            named, given = {**given[0], **named}, []
        if named or len(given) != len(self.inputs):
            given = _in_order([each.name for each in self.inputs], given, named)
        forms: list[_Form] = []
        values: list[Value] = []
        for (name, _, _), x in zip(self.inputs, given, strict=True):
            if name in self._on_host:
                forms.append(_form_on_host(name, x))
                continue
            if not isinstance(x, np.ndarray | Tensor):
                x = gcb.asarray(x, device=self.device)
            elif isinstance(x, Tensor) and x._device is not self.device:
                raise ValueError(
                    f"the input {name!r} is on {x.device}, but the model is on {self.device}: "
                    "move it with to_device"
                )
            forms.append((x.shape, x.dtype, None))
            values.append(x)
        function, device = self._jitted(*forms), self.device
        return function, [
            x if isinstance(x, Tensor) else gcb.asarray(x, device=device) for x in values
        ]


def _in_order(names: Sequence[str], given: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    rest, listed = names[len(given) :], f"the model's inputs are {list(names)}"
    if len(given) > len(names):
        raise ValueError(f"got {len(given)} inputs, but {listed}")
    for name in named:
        if name not in rest:
            fault = "is given twice" if name in names else "is unknown"
            raise ValueError(f"the input {name!r} {fault}: {listed}")
    for name in rest:
        if name not in named:
            raise ValueError(f"the input {name!r} is missing: {listed}")
    return [*given, *(named[name] for name in rest)]


def _form_on_host(name: str, given: Any) -> _Form:
    x = given if isinstance(given, Tensor) else as_ndarray(given)
    if x.size > _MOST_ON_HOST:
        raise ValueError(
            f"a shape in the model depends on the values of the input {name!r}, "
            f"so that may have at most {_MOST_ON_HOST} elements; got shape {x.shape}"
        )
    if isinstance(x, Tensor) and TRACER.get():
        raise TypeError(
            f"the input {name!r} decides a shape, so inside jit it cannot be a tensor "
            "or an array argument: pass a tuple"
        )
    return x.shape, x.dtype, np.asarray(x).tobytes()


def _jitted(
    graph: Graph, device: gcb.Device, dtype: DType | None, *forms: _Form
) -> Jitted[list[Tensor]]:
    known, symbols = {}, dict[str, int]()
    for declared, (shape, own, contents) in zip(graph.inputs, forms, strict=True):
        _check_dtype(declared, own)
        _check_shape(declared, shape, symbols)
        if contents is not None:
            array = np.frombuffer(contents, own).reshape(shape)
            known[declared.name] = array.astype(declared.dtype)
    return gcb.jit(Interpreter(graph, device, dtype, known))


def _check_dtype(declared: Input, dtype: DType) -> None:
    """Floats may round and integers may widen, but pixels are not taken for floats."""
    name, wanted, _ = declared
    kinds = {dtype.kind, wanted.kind}
    widens = (kinds <= {"i", "u"} or len(kinds) == 1) and np.can_cast(dtype, wanted)
    if not (widens or kinds == {"f"}):
        raise TypeError(f"the input {name!r} has dtype {dtype}, but the model takes {wanted}")


def _check_shape(declared: Input, shape: tuple[int, ...], symbols: dict[str, int]) -> None:
    """`symbols` has the lengths that earlier axes have bound, and gains those of these."""
    name, _, axes = declared
    if axes is None:
        return
    refusal = f"the input {name!r} has shape {shape}, but the model takes {_spelled(axes)}"
    if len(shape) != len(axes):
        raise ValueError(refusal)
    for axis, length in zip(axes, shape, strict=True):
        if isinstance(axis, int) and axis != length:
            raise ValueError(refusal)
        if isinstance(axis, str) and symbols.setdefault(axis, length) != length:
            raise ValueError(f"{refusal}, and {axis} is {symbols[axis]} already")


def _spelled(axes: Sequence[int | str | None] | None) -> str:
    lengths = ["..."] if axes is None else ["?" if x is None else str(x) for x in axes]
    return f"({', '.join(lengths)})"

"""ncnn on Vulkan, for whole networks."""

import math
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
from numpy.typing import NDArray

from gcbackend.cli.bench.architectures import Layer, layers_of
from gcbackend.cli.bench.cases import Case
from gcbackend.cli.bench.contender import Contender, Function
from gcbackend.cli.bench.startup import NewProcess

_FIRST_RESULT = """
from gcbackend.cli.bench.peers.with_ncnn import loaded
result = loaded(*sys.argv[1:])(x)
"""
# The first line of a description, and the word before weights that are float32.
_MAGIC, _FLOAT32_TAG = "7767517", bytes(4)
# Its first calls take ten times as long, and the GPU's clock falls in the seconds that it loads.
_WARM_UP_SECONDS = 0.5


class Ncnn(Contender):
    def __init__(self) -> None:
        if not ncnn.get_gpu_count():
            raise RuntimeError("it finds no Vulkan device")
        self.description = f"{ncnn.__version__} on {ncnn.get_gpu_info().device_name()}"

    def upload(self, array: NDArray[Any]) -> Any:
        return array

    def function(self, case: Case) -> Function | None:
        if case.op not in ("network", "load"):
            return None
        layers = layers_of(case.model)
        files = [_description(layers, case.shape).encode(), _weights(layers)]
        if case.op == "load":
            return NewProcess(_FIRST_RESULT, case.dtype, files=files, cold=case.cold)
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, "param"), Path(folder, "bin")
            for path, contents in zip(paths, files, strict=True):
                path.write_bytes(contents)
            return loaded(case.dtype, *map(str, paths))

    def wait(self, result: Any) -> None:
        """Its results are on the host already."""

    def seconds_per_call(self, function: Function, operands: Sequence[Any]) -> float:
        end = time.perf_counter() + _WARM_UP_SECONDS
        while time.perf_counter() < end:
            function(*operands)
        return super().seconds_per_call(function, operands)


def loaded(dtype: str, description: str, weights: str) -> Function:
    """The network in these two files, as a function from NumPy to NumPy."""
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    for use in "packed", "storage", "uniform", "arithmetic":
        if hasattr(net.opt, f"use_fp16_{use}"):
            setattr(net.opt, f"use_fp16_{use}", dtype == "float16")
    if net.load_param(description) or net.load_model(weights):
        raise RuntimeError("it refuses the network")
    (source,), (result,) = net.input_names(), net.output_names()

    def run(x: NDArray[Any]) -> NDArray[Any]:
        with net.create_extractor() as extractor:
            extractor.input(source, ncnn.Mat(x[0]))
            return np.array(extractor.extract(result)[1])[None]

    return run


def _description(layers: list[Layer], shape: tuple[int, ...]) -> str:
    """Each of its blobs has one reader, so a result with several goes through a Split.

    As in ncnn's own benchmark, each has a hint of its shape, for which the shaders are specialised.
    """
    lines: list[str] = []
    blobs: list[list[str]] = []
    shapes = [shape[:0:-1]]

    def add(kind: str, inputs: list[str], options: str = "", count: int = 1) -> list[str]:
        hint = (len(shapes[-1]), *shapes[-1], 1, 1)[:4] * count
        options = f"-23330={len(hint)},{','.join(map(str, hint))} {options}"
        outputs = [f"blob_{len(lines)}_{n}" for n in range(count)]
        names = " ".join(inputs + outputs)
        lines.append(f"{kind} layer_{len(lines)} {len(inputs)} {count} {names} {options}")
        blobs.append(outputs.copy())
        return outputs

    results = [add("Input", [])]
    for number, layer in enumerate(layers, 1):
        kind, options = _kind_and_options(layer)
        shapes.append(_shape_after(layer, shapes[layer.inputs[0]]))
        outputs = add(kind, [results[n].pop() for n in layer.inputs], options)
        if layer.kind == "add" and layer.ceiling:
            outputs = add("ReLU", outputs)
        readers = sum(each.inputs.count(number) for each in layers)
        results.append(add("Split", outputs, count=readers) if readers > 1 else outputs)
    return "\n".join([_MAGIC, f"{len(lines)} {sum(map(len, blobs))}", *lines, ""])


def _shape_after(layer: Layer, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Width, height and channels, or else the last alone."""
    sides = () if layer.kind == "mean" else shape[:-1]
    if layer.kind == "conv":
        lost = layer.weights.shape[-1] - 2 * layer.padding
        sides = tuple((side - lost) // layer.stride + 1 for side in sides)
    elif layer.kind == "max_pool":
        sides = tuple(side // 2 for side in sides)
    return *sides, layer.channels


def _kind_and_options(layer: Layer) -> tuple[str, str]:
    if layer.kind != "conv":
        return {
            "max_pool": ("Pooling", "1=3 2=2"),
            "add": ("Eltwise", "0=1"),
            "concat": ("Concat", ""),
            "mean": ("Pooling", "0=1 4=1"),
            "dense": ("InnerProduct", f"0={layer.channels} 1=1 2={layer.weights.size}"),
            "softmax": ("Softmax", ""),
        }[layer.kind]
    clip = f"9=3 -23310=2,0.0,{layer.ceiling:.1f}"
    options = (
        f"0={layer.channels} 1={layer.weights.shape[-1]} 3={layer.stride} 4={layer.padding} 5=1 "
        f"6={layer.weights.size} {({0: '', math.inf: '9=1'}).get(layer.ceiling, clip)}"
    )
    if layer.groups > 1:
        return "ConvolutionDepthWise", f"{options} 7={layer.groups}"
    return "Convolution", options


def _weights(layers: list[Layer]) -> bytes:
    weighted = (each for each in layers if each.weights.size)
    return b"".join(_FLOAT32_TAG + x.weights.tobytes() + x.bias.tobytes() for x in weighted)

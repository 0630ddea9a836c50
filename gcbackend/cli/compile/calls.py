"""A call of a function, a kernel class or a model, as the command line describes it."""

import argparse
import ast
import importlib
import inspect
import os
import runpy
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gcbackend as gcb
from gcbackend.cli.compile.recording import Recording, record_on, recording_device
from gcbackend.core.arguments import as_choice, as_integer
from gcbackend.core.limits import LARGEST_BINDING, MINIMUM, Limits, for_watchdog, lower
from gcbackend.core.tuning import DEFAULT, Tuning, named_row
from gcbackend.graph.jit import Jitted
from gcbackend.kernels.shader import Shader
from gcbackend.ops.examples import with_arguments

# A kernel's shader depends little on the size of its image.
_ANY_IMAGE = "1080,1920"
_CALL_OPTIONS = ("border", "constant", "layout", "dtype")
# Their functions answer questions about dtypes and devices, and so have no plan.
_QUERIES = ("gcbackend.ops.dtypes", "gcbackend.ops.namespace")

# A function of tensors, their descriptions, and the user's files that it comes from.
_Call = tuple[Callable[..., Any], list[gcb.TensorInfo], list[Path]]


def record_call(name: str, args: argparse.Namespace) -> Recording:
    """Record the function, `module:name` or model of this name, called as the options say."""
    arguments = _assignments(args.arg, "--arg")
    if args.border:
        arguments["border"] = args.border
    if "quantization" in arguments:
        arguments["quantization"] = _quantization(arguments["quantization"])
    # The tensors that a model or a module makes as it is loaded must be on this device too.
    with recording_device(parse_limits(args), _tuning(args)) as device:
        if is_model(name):
            call, inputs, files = _model_call(name, arguments, args)
        elif ":" in name:
            call, inputs, files = _users_call(name, arguments, args)
        else:
            call, inputs, files = _function_call(name, arguments), _inputs(args, 1), []
    return replace(record_on(device, call, inputs), files=files)


def is_model(name: str) -> bool:
    return name.endswith(".onnx")


def _function_call(name: str, arguments: dict[str, Any]) -> Callable[..., Any]:
    function = getattr(gcb, as_choice(name, operation_names(), "the operation"))
    return with_arguments(function, arguments)


def operation_names() -> list[str]:
    return [
        name
        for name, found in inspect.getmembers(gcb, inspect.isfunction)
        if found.__module__.startswith("gcbackend.ops") and found.__module__ not in _QUERIES
    ]


def _tuning(args: argparse.Namespace) -> Tuning:
    return named_row(args.tuning) if args.tuning else DEFAULT


def parse_limits(args: argparse.Namespace) -> Limits:
    """The floor of both specifications, with the named limits raised or lowered."""
    text, floor = args.limits, for_watchdog(MINIMUM, _tuning(args).gpu.watchdog_seconds)
    if text == "minimum":
        return floor
    changes = _assignments(text.split(","), "--limits, unless it is 'minimum',")
    alignment = as_integer(changes.pop("offset_alignment", MINIMUM.offset_alignment), "alignment")
    if not 0 < alignment <= MINIMUM.offset_alignment or alignment.bit_count() != 1:
        raise ValueError(f"offset_alignment must be a power of two up to 256, got {alignment}")
    lower(MINIMUM, changes)  # Refuses unknown names and values that are too low.
    limits = replace(floor, offset_alignment=alignment, **changes)
    return lower(limits, {"max_binding_bytes": LARGEST_BINDING})


def _model_call(path: str, arguments: dict[str, Any], args: argparse.Namespace) -> _Call:
    """The arguments are `load`'s dtype, and the inputs that are fixed in the plan."""
    try:
        from gcbackend.onnx import load
    except ModuleNotFoundError as error:
        raise ValueError(f"{error}: install gcbackend[onnx] to export a model") from None
    model = load(path, dtype=arguments.pop("dtype", None))
    free = [each for each in model.inputs if each.name not in arguments]
    names = [each.name for each in free]
    if args.shape and len(args.shape) != len(free):
        raise ValueError(f"give --shape once for each of the model's inputs, {names}")
    for name, _, shape in [] if args.shape else free:
        if shape is None or not all(isinstance(length, int) for length in shape):
            raise ValueError(f"the model leaves the shape of {name!r} open, {shape}: give --shape")
    shapes = args.shape or [str(each.shape) for each in free]
    inputs = _described(shapes, args.dtype or [each.dtype for each in free], args)

    def call(*tensors: gcb.Tensor) -> list[gcb.Tensor]:
        return model(dict(zip(names, tensors, strict=True)) | arguments)

    return call, inputs, list(model._files)


def _users_call(name: str, arguments: dict[str, Any], args: argparse.Namespace) -> _Call:
    options = {key: value for key, value in arguments.items() if key in _CALL_OPTIONS}
    own = {key: value for key, value in arguments.items() if key not in options}
    try:
        found, files = _imported(name)
        kernel = found(**own) if isinstance(found, type) else None
    except Exception as error:  # The user's module and constructor may raise anything.
        raise ValueError(f"cannot make {name}: {type(error).__name__}: {error}") from None
    if kernel is None:
        return partial(_traced, gcb.jit(found), arguments), _inputs(args, 1), files
    return partial(kernel, **options), _inputs(args, len(kernel._inputs_and_channels()[0])), files


def _imported(name: str) -> tuple[Callable[..., Any], list[Path]]:
    """A kernel class or a function, and its module's file."""
    module_name, _, own_name = name.partition(":")
    if module_name.endswith(".py"):
        raise ValueError(f"name the module, not its file: {module_name[:-3]}:{own_name}")
    # As under `python -m`, so that the installed command finds the same modules.
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    was_imported, module = module_name in sys.modules, importlib.import_module(module_name)
    found: Any = getattr(module, own_name, None)
    if isinstance(found, Shader):
        raise ValueError("a Shader is one launch and has no plan: compile its file, with --reflect")
    if not (issubclass(found, gcb.SimpleKernel) if isinstance(found, type) else callable(found)):
        raise ValueError(
            f"{module_name} has no subclass of SimpleKernel and no function named {own_name!r}"
        )
    if was_imported and module.__spec__ and not isinstance(found, type):
        # Its tensors are on another device.
        found = runpy.run_module(module_name)[own_name]
    return found, [Path(file) for file in [getattr(module, "__file__", None)] if file]


def _traced(function: Jitted[Any], arguments: dict[str, Any], *tensors: gcb.Tensor) -> Any:
    replay, given, _ = function._replay((tensors, arguments))
    if any(slot >= len(tensors) for slot in replay.writes):
        raise ValueError(
            "the function writes to a tensor from outside it, but a plan keeps no state: "
            "make the state an input and a result"
        )
    return replay.run(given)


def _inputs(args: argparse.Namespace, usual_count: int) -> list[gcb.TensorInfo]:
    return _described(args.shape or [_ANY_IMAGE] * usual_count, args.dtype or ["float32"], args)


def _described(
    shapes: Sequence[str], dtypes: Sequence[Any], args: argparse.Namespace
) -> list[gcb.TensorInfo]:
    if len(dtypes) not in (1, len(shapes)):
        raise ValueError(f"give --dtype once, or once for each of the {len(shapes)} inputs")
    quantization = _quantization(_value(args.quantization)) if args.quantization else None
    return [
        gcb.TensorInfo(_value(shape), dtypes[n % len(dtypes)], None if n else quantization)
        for n, shape in enumerate(shapes)
    ]


def _quantization(value: Any) -> gcb.Quantization:
    return gcb.Quantization(*value) if isinstance(value, tuple) else gcb.Quantization(value)


def _assignments(texts: Iterable[str], option: str) -> dict[str, Any]:
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE, got {text!r}")
        values[name] = _value(value)
    return values


def _value(text: str) -> Any:
    """A Python literal, so that `0,2,1` is a tuple; anything else is a string."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text

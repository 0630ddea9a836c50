"""A call of a function or of a kernel class, as the command line describes it."""

import argparse
import ast
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import gcbackend as gcb
from gcbackend.cli.compile.recording import Recording, record
from gcbackend.core.arguments import as_choice, as_integer
from gcbackend.core.limits import LARGEST_BINDING, MINIMUM, Limits, for_watchdog, lower
from gcbackend.core.tuning import DEFAULT, Tuning, named_row
from gcbackend.kernels.shader import Shader
from gcbackend.ops.examples import with_arguments

# A kernel's shader depends little on the size of its image.
_ANY_IMAGE = "1080,1920"
_CALL_OPTIONS = ("border", "constant", "layout", "dtype")
# Their functions answer questions about dtypes and devices, and so have no plan.
_QUERIES = ("gcbackend.ops.dtypes", "gcbackend.ops.namespace")


def record_call(name: str, args: argparse.Namespace) -> Recording:
    """Record the function or `module:Class` of this name, called as the options say."""
    arguments = _assignments(args.arg, "--arg")
    if args.border:
        arguments["border"] = args.border
    if "quantization" in arguments:
        arguments["quantization"] = _quantization(arguments["quantization"])
    call, count = (
        _kernel_call(name, arguments) if ":" in name else (_function_call(name, arguments), 1)
    )
    return record(call, _inputs(args, count), parse_limits(args), _tuning(args))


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


def _kernel_call(name: str, arguments: Mapping[str, Any]) -> tuple[Callable[..., Any], int]:
    """With the number of its inputs."""
    options = {key: value for key, value in arguments.items() if key in _CALL_OPTIONS}
    own = {key: value for key, value in arguments.items() if key not in options}
    try:
        kernel = _kernel_class(name)(**own)
    except Exception as error:  # The user's module and constructor may raise anything.
        raise ValueError(f"cannot make {name}: {type(error).__name__}: {error}") from None
    return lambda *tensors: kernel(*tensors, **options), len(kernel._inputs_and_channels()[0])


def _kernel_class(name: str) -> type[gcb.SimpleKernel]:
    module_name, _, class_name = name.partition(":")
    if module_name.endswith(".py"):
        raise ValueError(f"name the module, not its file: {module_name[:-3]}:{class_name}")
    # As under `python -m`, so that the installed command finds the same modules.
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    found = getattr(importlib.import_module(module_name), class_name, None)
    if isinstance(found, Shader):
        raise ValueError("a Shader is one launch and has no plan: compile its file, with --reflect")
    if not (isinstance(found, type) and issubclass(found, gcb.SimpleKernel)):
        raise ValueError(f"{module_name} has no subclass of SimpleKernel named {class_name!r}")
    return found


def _inputs(args: argparse.Namespace, usual_count: int) -> list[gcb.TensorInfo]:
    shapes, dtypes = args.shape or [_ANY_IMAGE] * usual_count, args.dtype or ["float32"]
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

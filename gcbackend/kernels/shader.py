"""A user's whole compute shader, called on tensors."""

import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from gcbackend.compiler.whole import WholeProgram, WholeSource
from gcbackend.core.arguments import as_integers
from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.core.plan import Grid
from gcbackend.kernels.user.launch import NO_SHADERS, whole_shader_op
from gcbackend.kernels.user.params import UnknownParameterError
from gcbackend.runtime.device import Device
from gcbackend.runtime.gpu import GpuBackend
from gcbackend.runtime.registry import resolve
from gcbackend.tensors.calls import as_tensors, device_of
from gcbackend.tensors.execute import execute
from gcbackend.tensors.storage import TRACER, any_share_elements, check_writeable
from gcbackend.tensors.tensor import Tensor

_Folder = str | os.PathLike[str]


class Shader:
    """A whole compute shader: GLSL text, a `Path` to GLSL or SPIR-V, or SPIR-V bytes.

    `defines` maps macros to their values, and `include_dirs` are searched by `#include`.
    `constants` sets specialisation constants, by name or by id. Files are read now, and the shader
    is compiled at its first call. OpenGL ES takes only `#version 310 es` text.
    """

    __slots__ = ("__weakref__", "_source")

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes,
        *,
        defines: Mapping[str, bool | int | float | str | None] | None = None,
        include_dirs: Iterable[_Folder] = (),
        constants: Mapping[str | int, bool | int | float] | None = None,
    ) -> None:
        macros = {name: _macro(name, x) for name, x in _as_dict(defines, "defines").items()}
        lone = isinstance(include_dirs, str | os.PathLike)
        folders: Iterable[Any] = [include_dirs] if lone else include_dirs
        self._source = WholeSource(
            _as_source(source), macros, list(map(Path, folders)), _as_dict(constants, "constants")
        )

    def __call__(self, /, *tensors: Any, groups: int | Sequence[int], **parameters: Any) -> None:
        """Queue `groups` workgroups: a number, or one for each of x, y and z.

        The tensors, which must be contiguous, go to the buffers in the order of their bindings.
        Each push constant is given by name; on OpenGL ES, each member of the block `Parameters`.
        """
        device = device_of(*tensors) or resolve(None)
        program, backend = self._program(device), device._backend
        if parameters.keys() != program.parameters.keys():
            raise _wrong_parameters(program, parameters)
        if TRACER.get():
            _check_on_host(parameters)
        grid, block = _as_grid(groups), program.block(parameters)
        inputs, outputs, places = _operands(program, tensors)
        read, written = tuple([x._info for x in inputs]), tuple([x._info for x in outputs])
        limits = backend.limits if isinstance(backend, GpuBackend) else None
        op = whole_shader_op(program, read, written, places, grid, block, limits)
        # Dask traces a function on the reference device, to learn what it reads.
        if limits is None and not TRACER.get():
            raise DeviceError(NO_SHADERS)
        if outputs:
            execute(op, inputs, outputs)

    def __repr__(self) -> str:
        return f"Shader({self._source.name!r})"

    def _program(self, device: Device) -> WholeProgram:
        if not isinstance(backend := device._backend, GpuBackend):
            return self._source.program("vulkan1.1", lambda: None)
        program = self._source.program(backend.target_env, backend.count_compile)
        if missing := program.needs - backend.capabilities:
            needs = ", ".join(sorted(missing))
            raise DeviceError(f"{program.name} needs {needs}, which {device} does not offer")
        return program


def _as_source(source: Any) -> str | Path | bytes:
    if isinstance(source, os.PathLike):
        return Path(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not isinstance(source, str):
        kind = type(source).__name__
        raise TypeError(f"a shader's source must be GLSL text, a Path or SPIR-V bytes, got {kind}")
    return source


def _as_dict(mapping: Any, name: str) -> dict[Any, Any]:
    if mapping is not None and not isinstance(mapping, Mapping):
        raise TypeError(f"{name} must be a dict, got {mapping!r}")
    return dict(mapping or {})


def _macro(name: Any, value: Any) -> int | str:
    if not (isinstance(name, str) and isinstance(value, str | Real | np.bool_ | None)):
        raise TypeError(f"defines must map names to numbers or text, got {name!r}: {value!r}")
    if isinstance(value, Integral | np.bool_):
        return int(value)
    return "" if value is None else str(value)


def _as_grid(groups: Any) -> Grid:
    counts = as_integers(groups, "groups")
    if not 1 <= len(counts) <= 3 or min(counts) < 0:
        raise ValueError(f"groups must be one to three numbers, none negative, got {groups!r}")
    x, y, z, *_ = *counts, 1, 1
    return x, y, z


def _wrong_parameters(program: WholeProgram, given: Mapping[str, Any]) -> Exception:
    declared = program.parameters
    if "groups" in declared:
        return ShaderError("the parameter name 'groups' is reserved: choose another", program.name)
    if unknown := [name for name in given if name not in declared]:
        known = ", ".join(map(repr, declared)) or "none"
        return UnknownParameterError(
            f"there is no parameter {unknown[0]!r}; the shader has {known}"
        )
    missing = ", ".join(repr(name) for name in declared if name not in given)
    return TypeError(f"the shader is missing a value for the parameter {missing}")


def _check_on_host(parameters: Mapping[str, Any]) -> None:
    for name, value in parameters.items():
        if isinstance(value, Tensor):
            raise TypeError(
                f"parameter {name!r} is a push constant, so under jit it cannot be a tensor or an "
                "array argument: pass Python numbers, or declare a buffer for it in the shader"
            )


def _operands(
    program: WholeProgram, given: Sequence[Any]
) -> tuple[list[Tensor], list[Tensor], tuple[int, ...]]:
    """The inputs, the outputs, and each binding's place among them all."""
    buffers = program.buffers
    if len(given) != len(buffers):
        names = ", ".join(buffer.name or "?" for buffer in buffers) or "none"
        raise TypeError(
            f"the shader takes {len(buffers)} tensor{'s' * (len(buffers) != 1)}, one for each "
            f"binding ({names}); got {len(given)}"
        )
    inputs, places = list[Tensor](), list[int]()
    first_output = sum(not buffer.is_written for buffer in buffers)
    # What is written through two bindings is one output.
    outputs: dict[Any, tuple[int, Tensor]] = {}
    for number, (buffer, x) in enumerate(zip(buffers, as_tensors(*given), strict=True)):
        if x._view and not x._view.is_dense:
            raise ValueError(
                f"tensor {number} is a view with gaps or in another order, but a shader's buffer "
                "is contiguous: pass a copy()"
            )
        if not buffer.is_written:
            places.append(len(inputs))
            inputs.append(x)
            continue
        if x is not given[number]:
            raise TypeError(
                f"the shader writes to {buffer.name!r}, so tensor {number} must be a Tensor; "
                f"got {type(given[number]).__name__}"
            )
        check_writeable(x, f"tensor {number}")
        key = x._memory, x._view.offset if x._view else 0, x._info.nbytes
        places.append(outputs.setdefault(key, (first_output + len(outputs), x))[0])
    written = [x for _, x in outputs.values()]
    if len(written) > 1 and any_share_elements(written):
        raise ValueError("two tensors that the shader writes overlap in part: pass a copy()")
    return inputs, written, tuple(places)

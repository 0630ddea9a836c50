"""The contents of plan.json."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gcbackend.cli.compile.recording import Buffer, Recording
from gcbackend.compiler import Program
from gcbackend.core.integers import round_up
from gcbackend.core.plan import VECTOR_BYTES, Launch, Parameter, Variant

SCHEMA = 1


def describe(
    recording: Recording, shaders: Mapping[Variant, tuple[str, Program]]
) -> dict[str, Any]:
    """The buffers, shaders and launches. `shaders` gives each one's file name and program."""
    # Only a user's module can write to a table.
    for launch in recording.launches if recording.files else ():
        _check_tables(launch, recording, shaders[launch.shader][1])
    return {
        "buffers": [_buffer(number, buffer) for number, buffer in enumerate(recording.buffers)],
        "shaders": {file: program.reflection.as_json() for file, program in shaders.values()},
        "launches": [_launch(launch, *shaders[launch.shader]) for launch in recording.launches],
    }


def table_files(recording: Recording) -> Iterator[tuple[str, bytes]]:
    for number, buffer in enumerate(recording.buffers):
        if buffer.contents is not None:
            yield _table_file(number), buffer.contents.ljust(_padded_size(buffer), b"\0")


def _check_tables(launch: Launch, recording: Recording, program: Program) -> None:
    for each in program.reflection.bindings:
        buffer = recording.buffers[launch.bindings[each.binding].buffer]
        if buffer.role == "table" and each.access != "read":
            raise ValueError("a plan's tables are constant, but an uploaded tensor is written to")


def _table_file(number: int) -> str:
    return f"table-{number}.bin"


def _padded_size(buffer: Buffer) -> int:
    return round_up(buffer.nbytes, VECTOR_BYTES)


def _buffer(number: int, buffer: Buffer) -> dict[str, Any]:
    size = _padded_size(buffer)
    entry: dict[str, Any] = {"role": buffer.role, "size": size, "zeroed": buffer.zeroed}
    if buffer.contents is not None:
        entry["file"] = _table_file(number)
    if info := buffer.info:
        entry |= {"shape": info.shape, "dtype": str(info.dtype)}
        if q := info.quantization:
            entry["quantization"] = {"scale": q.scale, "zero_point": q.zero_point, "axis": q.axis}
    return entry


def _launch(launch: Launch, file: str, program: Program) -> dict[str, Any]:
    reflection = program.reflection
    return {
        "shader": file,
        "groups": [launch.groups, 1, 1],
        "parameters": {
            field.name: _plain(launch.parameters[field.name]) for field in reflection.parameters
        },
        "parameter_bytes": program.pack(launch.parameters).hex(),
        "bindings": [
            {"binding": number, "buffer": operand, "offset": offset, "size": size}
            for number, (operand, offset, size) in enumerate(launch.bindings)
        ],
    }


def _plain(value: Parameter) -> Any:
    """JSON has no infinity and no NaN, so those become strings."""
    if np.ndim(value):
        return [_plain(number) for number in value]  # type: ignore[union-attr]
    number = np.asarray(value).item()
    return number if math.isfinite(number) else str(number)

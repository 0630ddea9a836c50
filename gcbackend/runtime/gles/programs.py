"""Links programs, or loads the driver's binary of one from the disk cache."""

import ctypes
from typing import Any

from gcbackend.compiler import cache
from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.plan import Variant
from gcbackend.runtime.gles import api, nvidia
from gcbackend.runtime.gles.api import fetch, gl
from gcbackend.runtime.gles.context import check

_LOG_BYTES = 2048
_FORMAT_BYTES = 4
# A driver may refuse a shader, or to take or give any binary, which is no fault of the context.
_REFUSALS = api.INVALID_ENUM, api.INVALID_VALUE, api.INVALID_OPERATION, api.OUT_OF_MEMORY


def link(source: bytes, shader: Variant) -> int:
    """A linked program. This runs on the context's thread."""
    rolled = source
    if api.is_nvidia():
        text = source.decode()
        adapted = nvidia.adapt_whole(text) if shader.whole else nvidia.adapt(text, shader.snippets)
        source, rolled = adapted.encode(), nvidia.without_unrolling(adapted).encode()
    key = cache.key_of(gl.glGetString(api.RENDERER), gl.glGetString(api.VERSION), source)
    program: int = gl.glCreateProgram()
    if _load(program, cache.load(key)):
        return program
    try:
        _compile(program, source, shader.path)
    except RefusedShaderError:
        if rolled == source:
            raise
        # Unrolled, a shader may be longer than the driver allows.
        program = gl.glCreateProgram()
        _compile(program, rolled, shader.path)
    _store(program, key)
    return program


def _compile(program: int, source: bytes, path: str) -> None:
    shader = gl.glCreateShader(api.COMPUTE_SHADER)
    gl.glShaderSource(shader, 1, ctypes.byref(ctypes.c_char_p(source)), None)
    gl.glCompileShader(shader)
    gl.glAttachShader(program, shader)
    # It goes when the program does.
    gl.glDeleteShader(shader)
    gl.glProgramParameteri(program, api.PROGRAM_BINARY_RETRIEVABLE_HINT, 1)
    gl.glLinkProgram(program)
    # A compiler that runs out of room may also leave an error, which would lose the context.
    linked = _is_linked(program)
    if check(_REFUSALS) or not linked:
        log = _log(gl.glGetShaderInfoLog, shader) or _log(gl.glGetProgramInfoLog, program)
        gl.glDeleteProgram(program)
        check(_REFUSALS)
        reason = log or "it gave no reason"
        raise RefusedShaderError(
            f"the GLES driver of {api.driver_name()} refused this shader: {reason}", path
        )


def _load(program: int, entry: bytes | None) -> bool:
    if entry is None:
        return False
    binary = entry[_FORMAT_BYTES:]
    gl.glProgramBinary(program, int.from_bytes(entry[:_FORMAT_BYTES]), binary, len(binary))
    return not check(_REFUSALS) and _is_linked(program)


def _store(program: int, key: str) -> None:
    if length := fetch(gl.glGetProgramiv, program, api.PROGRAM_BINARY_LENGTH):
        binary, binary_format = ctypes.create_string_buffer(length), ctypes.c_uint()
        gl.glGetProgramBinary(program, length, None, ctypes.byref(binary_format), binary)
        if not check(_REFUSALS):
            cache.store(key, binary_format.value.to_bytes(_FORMAT_BYTES) + binary.raw)


def _is_linked(program: int) -> bool:
    return bool(fetch(gl.glGetProgramiv, program, api.LINK_STATUS))


def _log(function: Any, name: int) -> str:
    log = ctypes.create_string_buffer(_LOG_BYTES)
    function(name, _LOG_BYTES, None, log)
    return log.value.decode(errors="replace").strip()

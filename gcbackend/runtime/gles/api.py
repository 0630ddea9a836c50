"""The part of EGL and OpenGL ES that we use, through ctypes. Calls check no errors."""

import ctypes
from contextlib import suppress
from ctypes import c_char_p as text
from ctypes import c_int as int32
from ctypes import c_ssize_t
from ctypes import c_uint as uint
from ctypes import c_uint64 as uint64
from ctypes import c_void_p as pointer
from functools import cache
from typing import Any

from gcbackend.runtime import libraries

size = c_ssize_t

INVALID_ENUM = 0x500
INVALID_VALUE = 0x501
INVALID_OPERATION = 0x502
OUT_OF_MEMORY = 0x505
CONTEXT_LOST = 0x507

VENDOR = 0x1F00
RENDERER = 0x1F01
VERSION = 0x1F02
EXTENSIONS = 0x1F03
MAJOR_VERSION = 0x821B
MINOR_VERSION = 0x821C
MAX_COMPUTE_SHADER_STORAGE_BLOCKS = 0x90DB
MAX_COMPUTE_SHARED_MEMORY_SIZE = 0x8262
MAX_COMPUTE_WORK_GROUP_COUNT = 0x91BE
MAX_COMPUTE_WORK_GROUP_INVOCATIONS = 0x90EB
MAX_COMPUTE_WORK_GROUP_SIZE = 0x91BF
MAX_COMBINED_SHADER_OUTPUT_RESOURCES = 0x8F39
MAX_SHADER_STORAGE_BLOCK_SIZE = 0x90DE
MAX_SHADER_STORAGE_BUFFER_BINDINGS = 0x90DD
SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT = 0x90DF
SUBGROUP_SIZE = 0x9532

COPY_READ_BUFFER = 0x8F36
COPY_WRITE_BUFFER = 0x8F37
SHADER_STORAGE_BUFFER = 0x90D2
UNIFORM_BUFFER = 0x8A11
STREAM_DRAW = 0x88E0
STREAM_READ = 0x88E1
STATIC_DRAW = 0x88E4
STATIC_COPY = 0x88E6
MAP_READ_BIT = 0x1
MAP_WRITE_BIT = 0x2

HANDLE_TYPE_OPAQUE_FD = 0x9586
DEVICE_UUID = 0x9597
DRIVER_UUID = 0x9598

BUFFER_UPDATE_BARRIER_BIT = 0x200
SHADER_STORAGE_BARRIER_BIT = 0x2000
SYNC_GPU_COMMANDS_COMPLETE = 0x9117
SYNC_FLUSH_COMMANDS_BIT = 0x1
TIMEOUT_EXPIRED = 0x911B

TIMESTAMP = 0x8E28
QUERY_COUNTER_BITS = 0x8864
QUERY_RESULT = 0x8866
GPU_DISJOINT = 0x8FBB

COMPUTE_SHADER = 0x91B9
LINK_STATUS = 0x8B82
PROGRAM_BINARY_LENGTH = 0x8741
PROGRAM_BINARY_RETRIEVABLE_HINT = 0x8257

_EGL_EXTENSIONS = 0x3055

# The result's type, then the arguments'. Converting them would triple the cost of
# glBindBufferRange, so its callers pass the offset and the length as `size`.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "eglChooseConfig": (uint, pointer, pointer, pointer, int32, pointer),
    "eglCreateContext": (pointer, pointer, pointer, pointer, pointer),
    "eglCreatePbufferSurface": (pointer, pointer, pointer, pointer),
    "eglDestroyContext": (uint, pointer, pointer),
    "eglDestroySurface": (uint, pointer, pointer),
    "eglGetCurrentSurface": (pointer, int32),
    "eglGetDisplay": (pointer, pointer),
    "eglGetError": (int32,),
    "eglGetPlatformDisplayEXT": (pointer, uint, pointer, pointer),
    "eglInitialize": (uint, pointer, pointer, pointer),
    "eglMakeCurrent": (uint, pointer, pointer, pointer, pointer),
    "eglQueryDevicesEXT": (uint, int32, pointer, pointer),
    "eglQueryString": (text, pointer, int32),
    "glAttachShader": (None, uint, uint),
    "glBindBuffer": (None, uint, uint),
    "glBindBufferRange": (None,),
    "glBufferData": (None, uint, size, pointer, uint),
    "glBufferStorageMemEXT": (None, uint, size, uint, uint64),
    "glBufferSubData": (None, uint, size, size, pointer),
    "glClientWaitSync": (uint, pointer, uint, uint64),
    "glCompileShader": (None, uint),
    "glCopyBufferSubData": (None, uint, uint, size, size, size),
    "glCreateMemoryObjectsEXT": (None, int32, pointer),
    "glCreateProgram": (uint,),
    "glCreateShader": (uint, uint),
    "glDeleteBuffers": (None, int32, pointer),
    "glDeleteMemoryObjectsEXT": (None, int32, pointer),
    "glDeleteProgram": (None, uint),
    "glDeleteQueriesEXT": (None, int32, pointer),
    "glDeleteShader": (None, uint),
    "glDeleteSync": (None, pointer),
    "glDispatchCompute": (None, uint, uint, uint),
    "glFenceSync": (pointer, uint, uint),
    "glFinish": (None,),
    "glFlush": (None,),
    "glGenBuffers": (None, int32, pointer),
    "glGenQueriesEXT": (None, int32, pointer),
    "glGetError": (uint,),
    "glGetGraphicsResetStatus": (uint,),
    "glGetGraphicsResetStatusEXT": (uint,),
    "glGetGraphicsResetStatusKHR": (uint,),
    "glGetInteger64v": (None, uint, pointer),
    "glGetIntegeri_v": (None, uint, uint, pointer),
    "glGetIntegerv": (None, uint, pointer),
    "glGetProgramBinary": (None, uint, int32, pointer, pointer, pointer),
    "glGetProgramInfoLog": (None, uint, int32, pointer, pointer),
    "glGetProgramiv": (None, uint, uint, pointer),
    "glGetQueryivEXT": (None, uint, uint, pointer),
    "glGetQueryObjectui64vEXT": (None, uint, uint, pointer),
    "glGetShaderInfoLog": (None, uint, int32, pointer, pointer),
    "glGetString": (text, uint),
    "glGetUnsignedBytei_vEXT": (None, uint, uint, pointer),
    "glGetUnsignedBytevEXT": (None, uint, pointer),
    "glImportMemoryFdEXT": (None, uint, uint64, uint, int32),
    "glLinkProgram": (None, uint),
    "glMapBufferRange": (pointer, uint, size, size, uint),
    "glMemoryBarrier": (None, uint),
    "glProgramBinary": (None, uint, uint, pointer, int32),
    "glProgramParameteri": (None, uint, uint, int32),
    "glQueryCounterEXT": (None, uint, uint),
    "glShaderSource": (None, uint, int32, pointer, pointer),
    "glUnmapBuffer": (ctypes.c_ubyte, uint),
    "glUseProgram": (None, uint),
}
# These never block, and winning the GIL back from a busy thread can take milliseconds.
_HOLD_THE_GIL = {"glBindBuffer", "glBindBufferRange", "glUseProgram"}


@cache
def _library(which: libraries.Library) -> ctypes.CDLL:
    errors = []
    for name in libraries.candidates(which):
        try:
            return ctypes.CDLL(name)
        except OSError as error:
            errors.append(error)
    raise errors[0]


def _egl() -> ctypes.CDLL:
    egl = _library("egl")
    egl.eglGetProcAddress.restype = pointer
    return egl


def _address(name: str) -> int | None:
    """Under EGL 1.4, eglGetProcAddress may give null, or a useless address, for a core function."""
    egl = _egl()
    if not name.endswith(("EXT", "KHR")):
        if name.startswith("egl"):
            return ctypes.cast(getattr(egl, name, None) or 0, pointer).value
        # Where EGL can be asked it is, since the GLES library might be another driver's.
        if "EGL_KHR_client_get_all_proc_addresses" not in egl_extensions(None):
            with suppress(OSError, AttributeError):
                return ctypes.cast(getattr(_library("gles"), name), pointer).value
    address: int | None = egl.eglGetProcAddress(name.encode())
    return address


class _Functions:
    """Finds each function at its first use. A missing one raises OSError."""

    def __getattr__(self, name: str) -> Any:
        if name not in _SIGNATURES:
            raise AttributeError(name)
        if not (address := _address(name)):
            raise OSError(f"the EGL library has no {name}")
        prototype = ctypes.PYFUNCTYPE if name in _HOLD_THE_GIL else ctypes.CFUNCTYPE
        function = vars(self)[name] = prototype(*_SIGNATURES[name])(address)
        return function


gl = _Functions()


def fetch(function: Any, *arguments: Any, kind: Any = int32) -> int:
    """Call a function whose last argument is where it puts a number."""
    result = kind()
    function(*arguments, ctypes.byref(result))
    return int(result.value)


def egl_extensions(display: int | None) -> list[str]:
    """A display's, or with None the library's own. EGL 1.4 may have none of those."""
    listed: bytes = gl.eglQueryString(display, _EGL_EXTENSIONS) or b""
    return listed.decode().split()


def driver_name() -> str:
    """The current context's device, and its driver's version."""
    return f"{string(RENDERER)} ({string(VERSION)})"


def string(which: int) -> str:
    return str(gl.glGetString(which).decode(errors="replace"))


def has_extension(name: str) -> bool:
    """Only this tells whether its functions work: EGL gives an address for any name."""
    return name.encode() in gl.glGetString(EXTENSIONS).split()


def is_nvidia() -> bool:
    """Whether the current context is from NVIDIA's own driver, and not from a layer over it."""
    # As in "OpenGL ES 3.2 NVIDIA 550.54". A layer names the driver beneath it later, if at all.
    return bool(gl.glGetString(VERSION).split()[3:4] == [b"NVIDIA"])

"""Displays and contexts, from EGL. No window or surface is ever made."""

import ctypes
from typing import Any

from gcbackend.core.errors import DeviceError
from gcbackend.runtime.gles.api import fetch, gl

_NONE = 0x3038
_EXTENSIONS = 0x3055
_PLATFORM_DEVICE = 0x313F
_MOST_DEVICES = 32

# Names of attributes, each with its value.
_ANY_SURFACE_TYPE = 0x3033, 0
_RENDERS_ES3 = 0x3040, 0x40
_VERSION_3_1 = 0x3098, 3, 0x30FB, 1
_LOSE_CONTEXT_ON_RESET_EXT = 0x3138, 0x31BF
_LOSE_CONTEXT_ON_RESET = 0x31BD, 0x31BF


def displays() -> list[int]:
    """One for each device, or the default display where EGL cannot list devices."""
    found = []
    if "EGL_EXT_platform_device" in _extensions(None):
        devices = (ctypes.c_void_p * _MOST_DEVICES)()
        for device in devices[: fetch(gl.eglQueryDevicesEXT, _MOST_DEVICES, devices)]:
            found.append(gl.eglGetPlatformDisplayEXT(_PLATFORM_DEVICE, device, None))
    return [display for display in found or [gl.eglGetDisplay(None)] if display]


def open_context(display: int) -> int:
    """A new OpenGL ES 3.1 context, current on this thread."""
    if gl.eglInitialize(display, None, None):
        # With no match the config stays null, which most drivers accept.
        config, wanted = ctypes.c_void_p(), _attributes(*_RENDERS_ES3, *_ANY_SURFACE_TYPE)
        fetch(gl.eglChooseConfig, display, wanted, ctypes.byref(config), 1)
        # Unless asked, a driver says nothing of a reset, and results are then undefined.
        for wish in (_LOSE_CONTEXT_ON_RESET_EXT, _LOSE_CONTEXT_ON_RESET, ()):
            context: int = gl.eglCreateContext(
                display, config, None, _attributes(*_VERSION_3_1, *wish)
            )
            if context and gl.eglMakeCurrent(display, None, None, context):
                return context
    raise DeviceError(f"EGL gave error {gl.eglGetError():#06x} for an OpenGL ES 3.1 context")


def close_context(display: int, context: int) -> None:
    """Destroy this thread's context, and all its buffers and programs."""
    gl.eglMakeCurrent(display, None, None, None)
    gl.eglDestroyContext(display, context)


def _extensions(display: int | None) -> list[str]:
    listed: bytes = gl.eglQueryString(display, _EXTENSIONS) or b""
    return listed.decode().split()


def _attributes(*values: int) -> Any:
    return (ctypes.c_int * (len(values) + 1))(*values, _NONE)

"""Displays and contexts, from EGL. No window is ever made."""

import ctypes
from typing import Any

from gcbackend.core.errors import DeviceError
from gcbackend.runtime.gles.api import egl_extensions, fetch, gl

_NONE = 0x3038
_DRAW = 0x3059
_PLATFORM_DEVICE = 0x313F
_MOST_DEVICES = 32

# Names of attributes, each with its value.
_ANY_SURFACE_TYPE = 0x3033, 0
_PBUFFER_SURFACE_TYPE = 0x3033, 1
_ONE_PIXEL = 0x3057, 1, 0x3056, 1
_RENDERS_ES3 = 0x3040, 0x40
_VERSION_3_1 = 0x3098, 3, 0x30FB, 1
_LOSE_CONTEXT_ON_RESET_EXT = 0x3138, 0x31BF
_LOSE_CONTEXT_ON_RESET = 0x31BD, 0x31BF


def device_displays() -> list[int]:
    """One for each device, where EGL can list them. ANGLE has the platform, but no such list."""
    offered = set(egl_extensions(None))
    lists_devices = offered & {"EGL_EXT_device_enumeration", "EGL_EXT_device_base"}
    if not lists_devices or "EGL_EXT_platform_device" not in offered:
        return []
    devices = (ctypes.c_void_p * _MOST_DEVICES)()
    count = fetch(gl.eglQueryDevicesEXT, _MOST_DEVICES, devices)
    found = (gl.eglGetPlatformDisplayEXT(_PLATFORM_DEVICE, each, None) for each in devices[:count])
    return list(filter(None, found))


def default_displays() -> list[int]:
    """The default display, if there is one."""
    return list(filter(None, [gl.eglGetDisplay(None)]))


def open_context(display: int, reports_resets: bool = True) -> int:
    """A new OpenGL ES 3.1 context, current on this thread."""
    if not gl.eglInitialize(display, None, None):
        raise _failure()
    surfaceless = "EGL_KHR_surfaceless_context" in egl_extensions(display)
    surface_type = _ANY_SURFACE_TYPE if surfaceless else _PBUFFER_SURFACE_TYPE
    # With no match the config stays null, which most drivers accept.
    config, wanted = ctypes.c_void_p(), _attributes(*_RENDERS_ES3, *surface_type)
    fetch(gl.eglChooseConfig, display, wanted, ctypes.byref(config), 1)
    context, surface = _create_context(display, config, reports_resets), None
    if not surfaceless:
        surface = gl.eglCreatePbufferSurface(display, config, _attributes(*_ONE_PIXEL))
    if not gl.eglMakeCurrent(display, surface, surface, context):
        failure = _failure()
        _destroy(display, context, surface)
        raise failure
    return context


def close_context(display: int, context: int) -> None:
    """Destroy this thread's context, and all its buffers and programs."""
    surface = gl.eglGetCurrentSurface(_DRAW)
    gl.eglMakeCurrent(display, None, None, None)
    _destroy(display, context, surface)


def _create_context(display: int, config: ctypes.c_void_p, reports_resets: bool) -> int:
    # Unless asked, a driver says nothing of a reset, and results are then undefined.
    wishes = [_LOSE_CONTEXT_ON_RESET_EXT, _LOSE_CONTEXT_ON_RESET] if reports_resets else []
    for wish in (*wishes, ()):
        if context := gl.eglCreateContext(display, config, None, _attributes(*_VERSION_3_1, *wish)):
            return int(context)
    raise _failure()


def _destroy(display: int, context: int, surface: int | None) -> None:
    gl.eglDestroyContext(display, context)
    if surface:
        gl.eglDestroySurface(display, surface)


def _failure() -> DeviceError:
    return DeviceError(f"EGL gave error {gl.eglGetError():#06x} for an OpenGL ES 3.1 context")


def _attributes(*values: int) -> Any:
    return (ctypes.c_int * (len(values) + 1))(*values, _NONE)

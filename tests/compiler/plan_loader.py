"""Runs exported gles3.1 plans as a C++ or Android program would, without gcbackend.

Usage: plan_loader.py FOLDER... Each folder holds N.bin for every input buffer N, and receives the
same for every output and alarm.
"""

import json
import sys
from ctypes import CDLL, CFUNCTYPE, byref, c_char_p, c_int, c_uint, c_void_p, string_at
from pathlib import Path

EGL_PLATFORM_DEVICE, EGL_CONTEXT_CLIENT_VERSION, EGL_NONE = 0x313F, 0x3098, 0x3038
COMPUTE_SHADER, STORAGE_BUFFER, UNIFORM_BUFFER = 0x91B9, 0x90D2, 0x8A11
DYNAMIC_COPY, MAP_READ, ALL_BARRIERS = 0x88EA, 1, 0xFFFFFFFF

EGL = CDLL("libEGL.so.1")
EGL.eglGetProcAddress.restype = c_void_p


def call(name, *arguments, result=c_uint):
    """Every argument here is an integer or a pointer, so each passes as a machine word."""
    function = CFUNCTYPE(result, *[c_void_p] * len(arguments))(EGL.eglGetProcAddress(name.encode()))
    return function(*arguments)


def open_context():
    devices, count = (c_void_p * 16)(), c_int()
    call("eglQueryDevicesEXT", len(devices), devices, byref(count))
    version = (c_int * 3)(EGL_CONTEXT_CLIENT_VERSION, 3, EGL_NONE)
    for device in devices[: count.value]:
        display = call("eglGetPlatformDisplayEXT", EGL_PLATFORM_DEVICE, device, 0, result=c_void_p)
        if call("eglInitialize", display, None, None):
            context = call("eglCreateContext", display, None, None, version, result=c_void_p)
            if context and call("eglMakeCurrent", display, None, None, context):
                return
    sys.exit("no EGL device gives an OpenGL ES 3 context")


def new_program(text):
    return call("glCreateShaderProgramv", COMPUTE_SHADER, 1, byref(c_char_p(text)))


def new_buffer(data):
    buffer = c_uint()
    call("glGenBuffers", 1, byref(buffer))
    call("glBindBuffer", STORAGE_BUFFER, buffer.value)
    call("glBufferData", STORAGE_BUFFER, len(data), data, DYNAMIC_COPY)
    return buffer.value


def initial_bytes(folder, number, entry):
    if entry["role"] == "table":
        return (folder / entry["file"]).read_bytes()
    data = (folder / f"{number}.bin").read_bytes() if entry["role"] == "input" else b""
    return data.ljust(entry["size"], b"\0" if entry["zeroed"] else b"\xa5")


def read(buffer, size):
    call("glBindBuffer", STORAGE_BUFFER, buffer)
    address = call("glMapBufferRange", STORAGE_BUFFER, 0, size, MAP_READ, result=c_void_p)
    return string_at(address, size)


def run(folder):
    plan = json.loads((folder / "plan.json").read_text())
    programs = {file: new_program((folder / file).read_bytes()) for file in plan["shaders"]}
    buffers = [new_buffer(initial_bytes(folder, *entry)) for entry in enumerate(plan["buffers"])]
    for launch in plan["launches"]:
        parameters = new_buffer(bytes.fromhex(launch["parameter_bytes"]))
        call("glUseProgram", programs[launch["shader"]])
        call("glBindBufferBase", UNIFORM_BUFFER, 0, parameters)
        for bound in launch["bindings"]:
            where = buffers[bound["buffer"]], bound["offset"], bound["size"]
            call("glBindBufferRange", STORAGE_BUFFER, bound["binding"], *where)
        call("glDispatchCompute", *launch["groups"])
        call("glMemoryBarrier", ALL_BARRIERS)
    if error := call("glGetError"):
        sys.exit(f"{folder}: GL error {error:#x}")
    for number, entry in enumerate(plan["buffers"]):
        if entry["role"] in ("output", "alarm"):
            (folder / f"{number}.bin").write_bytes(read(buffers[number], entry["size"]))


if __name__ == "__main__":
    open_context()
    for argument in sys.argv[1:]:
        run(Path(argument))

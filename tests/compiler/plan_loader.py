"""Runs an exported gles3.1 plan as a C++ or Android program would, without gcbackend.

Usage: plan_loader.py FOLDER... Each folder holds N.npy for every input buffer N, and receives the
same for every output.
"""

import ctypes
import json
import os
import sys
from pathlib import Path

os.environ.update(PYOPENGL_PLATFORM="egl", EGL_PLATFORM="surfaceless")

import numpy as np
from OpenGL import EGL as egl
from OpenGL import GLES3 as gl


def open_context():
    display = egl.eglGetDisplay(egl.EGL_DEFAULT_DISPLAY)
    egl.eglInitialize(display, None, None)
    egl.eglBindAPI(egl.EGL_OPENGL_ES_API)
    version = (egl.EGLint * 3)(egl.EGL_CONTEXT_CLIENT_VERSION, 3, egl.EGL_NONE)
    context = egl.eglCreateContext(display, egl.EGLConfig(), egl.EGL_NO_CONTEXT, version)
    egl.eglMakeCurrent(display, egl.EGL_NO_SURFACE, egl.EGL_NO_SURFACE, context)


def new_program(text):
    shader, program = gl.glCreateShader(gl.GL_COMPUTE_SHADER), gl.glCreateProgram()
    gl.glShaderSource(shader, text)
    gl.glCompileShader(shader)
    gl.glAttachShader(program, shader)
    gl.glLinkProgram(program)
    return program


def new_buffer(data):
    buffer = gl.glGenBuffers(1)
    gl.glBindBuffer(gl.GL_COPY_WRITE_BUFFER, buffer)
    gl.glBufferData(gl.GL_COPY_WRITE_BUFFER, len(data), data, gl.GL_DYNAMIC_COPY)
    return buffer


def initial_bytes(folder, number, entry):
    if entry["role"] == "table":
        return (folder / entry["file"]).read_bytes()
    data = np.load(folder / f"{number}.npy").tobytes() if entry["role"] == "input" else b""
    return data.ljust(entry["size"], b"\0" if entry["zeroed"] else b"\xa5")


def read(buffer, size):
    gl.glBindBuffer(gl.GL_COPY_READ_BUFFER, buffer)
    address = gl.glMapBufferRange(gl.GL_COPY_READ_BUFFER, 0, size, gl.GL_MAP_READ_BIT)
    return ctypes.string_at(address, size)


def run(folder):
    plan = json.loads((folder / "plan.json").read_text())
    programs = {file: new_program((folder / file).read_text()) for file in plan["shaders"]}
    entries = list(enumerate(plan["buffers"]))
    buffers = [new_buffer(initial_bytes(folder, *entry)) for entry in entries]
    for launch in plan["launches"]:
        gl.glUseProgram(programs[launch["shader"]])
        parameters = new_buffer(bytes.fromhex(launch["parameter_bytes"]))
        gl.glBindBufferBase(gl.GL_UNIFORM_BUFFER, 0, parameters)
        for bound in launch["bindings"]:
            where = buffers[bound["buffer"]], bound["offset"], bound["size"]
            gl.glBindBufferRange(gl.GL_SHADER_STORAGE_BUFFER, bound["binding"], *where)
        gl.glDispatchCompute(*launch["groups"])
        gl.glMemoryBarrier(gl.GL_ALL_BARRIER_BITS)
    for number, entry in entries:
        if entry["role"] == "output":
            data = read(buffers[number], entry["size"])
            np.save(folder / f"{number}.npy", np.ndarray(entry["shape"], entry["dtype"], data))


if __name__ == "__main__":
    open_context()
    for argument in sys.argv[1:]:
        run(Path(argument))

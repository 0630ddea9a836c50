"""Whole shaders that several tests share, so that each is compiled once."""

import numpy as np
import pytest

import gcbackend as gcb


def glsl(declarations, body, version="310 es", size="local_size_x = 8"):
    return f"#version {version}\nlayout({size}) in;\n{declarations}\nvoid main() {{\n{body}\n}}\n"


def needs_vulkan(device):
    if device.kind != "vulkan":
        pytest.skip("OpenGL ES takes only GLSL ES")


def words(count, first=0):
    return gcb.asarray(np.arange(first, first + count, dtype=np.uint32))


# With no qualifiers, as Kompute's shaders have none.
ADD_TEXT = glsl(
    """layout(binding = 0) buffer A { uint a[]; };
    layout(binding = 1) buffer B { uint b[]; };
    layout(push_constant) uniform Pushed { uint step; };""",
    "uint i = gl_GlobalInvocationID.x; if (i < uint(b.length())) b[i] = a[i] + step;",
)
ADD = gcb.Shader(ADD_TEXT)

BUMP_BOTH = gcb.Shader(
    glsl(
        "layout(binding = 0) buffer A { uint a[]; }; layout(binding = 1) buffer B { uint b[]; };",
        """int i = int(gl_GlobalInvocationID.x);
        if (i < a.length()) atomicAdd(a[i], 1u);
        if (i < b.length()) atomicAdd(b[i], 100u);""",
    )
)

INVERT_VECTORS = gcb.Shader(
    glsl(
        "layout(binding = 0) buffer A { uvec4 a[]; };",
        "int i = int(gl_GlobalInvocationID.x); if (i < a.length()) a[i] = ~a[i];",
    )
)

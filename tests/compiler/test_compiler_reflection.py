"""Reflection, and packing parameters by it."""

import struct
from dataclasses import astuple

import numpy as np
import pytest
from glsl_samples import HEAD, built

from gcbackend import ShaderError
from gcbackend.compiler import TARGET_ENVS

PORTABLE = """#version 310 es
#include "common.glsl"
layout(local_size_x = 16, local_size_y = 4) in;
PARAMETERS { uint count; ivec2 step; float gain; uvec3 size; vec4 weights[2]; } p;
OUTPUT(2) Both { uint both[]; };
INPUT(0) Source { uvec4 words[]; } source;
layout(binding = 1, std430) writeonly buffer TargetEnv { uint target[]; };
shared float tile[4][17];
void main() { tile[0][0] = p.gain; target[0] = source.words[0].x; }
"""
DESKTOP = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32, local_size_x_id = 0) in;
layout(constant_id = 1) const int rows = 3;
layout(push_constant) uniform P { mat3x2 m; f16vec2 h; double d; int grid[2][3]; uint64_t n; };
layout(set = 1, binding = 0) uniform Parameters { vec4 tint; };
layout(binding = 3, rgba8) writeonly uniform image2D picture;
layout(binding = 2) uniform sampler2D textures[2];
struct Pair { float a; vec3 b; };
shared Pair pairs[gl_WorkGroupSize.x * rows + 1];
shared bool flag;
void main() {}
"""
VALUES = {"count": 1, "step": (2, 3), "gain": 0.5, "size": (4, 5, 6), "weights": range(8)}


@pytest.fixture(params=TARGET_ENVS)
def program(request, tmp_path):
    return built(tmp_path, PORTABLE, target=request.param)


def test_both_targets_reflect_alike(program):
    assert astuple(program.reflection) == (
        "main",
        (16, 4, 1),
        (("source", 0, 0, "read"), ("TargetEnv", 0, 1, "write"), ("Both", 0, 2, "read_write")),
        (
            ("count", "uint", 0),
            ("step", "ivec2", 8),
            ("gain", "float", 16),
            ("size", "uvec3", 32),
            ("weights", "vec4[2]", 48),
        ),
        4 * 17 * 4,
    )


def test_images_sets_wide_types_and_specialisation_constants(tmp_path):
    reflection = built(tmp_path, DESKTOP).reflection
    assert reflection.local_size == (32, 1, 1)
    assert reflection.shared_bytes == 97 * 32 + 4
    assert [astuple(binding) for binding in reflection.bindings] == [
        ("textures", 0, 2, "read"),
        ("picture", 0, 3, "write"),
        ("Parameters", 1, 0, "read"),
    ]
    types = [field.type for field in reflection.parameters]
    assert types == ["mat3x2", "f16vec2", "double", "int[2][3]", "uint64_t"]


def test_plain_gles_uniforms_compile(tmp_path):
    text = HEAD + "uniform float gain; buffer B { float b; }; void main() { b = gain; }"
    reflection = built(tmp_path, text, target="gles3.1").reflection
    assert [binding.name for binding in reflection.bindings] == ["B"]


def test_values_land_at_their_offsets(program):
    expected = struct.pack("I4x2if12x3I4x8f", 1, 2, 3, 0.5, 4, 5, 6, *range(8))
    assert program.pack(VALUES) == expected


def test_integers_wrap_short_sequences_fill_and_extra_names_are_ignored(program):
    values = {"count": -1, "step": [2**32 + 5], "gain": 1e300, "size": (), "weights": [1], "x": 0}
    expected = struct.pack("I4x2if12x3I4xf28x", 2**32 - 1, 5, 0, np.inf, 0, 0, 0, 1)
    assert program.pack(values) == expected


def test_numpy_values_pack_as_pythons(program):
    values = {"count": np.int8(1), "gain": np.float16(0.5), "weights": np.arange(8.0)}
    assert program.pack(VALUES | values) == program.pack(VALUES)


def test_missing_long_and_fractional_values_are_refused(program):
    with pytest.raises(ValueError, match="'count' was given no value"):
        program.pack({})
    with pytest.raises(ValueError, match="'step' holds 2 numbers, got 3"):
        program.pack(VALUES | {"step": (1, 2, 3)})
    with pytest.raises(TypeError):
        program.pack(VALUES | {"count": 1.5})


def test_a_type_that_the_targets_lay_out_differently_cannot_be_packed(tmp_path):
    program = built(tmp_path, PORTABLE.replace("vec4 weights", "float weights"))
    with pytest.raises(ShaderError, match="four-component"):
        program.pack(VALUES)

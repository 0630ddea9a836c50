"""The forms that a whole shader comes in, and those that are refused."""

from array import array
from pathlib import Path
from random import Random

import numpy as np
import pytest
from whole_shaders import ADD_TEXT, glsl, needs_vulkan, words

import gcbackend as gcb
from gcbackend.cli import main
from gcbackend.compiler.library import Library

BUFFER = "layout(binding = 0) buffer B { uint b[]; };"


def spirv_of(text, optimize=False):
    return Library.find().spirv(text, "vulkan1.1", optimize)


def first_word(shader):
    shader(b := words(4), groups=1)
    return b.numpy()[0]


def test_a_file_its_includes_and_defines(gpu, tmp_path):
    (folder := tmp_path / "include").mkdir()
    (folder / "far.glsl").write_text("const uint far = 1u;")
    includes = f'#include "near.glsl"\n#include <far.glsl>\n{BUFFER}'
    body = "#if ON\nb[0] = EMPTY near + far + uint(HALF * SIX) + WORD;\n#endif"
    text = "\ufeff" + glsl(includes, body).replace("\n", "\r\n")
    (path := tmp_path / "sum.comp").write_bytes(text.encode())
    defines = {"ON": True, "EMPTY": None, "HALF": np.float32(0.5), "SIX": 6.0, "WORD": "10u"}
    shaders = []
    for near in 100, 200:
        (tmp_path / "near.glsl").write_text(f"const uint near = {near}u;")
        shaders.append(gcb.Shader(path, defines=defines, include_dirs=[folder]))
    assert list(map(first_word, shaders)) == [114, 214]


def test_an_error_names_its_line(gpu, tmp_path):
    text = glsl(f"{BUFFER}\nlayout(binding = 0)\nuniform Parameters {{ uint n; }};", "b[0] = m;")
    (path := tmp_path / "bad.comp").write_text(text)
    for source, name in (text, "<shader>"), (path, str(path)):
        with pytest.raises(gcb.ShaderError, match="'m'") as caught:
            first_word(gcb.Shader(source))
        error = caught.value
        assert (error.file, error.line, error.source_line) == (name, 7, "b[0] = m;")


def test_spirv_in_any_form(gpu, tmp_path):
    needs_vulkan(gpu)
    code = spirv_of(
        ADD_TEXT.replace("binding = 0", "set = 0, binding = 3").replace("g = 1", "g = 0, set = 2")
    )
    (swapped := array("I", code)).byteswap()
    (path := tmp_path / "add.spv").write_bytes(code)
    for source in code, memoryview(swapped), path, code.replace(b"main", b"sums"):
        gcb.Shader(source)(words(3), b := words(3), groups=1, step=4)
        assert b.numpy().tolist() == [4, 5, 6]


def test_optimised_spirv(gpu):
    needs_vulkan(gpu)
    body = "uint i = 0, sum = 0; do { b[i] = sum += i + 1; } while (++i < b[3]); b[3] = sum;"
    b = words(4)
    gcb.Shader(spirv_of(glsl(BUFFER, body, "450", "local_size_x = 1"), True))(b, groups=1)
    assert b.numpy().tolist() == [1, 3, 6, 6]
    with pytest.raises(gcb.ShaderError, match="no names"):
        gcb.Shader(spirv_of(ADD_TEXT, True))(b, b, groups=1, step=1)


def test_gles_takes_only_its_own_text(gles_spec):
    with gcb.device(gles_spec):
        with pytest.raises(gcb.ShaderError, match="310 es"):
            first_word(gcb.Shader(glsl(BUFFER, "b[0] = 1;", "450")))
        with pytest.raises(gcb.DeviceError, match="runs no SPIR-V"):
            first_word(gcb.Shader(spirv_of(ADD_TEXT)))
        with pytest.raises(gcb.ShaderError, match="'loose' cannot be bound"):
            first_word(gcb.Shader(glsl(f"{BUFFER} uniform uint loose;", "b[0] = loose;")))


def test_specialisation_constants(gpu):
    needs_vulkan(gpu)
    declarations = f"""{BUFFER} shared uint counts[gl_WorkGroupSize.x];
        layout(constant_id = 1) const float scale = 1;
        layout(constant_id = 2) const bool on = false;"""
    body = "b[0] = on ? uint(scale * counts.length()) : 9;"
    text = glsl(declarations, body, "450", "local_size_x_id = 0")
    assert first_word(gcb.Shader(text)) == 9
    assert first_word(gcb.Shader(spirv_of(text), constants={0: 6, "scale": 2.5, 2: True})) == 15
    for constants, error, cause in [
        ({"size": 1}, ValueError, "'size'; the shader has 'on', 'scale', 0, 1, 2"),
        ({0: 1.5}, TypeError, "constant 0"),
        ({0: 0}, gcb.ShaderError, "size of 0"),
        ({0: 1 << 20}, gcb.DeviceError, "max_invocations"),
    ]:
        with pytest.raises(error, match=cause):
            first_word(gcb.Shader(text, constants=constants))


def test_shared_memory_and_subgroups(gpu):
    needs_vulkan(gpu)
    declarations = f"""#extension GL_KHR_shader_subgroup_arithmetic : require
        {BUFFER} shared uint total;"""
    body = """total = 0; barrier();
        uint part = subgroupAdd(b[gl_LocalInvocationIndex % 4]);
        if (subgroupElect()) atomicAdd(total, part);
        barrier(); b[0] = total;"""
    assert first_word(gcb.Shader(glsl(declarations, body, "450", "local_size_x = 64"))) == 96


@pytest.mark.parametrize(
    "extension, kind, dtype, capability",
    [
        ("GL_EXT_shader_8bit_storage", "uint8_t", "uint8", "StorageBuffer8BitAccess"),
        ("GL_EXT_shader_16bit_storage", "int16_t", "int16", "StorageBuffer16BitAccess"),
        ("GL_ARB_gpu_shader_int64", "int64_t", "int64", "Int64"),
        ("GL_ARB_gpu_shader_fp64", "double", "float64", "Float64"),
    ],
)
def test_other_types_run_where_the_device_has_them(gpu, extension, kind, dtype, capability):
    needs_vulkan(gpu)
    declarations = (
        f"#extension {extension} : require\nlayout(binding = 0) buffer B {{ {kind} b[]; }};"
    )
    body = f"uint i = gl_LocalInvocationIndex; b[i] = {kind}(int(b[i]) + b.length());"
    shader, b = gcb.Shader(glsl(declarations, body, "450")), gcb.asarray(np.arange(5), dtype)
    if capability in gpu._backend.capabilities:
        shader(b[:3], groups=1)
        assert b.numpy().tolist() == [3, 4, 5, 3, 4]
    else:
        with pytest.raises(gcb.DeviceError, match=f"needs .*{capability}"):
            shader(b, groups=1)


@pytest.mark.parametrize(
    "declarations, size, cause",
    [
        ("", "local_size_x = 16, local_size_y = 16", "max_invocations"),
        ("", "local_size_z = 65", "local_size_z|too large"),
        ("shared vec4 tile[1025];", "local_size_x = 1", "max_shared_bytes"),
        ("uniform Parameters { vec4 v[9]; };", "local_size_x = 1", "144 bytes of parameters"),
    ],
)
def test_a_shader_past_the_limits_is_refused(gpu_spec, declarations, size, cause):
    errors = gcb.DeviceError, gcb.ShaderError
    with gcb.device(gpu_spec, limits="minimum"), pytest.raises(errors, match=cause):
        first_word(gcb.Shader(glsl(BUFFER + declarations, "", size=size)))


@pytest.mark.parametrize(
    "declarations, cause",
    [
        ("layout(binding = 1, r32f) uniform image2D picture;", "'picture' cannot be bound"),
        ("layout(binding = 1) uniform sampler2D smooth_one;", "'smooth_one' cannot be bound"),
        ("layout(binding = 1) uniform Options { int n; };", "'Options' cannot be bound"),
        ("layout(binding = 1) buffer C { int c[]; } many[2];", "'many' cannot be bound"),
        ("struct S { int n; }; uniform Parameters { S s; };", "'s' is a struct"),
        ("uniform Parameters { int groups; };", "'groups' is reserved"),
    ],
)
def test_what_cannot_be_given_is_refused(declarations, cause):
    with gcb.device("reference"), pytest.raises(gcb.ShaderError, match=f"<shader>: .*{cause}"):
        first_word(gcb.Shader(glsl(BUFFER + declarations, "", "450")))


def test_a_shader_has_no_plan_to_export(capsys, tmp_path):
    assert main(["compile", "--plan", "whole_shaders:ADD", "--shape", "8", "-o", str(tmp_path)])
    assert "compile its file" in capsys.readouterr().err


def test_bad_sources():
    code = spirv_of(ADD_TEXT)
    compute, vertex = (array("I", [6 << 16 | 15, model]).tobytes() for model in (5, 0))
    for source, options, error, cause in [
        (3, {}, TypeError, "GLSL text, a Path or SPIR-V"),
        ("", {}, gcb.ShaderError, "#version"),
        (__file__, {}, gcb.ShaderError, "give Path"),
        (Path("absent.comp"), {}, gcb.ShaderError, "absent.comp: cannot read"),
        (ADD_TEXT, {"defines": {"A": [1]}}, TypeError, "defines"),
        (ADD_TEXT, {"defines": {"A": "1\n#error"}}, gcb.ShaderError, "one line"),
        (ADD_TEXT.encode(), {}, gcb.ShaderError, "not SPIR-V"),
        (code, {"defines": {"A": 1}}, ValueError, "no defines"),
        (code[:-1], {}, gcb.ShaderError, "cut short"),
        (code[:-4], {}, gcb.ShaderError, "not valid SPIR-V"),
        (code + bytes(4), {}, gcb.ShaderError, "damaged"),
        (code[:5] + b"\5" + code[6:], {}, gcb.ShaderError, "SPIR-V 1.5"),
        (code.replace(compute, vertex), {}, gcb.ShaderError, "compute shader"),
    ]:
        with pytest.raises(error, match=cause):
            gcb.Shader(source, **options)


@pytest.mark.parametrize("has_validator, least", [(True, 100), (False, 20)])
def test_damaged_spirv_is_refused(monkeypatch, has_validator, least):
    if not has_validator:
        monkeypatch.setattr(Library, "fault_in", lambda *_: None)
    code, random, refused = spirv_of(ADD_TEXT), Random(0), 0
    with gcb.device("reference"):
        b = words(4)
        for _ in range(200):
            damaged = bytearray(code)
            damaged[random.randrange(len(code))] ^= 1 << random.randrange(8)
            with pytest.raises((gcb.ShaderError, gcb.DeviceError, TypeError, ValueError)) as caught:
                gcb.Shader(damaged)(b, b, groups=1, step=1)
            refused += caught.type is gcb.ShaderError
    assert refused > least

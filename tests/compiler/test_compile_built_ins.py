"""Every built-in variant is valid for both APIs, and fits the floor of both."""

import json
from dataclasses import replace

import pytest
from glsl_samples import compile_command, tool, validate

import gcbackend as gcb
from gcbackend.cli.compile import catalogue
from gcbackend.cli.compile.calls import operation_names
from gcbackend.cli.compile.recording import record
from gcbackend.compiler import build
from gcbackend.compiler.flatten import SHADERS, Flattened
from gcbackend.core.limits import MINIMUM
from gcbackend.core.tuning import H100, Tuning
from gcbackend.core.tuning.choices import CHOICES

DESKTOP = replace(MINIMUM, max_invocations=1024, max_shared_bytes=48 << 10, max_bindings=16)
# Files of operators that only describe or copy, and so have no shader of their own.
NO_SHADER = {"filling", "repeats", "roll", "views"}
# Files whose operators are variants of one shader, so that a few examples stand for all.
ONE_SHADER = {"comparisons", "reductions", "sequences"}
# Files whose operators are rows of `FORMULAS`. One example compiles a whole file of their GLSL.
FORMULAS = {"arithmetic", "elementary", "logic", "rounding", "selection"}


def compile_all(folder, *options):
    reflections = folder / "reflections.json"
    assert compile_command("--all", "-o", folder, "--reflect", reflections, *options) == 0
    reflections = json.loads(reflections.read_text())
    assert len(reflections) == len(catalogue.built_ins())
    return reflections


def test_every_shader_file_is_in_the_catalogue():
    files = {path.relative_to(SHADERS).as_posix() for path in SHADERS.rglob("*.comp")}
    # The survey of a user's kernel never runs, and cooperative matrices need an optional feature.
    others = "runtime/", "kernels/survey", "matmul/cooperative"
    operators = {file for file in files if not file.startswith(others)}
    assert {shader.path for shader in catalogue.built_ins().values()} == operators


def test_every_public_operator_has_an_example():
    names = [example.name for example in catalogue.examples()]
    assert len(set(names)) == len(names)
    shown = {name.partition("-")[0] for name in names}
    files = {name: getattr(gcb, name).__module__.rpartition(".")[2] for name in operation_names()}
    assert {files[name] for name in shown & set(files)} > ONE_SHADER
    exempt = NO_SHADER | ONE_SHADER | FORMULAS
    # `take` is another name for `gather`.
    assert {name for name, file in files.items() if file not in exempt} - shown == {"take"}


def test_every_file_of_formulas_is_in_the_catalogue():
    maps = (shader for shader in catalogue.built_ins().values() if shader.path.startswith("map/"))
    included = {file for shader in maps for file in Flattened(SHADERS / shader.path, shader).files}
    assert set((SHADERS / "ops/elementwise").iterdir()) <= {file.resolve() for file in included}


def test_all_pass_spirv_val_and_fit_the_floor(tmp_path):
    for file, reflection in compile_all(tmp_path).items():
        validate(tmp_path / file)
        x, y, z = reflection["local_size"]
        assert x * y * z <= 128, file
        assert reflection["shared_bytes"] <= 16384, file
        assert len(reflection["bindings"]) <= 4, file
    for name, shader in catalogue.built_ins().items():
        program = build(shader, "vulkan1.1")
        assert (tmp_path / f"{name}.spv").read_bytes() == program.code
        assert len(program.pack({field.name: 0 for field in program.reflection.parameters})) <= 128


def test_every_example_fits_the_floor_when_tuned_for_large_workgroups():
    tuning = Tuning(replace(H100, group_size=max(CHOICES["group_size"])))
    for example in catalogue.examples():
        inputs = [catalogue.described(given, example.dtypes.split()[0]) for given in example.inputs]
        for shader in record(example.call, inputs, MINIMUM, tuning).shaders:
            assert dict(shader.defines).get("GROUP_SIZE", 1) <= MINIMUM.max_invocations, shader


def test_all_pass_glslangs_es_check(tmp_path):
    files = compile_all(tmp_path, "--target", "gles3.1")
    tool("glslang", "-S", "comp", *(tmp_path / file for file in files))


def test_the_variants_for_larger_limits_pass_spirv_val(tmp_path):
    larger = set(catalogue.built_ins(DESKTOP).values()) - set(catalogue.built_ins().values())
    assert larger
    for shader in larger:
        (tmp_path / "a.spv").write_bytes(build(shader, "vulkan1.1").code)
        validate(tmp_path / "a.spv")


@pytest.mark.usefixtures("in_empty_folder")
def test_a_listed_name_compiles_and_a_near_miss_is_suggested(capsys):
    assert compile_command("--list") == 0
    name = capsys.readouterr().out.splitlines()[0]
    assert compile_command(name, "-O", "-o", "a.spv") == 0
    validate("a.spv")
    assert compile_command(name[:-1]) == 1
    assert f"did you mean {name}" in capsys.readouterr().err

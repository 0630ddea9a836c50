"""The library, the Windows DLL and outside programs all keep long expressions from a crash."""

import re
import shutil
import sys
import threading
from pathlib import Path

import pytest
from glsl_samples import HEAD, STORE, TOOLS, write

from gcbackend import ShaderError
from gcbackend.compiler import TARGET_ENVS, library
from gcbackend.compiler.executables import Executable
from gcbackend.compiler.expressions import MOST_OPERATORS
from gcbackend.compiler.flatten import Flattened
from gcbackend.compiler.glslang import RejectedError
from gcbackend.compiler.program import translate
from gcbackend.compiler.stacks import on_deep_stack
from gcbackend.core.plan import Variant

pytestmark = pytest.mark.usefixtures("cache_folder")
each_target = pytest.mark.parametrize("target", TARGET_ENVS)


@pytest.fixture(params=["library", "glslang", "glslc"])
def compiler(request):
    if request.param == "library":
        return library.Library.find()
    if not (path := shutil.which(request.param, path=TOOLS) or shutil.which(request.param)):
        pytest.skip(f"{request.param} is not installed")
    return Executable.named(path)


def compiled(folder, expression, compiler, target="vulkan1.1", before=""):
    main = f"void main() {{ int v = data[1];\ndata[0] = {expression}; }}\n"
    path = write(folder, "a.comp", HEAD + STORE + before + main)
    return translate(Flattened(path, Variant("")), target, compiler=compiler)


def chain(operators):
    return "v" + "+v" * operators


@each_target
@pytest.mark.parametrize(
    "expression",
    [
        chain(100_000),
        "(" * 20 + "v" + ("+v" * 5000 + ")") * 20,
        "max(" + chain(6000) + ", 0)" + "+v" * 6000,
    ],
    ids=["flat", "nested", "argument"],
)
def test_a_long_expression_is_refused_at_its_line(tmp_path, compiler, target, expression):
    with pytest.raises(ShaderError, match="10000 operators") as caught:
        compiled(tmp_path, expression, compiler, target)
    assert caught.value.line == 5


def test_the_guard_sees_the_branch_that_the_target_takes(tmp_path, compiler):
    macro = f"#ifdef VULKAN\n#define SUM {chain(100_000)}\n#else\n#define SUM v\n#endif\n"
    with pytest.raises(ShaderError, match="10000 operators"):
        compiled(tmp_path, "SUM", compiler, before=macro)
    assert b"= v;" in compiled(tmp_path, "SUM", compiler, "gles3.1", macro).code


@each_target
def test_the_longest_expression_allowed_compiles(tmp_path, target):
    program = compiled(tmp_path, chain(MOST_OPERATORS - 1), library.Library.find(), target)
    assert len(program.code) > 2 * MOST_OPERATORS


def test_parentheses_side_by_side_do_not_add_up(tmp_path, compiler):
    program = compiled(tmp_path, "+".join([f"({chain(200)})"] * 60), compiler)
    assert len(program.code) > 2 * MOST_OPERATORS


def test_the_bundled_compiler_knows_its_version():
    assert re.fullmatch(r"the bundled glslang \d+\.\d+\.\d+", str(library.Library.find()))


def test_the_dll_exports_what_is_called():
    definition = Path(__file__).parents[2] / "tools/cross/glslang/exports.def"
    exported = definition.read_text().partition("EXPORTS")[2].split()
    called = {name for functions in library._FUNCTIONS.values() for name in functions}
    assert set(exported) == {f"glslang_{name}" for name in called if not name.startswith("spv")}


def test_the_dll_has_no_optimiser_and_names_the_remedy(tmp_path):
    dll = library._Dll(write(tmp_path, "glslang-15.1.0.dll", ""))
    with pytest.raises(RejectedError, match=r"glslang 15\.1\.0 has no optimiser.*--compiler"):
        dll.spirv(HEAD, "vulkan1.1", optimize=True)


def test_a_deep_stack_passes_on_results_and_errors_and_changes_no_other_thread():
    before = threading.stack_size()
    assert on_deep_stack(threading.current_thread) is not threading.current_thread()
    with pytest.raises(ZeroDivisionError):
        on_deep_stack(lambda: 1 / 0)
    assert threading.stack_size() == before


def test_windows_with_no_dll_is_told_of_the_wheel(tmp_path, monkeypatch):
    monkeypatch.setattr(library.Library, "find", lambda: None)
    monkeypatch.setattr(Executable, "find", lambda: None)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(ShaderError, match="install gcbackend from its wheel"):
        compiled(tmp_path, "v", None)

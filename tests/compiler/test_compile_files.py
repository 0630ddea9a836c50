"""`gcbackend compile` on users' own files."""

import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from glsl_samples import HEAD, SIMPLE, STORE, TOOLS, built, compile_command, tool, validate, write

from gcbackend.compiler import TARGET_ENVS

pytestmark = pytest.mark.usefixtures("in_empty_folder")

HERE = Path()
SIZED = '#version 310 es\n#include "common.glsl"\nlayout(local_size_x = N) in;\nvoid main() {}\n'
AWKWARD = "in c#1 $x/a b.glsl"


def local_size(*arguments):
    assert compile_command(*arguments, "--reflect", "r.json") == 0
    return json.loads(Path("r.json").read_text())["local_size"][0]


def test_a_file_becomes_valid_spirv_with_its_reflection():
    write(HERE, "src/my kernel.comp", SIMPLE)
    assert compile_command("src/my kernel.comp", "--reflect", "r.json") == 0
    validate("my kernel.comp.spv")
    assert json.loads(Path("r.json").read_text()) == {
        "schema": 1,
        "entry_point": "main",
        "local_size": [8, 1, 1],
        "bindings": [{"name": "Data", "set": 0, "binding": 0, "access": "read_write"}],
        "parameters": [],
        "shared_bytes": 0,
    }


def test_gles_output_stands_alone():
    write(HERE, "a.comp", SIZED)
    assert compile_command("a.comp", "-DN=4", "--target", "gles3.1", "-o", "out/flat.comp") == 0
    text = Path("out/flat.comp").read_text()
    assert text.startswith("#version 310 es\n")
    assert "local_size_x = 4" in text
    tool("glslang", "out/flat.comp")


def test_defines_mean_what_they_do_to_glslc():
    write(HERE, "a.comp", SIZED.replace("= N", "= N EMPTY"))
    assert local_size("a.comp", "-DEMPTY", "-D", "N=2", "-DN=3") == 3


def test_include_folders_are_searched_in_order_and_before_the_built_in_one():
    write(HERE, "a.comp", SIZED)
    for n in (1, 2):
        write(HERE, f"inc{n}/common.glsl", f"#define N {n}")
    assert local_size("a.comp", "-Iabsent", "-I", "inc2", "-Iinc1") == 2


def test_optimised_code_is_valid_and_folded_and_keeps_its_reflection():
    main = "int twice(int n) { return 2 * n; }\nvoid main() { data[0] = twice(21); }"
    write(HERE, "a.comp", HEAD + STORE + main)
    assert compile_command("a.comp", "-o", "plain.spv", "--reflect", "plain.json") == 0
    assert compile_command("a.comp", "-O", "-o", "fast.spv", "--reflect", "fast.json") == 0
    validate("fast.spv")
    assert "OpFunctionCall" in tool("spirv-dis", "plain.spv")
    assert "OpConstant %int 42" in tool("spirv-dis", "fast.spv")
    assert Path("fast.json").read_text() == Path("plain.json").read_text()


@pytest.mark.parametrize(
    ("target", "file", "declaration"),
    [
        ("vulkan1.1", "a.h", '#include "a.h"\n#define CODE _3_x_comp_spv'),
        ("gles3.1", "a.h", '#include "a.h"\n#define CODE _3_x_comp_glsl'),
        ("vulkan1.1", "a.inc", 'const unsigned CODE[] =\n#include "a.inc"\n;'),
    ],
)
def test_a_c_compiler_reads_the_array_back(tmp_path, target, file, declaration):
    code = built(tmp_path, SIMPLE, target=target, name="3 x.comp").code
    assert compile_command("3 x.comp", "--target", target, "--format", "c", "-o", file) == 0
    main = "int main(void) { return !fwrite(CODE, sizeof CODE, 1, stdout); }\n"
    write(HERE, "main.c", f"#include <stdio.h>\n{declaration}\n{main}")
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "-o", "main"], check=True)
    assert subprocess.check_output("./main") == code + b"\0" * (target == "gles3.1")


@pytest.mark.parametrize("builder", ["make", TOOLS / "ninja"], ids=["make", "ninja"])
def test_build_tools_follow_the_depfile(builder):
    if builder == "make" and not shutil.which(builder):
        pytest.skip("Make is not installed")
    include = write(HERE, AWKWARD, "const int a = 1;")
    write(HERE, "a.comp", f'{SIMPLE}#include "{AWKWARD}"')
    assert compile_command("a.comp", "-o", "a out.spv", "--depfile", "a.d") == 0
    recipe = "echo >> runs && touch 'a out.spv'"
    write(HERE, "Makefile", f"a\\ out.spv:\n\t{recipe}\ninclude a.d\n")
    rule = f"rule r\n command = {recipe}\n depfile = a.d\n"
    write(HERE, "build.ninja", rule + "build a$ out.spv: r\n")

    def runs():
        subprocess.run([builder], check=True, capture_output=True)
        return Path("runs").read_text().count("\n")

    write(HERE, "runs", "")
    before = runs()
    assert runs() == before
    later = Path("a out.spv").stat().st_mtime + 10
    os.utime(include, (later, later))
    assert runs() == before + 1


def test_several_sources_go_to_a_folder():
    write(HERE, "a.comp", SIMPLE)
    write(HERE, "b.comp", SIZED)
    assert compile_command("a.comp", "b.comp", "-DN=2", "-o", "out", "--reflect", "r.json") == 0
    reflections = json.loads(Path("r.json").read_text())
    assert sorted(os.listdir("out")) == list(reflections) == ["a.comp.spv", "b.comp.spv"]
    assert [each["local_size"][0] for each in reflections.values()] == [8, 2]


@pytest.mark.parametrize("target", TARGET_ENVS)
def test_output_depends_on_neither_the_place_nor_the_cache(target, monkeypatch, capfdbinary):
    outputs = []
    for place in ("one", "and another"):
        monkeypatch.setenv("GCBACKEND_CACHE_DIR", f"{place}/cache")
        source = write(HERE, f"{place}/a.comp", SIZED)
        assert compile_command(source, "-DN=2", "-O", "--target", target, "-o", "-") == 0
        outputs.append(capfdbinary.readouterr().out)
    assert outputs[0] == outputs[1] != b""


def test_a_link_and_a_pipe_stay_what_they_are(tmp_path):
    code = built(tmp_path, SIMPLE).code
    Path("link").symlink_to("real")
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert compile_command("main.comp", "-o", "link", "--reflect", "pipe") == 0
        assert json.load(reader)["schema"] == 1
    assert Path("real").read_bytes() == code
    assert stat.S_IMODE(Path("real").stat().st_mode) == stat.S_IMODE(os.stat("main.comp").st_mode)


def test_no_shell_reads_a_define_or_a_file_name(monkeypatch):
    monkeypatch.setattr("gcbackend.compiler.library.Library.find", lambda: None)
    monkeypatch.setenv("PATH", str(TOOLS))
    name = "$(echo a); `echo b` > c.comp"
    write(HERE, name, SIMPLE)
    assert compile_command(name, "-DA=$(echo a) > d") == 0
    assert sorted(os.listdir()) == [name, f"{name}.spv"]


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["bad.comp"], "bad.comp:5: syntax error"),
        (["good.comp", "-DA=1\n2"], "cannot define A"),
        (["absent.comp"], "gcbackend: absent.comp: no such file"),
        (["folder"], "folder: cannot read the file"),
        (["good.comp", "--reflect", "good.comp/r.json"], "gcbackend: cannot write"),
        (["good.comp", "--depfile", "folder"], "gcbackend: folder is a folder"),
        (["good.comp", "--depfile", "good.comp"], "gcbackend: good.comp is a source"),
        (["good.comp", "--reflect", "out"], "gcbackend: two results"),
        (["good.comp", "good.comp"], "gcbackend: there are several files"),
    ],
)
def test_a_failure_says_why_and_changes_no_file(arguments, start, capsys):
    files = {"good.comp": SIMPLE, "bad.comp": SIMPLE + "}", "out": "earlier"}
    for name, text in files.items():
        write(HERE, name, text)
    Path("folder").mkdir()
    assert compile_command(*arguments, "-o", "out") == 1
    assert capsys.readouterr().err.startswith(start)
    assert {path.name: path.read_text() for path in HERE.iterdir() if path.is_file()} == files


@pytest.mark.parametrize(
    "arguments", ["", "a --list", "a --target metal", "--all", "--plan permute -o out"]
)
def test_wrong_usage_exits_with_2(arguments):
    with pytest.raises(SystemExit, match="2"):
        compile_command(*arguments.split())


def test_a_terminal_gets_a_progress_bar_and_a_log_does_not(monkeypatch, capsys):
    sources = [write(HERE, name, SIMPLE) for name in ("a.comp", "b.comp")]
    assert compile_command(*sources) == 0
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert compile_command(*sources) == 0
    assert capsys.readouterr().err.endswith("#] 2/2\n")

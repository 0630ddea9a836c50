import errno
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import gcbackend as gcb
from gcbackend.cli.compile import outputs
from gcbackend.runtime.vulkan import swiftshader


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["fly"],
        ["devices", "--yaml"],
        ["demo", "a.png", "b.png"],
        ["bench", "--peers", "torch,tensorflow"],
        ["bench", "--random", "0"],
        ["bench", "--suite", "teleport"],
        ["bench", "--tuning", "voodoo"],
        ["tune", "--start", "voodoo"],
        *(["tune", "--seconds", text] for text in ("0", "-1", "nan", "inf", "soon")),
        ["bench", "--random", "2", "--seed", "-1"],
        ["bench", "--random", "2", "--cases", "cases.json"],
    ],
    ids=" ".join,
)
def test_wrong_usage_exits_with_2(cli, arguments):
    status, _, err = cli(*arguments)
    assert status == 2
    assert err.startswith("usage: gcbackend")


@pytest.mark.parametrize("command", ["devices", "demo", "install-swiftshader", "bench", "compile"])
def test_each_command_has_help(cli, command):
    status, out, _ = cli(command, "--help")
    assert status == 0
    assert out.startswith(f"usage: gcbackend {command}")


@pytest.mark.parametrize("command", ["demo", "bench"])
@pytest.mark.parametrize(("spec", "hint"), [("cuda", "'vulkan'"), ("reference:7", "there is")])
def test_a_wrong_device_exits_with_1(cli, command, spec, hint):
    status, _, err = cli(command, "--device", spec)
    assert status == 1
    assert hint in err


def test_the_module_runs_and_fails_without_a_traceback():
    command = [sys.executable, "-m", "gcbackend", "demo", os.devnull]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("gcbackend: ")
    assert done.stderr.count("\n") == 1


def test_devices_lists_each_device_with_its_limits(cli, gpu):
    status, out, _ = cli("devices")
    assert status == 0
    assert f"{gpu.spec}: {gpu.name}" in out
    assert f"{gpu.limits.max_binding_bytes:,}" in out


def test_devices_as_json(cli, gpu):
    status, out, _ = cli("devices", "--json")
    report = json.loads(out)
    listed = {entry["spec"]: entry for entry in report["devices"]}
    assert status == 0
    assert list(listed) == [adapter.spec for adapter in gcb.devices()]
    assert listed[gpu.spec]["limits"]["max_invocations"] == gpu.limits.max_invocations
    assert {"system", "python", "numpy"} <= set(report["versions"])


def test_devices_says_how_to_get_a_driver(cli, monkeypatch):
    reference = [adapter for adapter in gcb.devices() if adapter.kind == "reference"]
    monkeypatch.setattr(gcb, "devices", lambda: reference)
    assert "gcbackend install-swiftshader" in cli("devices").out


def test_install_swiftshader_says_where_it_went(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(swiftshader, "install_swiftshader", lambda: tmp_path)
    assert cli("install-swiftshader") == (0, f"SwiftShader is installed in {tmp_path}\n", "")


def test_install_swiftshader_without_apt_gives_the_remedy(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, err = cli("install-swiftshader")
    assert status == 1
    assert "no apt-get); instead, install" in err


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments",
    [
        "--help",
        "devices",
        "demo --device reference",
        "bench --device reference --cases cases.json",
        "compile a.comp -o -",
    ],
)
def test_a_reader_that_has_left_gets_no_complaint(arguments, unbuffered, tmp_path):
    (tmp_path / "a.comp").write_text("#version 310 es\nlayout(local_size_x=1) in; void main() {}")
    case = {"op": "relu", "name": "small", "shape": [4], "dtype": "float32"}
    (tmp_path / "cases.json").write_text(json.dumps([case]))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        done = subprocess.run(
            [sys.executable, "-m", "gcbackend", *arguments.split()],
            stdout=closed,
            stderr=subprocess.PIPE,
            cwd=tmp_path,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        )
    assert done.stderr == b""
    # argparse ignores a write of its own that fails.
    assert done.returncode == 141 or (arguments, done.returncode) == ("--help", 0)


@pytest.mark.parametrize("failing", ["write", "flush"])
def test_on_windows_a_reader_that_has_left_is_an_invalid_argument(cli, monkeypatch, failing):
    def fail(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(swiftshader, "install_swiftshader", lambda: "here")
    with open("pipe", "w") as pipe, monkeypatch.context() as windows:
        stdout = {"write": pipe.write, "flush": pipe.flush, "fileno": pipe.fileno, failing: fail}
        windows.setattr(sys, "stdout", SimpleNamespace(**stdout))
        windows.setattr(sys, "platform", "win32")
        assert cli("install-swiftshader") == (141, "", "")


@pytest.mark.parametrize(("platform", "path"), [("win32", "what?"), ("linux", None)])
def test_any_other_invalid_argument_is_reported(cli, monkeypatch, platform, path):
    def fail():
        raise OSError(errno.EINVAL, "Invalid argument", path)

    monkeypatch.setattr(swiftshader, "install_swiftshader", fail)
    monkeypatch.setattr(sys, "platform", platform)
    status, _, err = cli("install-swiftshader")
    assert status == 1
    assert "Invalid argument" in err


@pytest.mark.parametrize(
    ("held", "may_be_renamed"), [("a.spv", False), ("a.json", False), ("a.spv", True)]
)
def test_on_windows_an_open_output_is_named_and_no_file_changes(
    cli, monkeypatch, held, may_be_renamed
):
    def replace(source, target):
        if target.name == held and not (may_be_renamed and source == target):
            raise PermissionError(errno.EACCES, "Access is denied", str(source))
        return os.replace(source, target)

    files = {
        "a.comp": "#version 310 es\nlayout(local_size_x=1) in; void main() {}",
        "a.spv": "old code",
        "a.json": "old reflection",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(outputs, "sys", SimpleNamespace(platform="win32"))
    status, _, err = cli("compile", "a.comp", "-o", "a.spv", "--reflect", "a.json")
    assert status == 1
    assert f"cannot write {Path(held).resolve()}: Access is denied; if another program" in err
    assert {path.name: path.read_text() for path in Path().iterdir()} == files

"""Results stay right whatever is in the cache, a driver's program binaries included."""

import os
import pickle

import pytest
from support.processes import run_python

PROGRAM = "print(gcb.add([1, 2], 3).numpy(), gcb.device().stats().compiles)"
FULL_DISK = """
from gcbackend.compiler import cache
def on_a_full_disk(path, mode, **options):
    open(path, mode, **options).close()
    return open("/dev/full", "wb")
cache.open = on_a_full_disk
"""
OTHER_VERSION = "from gcbackend.compiler import program; program._ENTRY_FORMAT += 1\n"


class Trap:
    def __reduce__(self):
        return print, ("unpickled",)


@pytest.fixture
def run(gpu_spec, tmp_path):
    folders = {"GCBACKEND_CACHE_DIR": tmp_path / "ours", "MESA_SHADER_CACHE_DIR": tmp_path / "mesa"}
    variables = {name: str(path) for name, path in folders.items()}
    return lambda first="": run_python(first + PROGRAM, gpu_spec, **variables)


def entries(folder):
    return [path for path in (folder / "ours").rglob("*") if path.is_file()]


def test_damaged_entries_are_made_again(run, tmp_path):
    assert run() == "[4 5] 1"
    for damage in (
        lambda data: data[: len(data) // 2],
        lambda data: data[:200] + bytes(byte ^ 1 for byte in data[200:]),
        lambda data: pickle.dumps(Trap()),
    ):
        for entry in entries(tmp_path):
            entry.write_bytes(damage(entry.read_bytes()))
        assert run() == "[4 5] 1"
    assert run() == "[4 5] 0"


def test_another_versions_entries_are_passed_over(run):
    assert [run(OTHER_VERSION), run()] == ["[4 5] 1"] * 2


def test_entries_that_cannot_be_replaced_are_passed_over(run, tmp_path):
    """A folder in an entry's place stops even root, whom read-only modes do not."""
    run()
    for entry in entries(tmp_path):
        entry.unlink()
        entry.mkdir()
    assert run() == "[4 5] 1"
    assert not entries(tmp_path)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_leaves_no_scraps(run, tmp_path):
    assert run(FULL_DISK) == "[4 5] 1"
    assert not entries(tmp_path)

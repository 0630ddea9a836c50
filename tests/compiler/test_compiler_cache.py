"""The caches save compiles, and no fault of the disk changes a result."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest
from glsl_samples import HEAD, SIMPLE, STORE, write

import gcbackend
from gcbackend.compiler import build, cache
from gcbackend.compiler.flatten import Flattened
from gcbackend.compiler.library import Library
from gcbackend.compiler.program import translate
from gcbackend.core.plan import Variant

pytestmark = pytest.mark.usefixtures("cache_folder")

PROCESS = """
import sys
from gcbackend.compiler import build, library
from gcbackend.core.plan import Variant
for n in range(8):
    print(build(Variant.of(sys.argv[1], N=n), "vulkan1.1").code.hex())
print(library._load.cache_info().currsize)
"""


@pytest.fixture
def source(tmp_path):
    write(tmp_path, "value.glsl", "const int value = 1;")
    main = '#include "value.glsl"\nvoid main() { data[0] = value + N; }'
    return write(tmp_path, "main.comp", HEAD + STORE + main)


def from_disk(path, target="vulkan1.1", n=0):
    """The code, and whether glslang ran for it."""
    ran = Mock()
    program = translate(Flattened(path, Variant.of("", N=n)), target, on_compile=ran)
    return program.code, ran.called


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_the_key_holds_the_target_the_defines_the_includes_and_the_compiler(source, monkeypatch):
    code, ran = from_disk(source)
    assert ran
    assert from_disk(source) == (code, False)
    assert from_disk(source, "gles3.1")[1]
    assert from_disk(source, n=1)[1]
    write(source.parent, "value.glsl", "const int value = 2;")
    assert from_disk(source)[0] != code
    other = Library.find()
    other.identity += " and newer"
    monkeypatch.setattr(Library, "find", lambda: other)
    assert from_disk(source)[1]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-8], lambda data: data[:99] + b"\xff" + data[100:]],
)
def test_a_damaged_entry_is_compiled_again_and_mended(source, cache_folder, damage):
    code, _ = from_disk(source)
    (entry,) = entries(cache_folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert from_disk(source) == (code, True)
    assert from_disk(source) == (code, False)


def test_an_entry_under_another_key_is_a_miss(cache_folder):
    cache.store("a1", b"one")
    (entry,) = entries(cache_folder)
    entry.rename(entry.with_name("a2"))
    assert cache.load("a2") is None


def test_a_cache_that_cannot_be_made_is_harmless(source, monkeypatch):
    code, _ = from_disk(source)
    monkeypatch.setenv("GCBACKEND_CACHE_DIR", str(source / "under a file"))
    assert from_disk(source) == (code, True)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_write_is_harmless_and_leaves_nothing(source, cache_folder, monkeypatch, code):
    monkeypatch.setattr(os, "replace", Mock(side_effect=OSError(code, os.strerror(code))))
    assert from_disk(source) == from_disk(source)
    assert not entries(cache_folder)


@pytest.mark.parametrize(
    ("platform", "variable", "expected"),
    [
        ("linux", None, "home/.cache"),
        ("linux", "XDG_CACHE_HOME", "named"),
        ("darwin", None, "home/Library/Caches"),
        ("win32", "LOCALAPPDATA", "named"),
    ],
)
def test_each_system_has_its_own_cache_folder(monkeypatch, platform, variable, expected):
    monkeypatch.setattr(os, "environ", {variable: "named"})
    monkeypatch.setattr(Path, "home", lambda: Path("home"))
    monkeypatch.setattr(sys, "platform", platform)
    assert cache.root() == Path(expected, "gcbackend")


def test_an_entry_that_cannot_be_removed_does_not_keep_the_others(cache_folder, monkeypatch):
    for age, key in enumerate(["a1", "a2"]):
        cache.store(key, b"old")
        os.utime(cache_folder / "compiled/a" / key, (age, age))

    def unlink(path, real=os.unlink):
        if Path(path).name == "a2":
            raise PermissionError("on Windows, another process has it open")
        real(path)

    monkeypatch.setattr(os, "unlink", unlink)
    cache.store("a3", bytes(cache.MAX_FOLDER_BYTES - 100))
    assert sorted(entry.name for entry in entries(cache_folder)) == ["a2", "a3"]


@pytest.mark.skipif(sys.platform == "win32", reason="the user's folder is private there")
def test_the_cache_is_private(cache_folder, monkeypatch):
    cache.store("a1", b"one")
    assert all(
        path.stat().st_mode & 0o077 == 0 for path in (cache_folder, *cache_folder.rglob("*"))
    )
    assert cache.load("a1") == b"one"
    monkeypatch.setattr(os, "geteuid", Mock(return_value=os.geteuid() + 1))
    assert cache.load("a1") is None
    cache.store("a2", b"two")
    assert [entry.name for entry in entries(cache_folder)] == ["a1"]


def test_the_entry_used_longest_ago_makes_room(cache_folder):
    data = bytes(cache.MAX_FOLDER_BYTES * 2 // 5)
    cache.store("a1", data)
    cache.store("a2", data)
    for age, entry in enumerate(sorted(entries(cache_folder))):
        os.utime(entry, (age, age))
    cache.load("a1")
    cache.store("a3", data)
    assert sorted(entry.name for entry in entries(cache_folder)) == ["a1", "a3"]


def test_threads_share_one_compile_of_each_variant(source):
    compiles = []
    shaders = [Variant.of(str(source), N=n // 8) for n in range(64)]
    with ThreadPoolExecutor(8) as pool:
        programs = list(
            pool.map(lambda s: build(s, "vulkan1.1", lambda: compiles.append(s)), shaders)
        )
    assert len(compiles) == len(set(programs)) == len({program.code for program in programs}) == 8


def test_memory_serves_a_variant_without_reading_it_again(tmp_path):
    path = write(tmp_path, "main.comp", SIMPLE)
    program = build(Variant(str(path)), "vulkan1.1")
    path.unlink()
    assert build(Variant(str(path)), "vulkan1.1") is program


def test_processes_fill_the_cache_together_and_the_next_loads_no_compiler(source, cache_folder):
    def run(_):
        root = Path(gcbackend.__file__).parent.parent
        output = subprocess.check_output([sys.executable, "-c", PROCESS, source], cwd=root)
        *codes, loaded = output.split()
        return [bytes.fromhex(code.decode()) for code in codes], int(loaded)

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(run, range(8)))
    expected = [from_disk(source, n=n)[0] for n in range(8)]
    assert all(codes == expected for codes, _ in results)
    assert any(loaded for _, loaded in results)
    assert run(0) == (expected, 0)
    assert len(entries(cache_folder)) == 8

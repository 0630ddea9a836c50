"""Which facts a device gets: its row's, its driver's, and those that `gcbackend tune` kept."""

import json
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.processes import run_python

import gcbackend as gcb
from gcbackend.core.limits import MINIMUM
from gcbackend.core.tuning import DEFAULT, ROWS
from gcbackend.core.tuning.choices import is_plausible
from gcbackend.runtime import registry, saved_tuning
from gcbackend.runtime.device import Adapter, Rank
from gcbackend.runtime.drivers import Driver
from gcbackend.runtime.reference import ReferenceBackend

MALI = ROWS["mali"].gpu
TUNED = replace(MALI, registers=96, group_size=256)


@pytest.fixture
def plug(monkeypatch, tmp_path):
    """Makes a made-up GPU the only Vulkan device, as a new process would find it."""
    monkeypatch.setenv("GCBACKEND_TUNING_DIR", str(tmp_path))
    monkeypatch.setattr(registry, "_opened", {})
    find = registry._adapters.__wrapped__

    def plug(family, subgroup_size=None, identity="GPU 1.0"):
        driver = Driver(family, subgroup_size, identity=identity)
        made = Adapter("vulkan:0", "vulkan", "GPU", "", MINIMUM, Rank.GPU, ReferenceBackend, driver)
        module = SimpleNamespace(adapters=lambda: [made])
        monkeypatch.setattr(registry, "import_module", lambda _: module)
        found = find("vulkan")
        monkeypatch.setattr(registry, "_adapters", lambda _: found)
        return gcb.device("vulkan")

    return plug


def facts(device):
    return device._target.tuning.gpu


def work_for(seconds):
    return pytest.approx(MINIMUM.max_launch_work * seconds / 2, abs=1)


def test_an_unknown_tuning_lists_the_rows():
    with pytest.raises(ValueError, match="voodoo") as caught:
        gcb.device("reference", tuning="voodoo")
    assert all(row in str(caught.value) for row in ROWS)
    with pytest.raises((TypeError, ValueError), match="tuning"):
        gcb.device("reference", tuning=["mali"])


@pytest.mark.parametrize("family", [*ROWS, "powervr", None])
def test_a_gpu_gets_its_row_and_that_rows_watchdog(plug, family):
    device, row = plug(family), ROWS.get(family, ROWS["generic"])
    assert device._target.tuning is row
    assert is_plausible(row.gpu)
    assert device.limits == device._adapter.limits
    assert device.limits.max_launch_work == work_for(row.gpu.watchdog_seconds)


def test_a_named_row_shortens_the_watchdog_and_never_lengthens_it(plug):
    for own, named in ("nvidia", "mali"), ("mali", "nvidia"):
        plug(own)
        limits = gcb.device("vulkan", tuning=named).limits
        assert limits.max_launch_work == work_for(MALI.watchdog_seconds)
    hurried = gcb.device("vulkan", tuning="generic", limits={"max_launch_work": 1000})
    assert hurried.limits.max_launch_work == 1000


@pytest.mark.parametrize(
    ("told", "used"), [(8, 8), (128, 128), (1, None), (48, None), (None, None)]
)
def test_the_drivers_subgroup_size_is_used(plug, told, used):
    gpu = facts(plug("mali", told))
    assert gpu.subgroup_size == (used or MALI.subgroup_size)
    assert is_plausible(gpu)
    assert facts(gcb.device("vulkan", tuning="mali")) == MALI


@pytest.mark.parametrize(
    ("identity", "has_few"),
    [
        ("TU104 (NVK Mesa 26.1.6) [10de:1e84]", True),
        ("NV134 (OpenGL ES 3.2 Mesa 25.0.7)", True),
        ("NVIDIA H100 NVL (NVIDIA 580.95.05) [10de:2321]", False),
    ],
)
def test_mesas_compiler_gets_fewer_of_an_nvidia_gpus_registers(plug, identity, has_few):
    gpu = facts(plug("nvidia", 32, identity))
    assert gpu.has_few_registers == has_few
    assert is_plausible(gpu)


def test_the_same_options_give_the_same_device(plug):
    own = plug("amd", 32)
    mali, nvidia = (gcb.device("vulkan", tuning=row) for row in ("mali", "nvidia"))
    assert len({own, mali, nvidia}) == 3
    assert gcb.device("vulkan") is own
    assert gcb.device("vulkan", tuning="mali") is mali
    with mali:
        assert gcb.device() is gcb.device(tuning="mali") is mali
        assert gcb.device(tuning="nvidia") is nvidia


def test_saved_facts_serve_later_processes_unless_a_row_is_named(plug, tmp_path):
    before = plug("mali")
    path = saved_tuning.save(before._adapter, replace(TUNED, watchdog_seconds=60.0))
    assert list(tmp_path.iterdir()) == [path]
    assert gcb.device("vulkan") is before
    later = plug("mali")
    assert facts(later) == TUNED
    assert later.limits == before.limits
    assert facts(gcb.device("vulkan", tuning="mali")) == MALI
    assert facts(plug("mali", identity="GPU 1.1")) == MALI


def changed(part, **values):
    return lambda saved: json.dumps(saved | {part: saved[part] | values}).encode()


DAMAGES = {
    "empty": lambda _: b"",
    "cut short": lambda saved: json.dumps(saved).encode()[:-9],
    "not text": lambda _: bytes(range(256)),
    "a list": lambda _: b"[1]",
    "nested": lambda _: b"[" * 100_000,
    "no facts": lambda saved: json.dumps(saved | {"facts": {}}).encode(),
    "facts as a list": lambda saved: json.dumps(saved | {"facts": [*saved["facts"]]}).encode(),
    "another driver": changed("made_for", driver="GPU 0.9"),
    "another version": changed("made_for", gcbackend="0.0.1"),
    "a watchdog": changed("facts", watchdog_seconds=60.0),
    "subgroups larger than groups": changed("facts", subgroup_size=128, group_size=64),
    **{repr(x): changed("facts", group_size=x) for x in (0, -64, 100, 1 << 40, 64.0, "64", None)},
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_or_foreign_file_is_ignored(plug, damage):
    path = saved_tuning.save(plug("mali")._adapter, TUNED)
    path.write_bytes(damage(json.loads(path.read_text())))
    assert facts(plug("mali")) == MALI


def test_a_failed_write_leaves_the_old_file(plug, monkeypatch, tmp_path):
    def fail(saved, file, **options):
        file.write("{")
        raise OSError("the disk is full")

    adapter = plug("mali")._adapter
    path = saved_tuning.save(adapter, TUNED)
    monkeypatch.setattr(json, "dump", fail)
    with pytest.raises(OSError, match="full"):
        saved_tuning.save(adapter, MALI)
    assert list(tmp_path.iterdir()) == [path]
    assert facts(plug("mali")) == TUNED


def test_another_process_reads_the_file(gpu_spec, monkeypatch, tmp_path):
    assert os.environ["GCBACKEND_TUNING_DIR"] == os.devnull
    device = gcb.device(gpu_spec)
    monkeypatch.setenv("GCBACKEND_TUNING_DIR", str(tmp_path))
    saved_tuning.save(device._adapter, replace(DEFAULT.gpu, registers=96))
    code = "import gcbackend as gcb; print(gcb.device()._target.tuning.gpu.registers)"
    assert run_python(code, gpu_spec, GCBACKEND_TUNING_DIR=str(tmp_path)) == "96"

"""`gcbackend tune`, on a made-up GPU whose times are a formula, and briefly on a real driver."""

import json
import math
import random
import re
import sys
from dataclasses import replace

import pytest

import gcbackend as gcb
from gcbackend.cli.bench import clocks
from gcbackend.cli.tune import command, timer, workloads
from gcbackend.cli.tune.progress import Progress
from gcbackend.cli.tune.search import RejectedError, Search
from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.plan import Plan
from gcbackend.core.tuning import DEFAULT, ROWS
from gcbackend.runtime.own_tuning import own_facts, saved_facts

MALI = ROWS["mali"].gpu
# No row has these.
IDEAL = {"registers": 192, "group_size": 256, "subgroup_size": 8, "l1_cache_bytes": 128 << 10}


class FakeTimer:
    """Each workload follows one fact, and takes a third longer for each doubling off the ideal."""

    titles, nbytes = list(IDEAL), 1 << 20

    def __init__(self, noise=0.0, slope=1 / 3, on_check=lambda gpu: None):
        self.noise, self.slope, self.on_check = noise, slope, on_check
        self.rng, self.checked, self.timed = random.Random(0), set(), []

    def plan(self, gpu, workload):
        value = getattr(gpu, self.titles[workload])
        # Small changes of a fact often change no plan.
        return max(value, 64 << 10) if self.titles[workload] == "l1_cache_bytes" else value

    def check(self, gpu, workload):
        self.on_check(gpu)
        self.checked.add((workload, self.plan(gpu, workload)))

    def seconds(self, gpus, workloads):
        self.timed.append((gpus, list(workloads)))
        return [[self.time(gpu, workload) for workload in workloads] for gpu in gpus]

    def time(self, gpu, workload):
        plan = self.plan(gpu, workload)
        assert gpu is self.timed[-1][0][0] or (workload, plan) in self.checked
        distance = abs(math.log2(plan / IDEAL[self.titles[workload]]))
        return 1e-4 * (1 + self.slope * distance) * (1 + self.rng.uniform(0, self.noise))


def searched(fake, start=MALI):
    search = Search(fake, start, lambda label: None)
    search.improve_facts()
    return search


@pytest.mark.parametrize("row", ROWS)
def test_any_row_is_improved_fact_by_fact(row):
    start, fake = ROWS[row].gpu, FakeTimer(noise=0.02)
    assert searched(fake, start).best == replace(start, **IDEAL)
    for (best, candidate), timed in fake.timed:
        assert all(fake.plan(best, n) != fake.plan(candidate, n) for n in timed)


def test_noise_alone_changes_nothing():
    assert searched(FakeTimer(noise=0.02, slope=0)).best == MALI


def test_one_lucky_timing_is_not_believed():
    class Lucky(FakeTimer):
        def seconds(self, gpus, workloads):
            before, after = super().seconds(gpus, workloads)
            return [before, [x / 2 for x in after] if len(self.timed) == 1 else after]

    assert searched(Lucky(slope=0)).best == MALI


def test_a_rejected_candidate_is_passed_over():
    def on_check(gpu):
        if gpu.registers in (96, 192):
            raise RejectedError("wrong")

    search = searched(FakeTimer(on_check=on_check))
    assert search.best == replace(MALI, **IDEAL | {"registers": 255})
    assert "registers 96: wrong" in search.rejected.values()


@pytest.fixture
def tune(cli, gpu_spec, monkeypatch, tmp_path):
    monkeypatch.setenv("GCBACKEND_TUNING_DIR", str(tmp_path / "kept"))
    monkeypatch.setattr(clocks, "_LONGEST_WARM_UP", 0.001)

    def tune(*options, fake=None):
        if fake:
            monkeypatch.setattr(command, "DeviceTimer", lambda *_: fake)
        return cli("tune", "--device", gpu_spec, *options)

    return tune


@pytest.fixture
def adapter(gpu_spec):
    return gcb.device(gpu_spec)._adapter


@pytest.mark.parametrize("options", [[], ["--no-rows"]], ids=["rows", "no rows"])
def test_the_best_is_summarised_kept_listed_and_forgotten(tune, cli, adapter, options):
    status, out, err = tune("--start", "mali", *options, fake=FakeTimer())
    assert status == 0
    assert err.startswith("[---")
    assert adapter._driver.identity in out
    assert ("best row" in out) == (not options)
    start, *others, result = map(float, re.search("geometric mean(.*)", out)[1].split())
    assert result == 100 < min(start, *others)
    kept = saved_facts(adapter)
    assert kept == replace(kept, **IDEAL, watchdog_seconds=own_facts(adapter).watchdog_seconds)
    assert "that `gcbackend tune` kept" in cli("devices").out
    assert re.search(r"microseconds +kept", tune(fake=FakeTimer()).out)

    assert tune("--forget").out.startswith("Removed")
    assert saved_facts(adapter) is None
    assert tune("--forget").out.startswith("Nothing")


def test_a_result_slower_than_the_tuning_in_use_is_not_kept(tune, adapter, monkeypatch):
    monkeypatch.setitem(IDEAL, "registers", own_facts(adapter).registers)
    monkeypatch.setitem(IDEAL, "group_size", own_facts(adapter).group_size)
    monkeypatch.setitem(IDEAL, "subgroup_size", own_facts(adapter).subgroup_size)
    monkeypatch.setattr(Progress, "elapsed", 100.0)
    status, out, _ = tune("--start", "videocore", "--seconds", "1", fake=FakeTimer())
    assert status == 0
    assert "out of time" in out
    assert saved_facts(adapter) == own_facts(adapter)


def test_ctrl_c_keeps_the_best_so_far(tune, adapter):
    def on_check(gpu):
        if gpu.l1_cache_bytes == IDEAL["l1_cache_bytes"]:
            raise KeyboardInterrupt

    status, out, _ = tune("--start", "mali", "--no-rows", fake=FakeTimer(on_check=on_check))
    assert status == 130
    assert "interrupted" in out
    assert saved_facts(adapter).registers == IDEAL["registers"]


def test_a_start_that_fails_keeps_nothing(tune, adapter):
    def on_check(gpu):
        raise RejectedError("a wrong result")

    status, _, err = tune(fake=FakeTimer(on_check=on_check))
    assert status == 1
    assert "a wrong result" in err
    assert saved_facts(adapter) is None


def test_the_reference_has_nothing_to_tune(cli):
    status, _, err = cli("tune", "--device", "reference")
    assert status == 1
    assert "nothing to tune" in err


def test_a_terminal_has_its_bar_drawn_in_place(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(Progress, "elapsed", 5.0)
    Progress(10).show("trying")
    assert capsys.readouterr().err.startswith(f"\r[{'#' * 12}{'-' * 12}] 5 of 10 s, trying")


@pytest.fixture
def only_a_move(monkeypatch):
    chosen = [x for x in workloads.workloads(64 << 10) if x.case.title == "permute to planes"]
    monkeypatch.setattr(timer, "workloads", lambda nbytes: chosen)
    monkeypatch.setattr(timer, "_MOST_BYTES", 64 << 10)


def test_on_a_real_driver(tune, adapter, only_a_move):
    status, out, _ = tune("--start", "mali", "--seconds", "2")
    assert status == 0
    assert "permute to planes" in out
    assert "rejected" not in out
    assert saved_facts(adapter)


def test_every_workload_is_right(adapter, monkeypatch):
    monkeypatch.setattr(timer, "_MOST_BYTES", 64 << 10)
    real = timer.DeviceTimer(adapter, MALI)
    for workload in range(len(real.titles)):
        real.check(MALI, workload)
    assert real._device.stats().dispatches >= len(real.titles)


@pytest.mark.parametrize("fault", ["writes nothing", "refuses", "is lost"])
def test_a_faulty_candidate_is_rejected(adapter, only_a_move, monkeypatch, fault):
    real = timer.DeviceTimer(adapter, DEFAULT.gpu)
    real.check(DEFAULT.gpu, 0)
    assert real.plan(MALI, 0) != real.plan(DEFAULT.gpu, 0)
    backend = real._device._backend
    run = backend.run

    def make_recipe(steps):
        if fault == "refuses":
            raise RefusedShaderError("refused", steps[0].shader.path)
        monkeypatch.setattr(type(backend), "lost", property(lambda self: self is backend))
        raise gcb.DeviceError("the device is lost")

    with monkeypatch.context() as patch:
        if fault == "writes nothing":
            patch.setattr(backend, "run", lambda *_: run(Plan(()), ()))
        else:
            patch.setattr(backend, "_make_recipe", make_recipe)
        with pytest.raises(RejectedError, match=r"are wrong|refused|lost"):
            real.check(MALI, 0)
    assert (real._device._backend is backend) == (fault != "is lost")
    assert real._side_by_side([DEFAULT.gpu], 0)[0] > 0


def test_devices_shows_each_row(cli, gpu):
    listed = {x["spec"]: x for x in json.loads(cli("devices", "--json").out)["devices"]}
    assert listed[gpu.spec]["tuning"] in ROWS
    assert listed[gpu.spec]["tuned"] is False
    assert re.search(f"tuning +{listed[gpu.spec]['tuning']}\n", cli("devices").out)


def test_a_plan_is_exported_for_a_row(cli, tmp_path):
    def export(*options):
        assert cli("compile", "--plan", "relu", "--shape", "99999", "-o", ".", *options).status == 0
        return json.loads((tmp_path / "plan.json").read_text())

    usual, generic = export(), export("--tuning", "generic")
    assert "tuning" not in usual
    assert export("--tuning", "nvidia") == usual | {"tuning": "nvidia"}
    assert generic["launches"] != usual["launches"]
    assert generic["limits"]["max_launch_work"] < usual["limits"]["max_launch_work"]


def test_bench_takes_a_row(cli, tmp_path):
    case = {"op": "relu", "name": "small", "shape": [99], "dtype": "float32"}
    (tmp_path / "cases.json").write_text(json.dumps([case]))
    device = gcb.device("reference", tuning="mali")
    before = device.stats().uploaded_bytes
    status, out, _ = cli("bench", "--device=reference", "--cases=cases.json", "--tuning=mali")
    assert status == 0
    assert "tuning mali" in out
    assert device.stats().uploaded_bytes > before

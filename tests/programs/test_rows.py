"""Every row of tuning gives right results, and the same moves and integers as any other."""

import itertools
import random
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs.checking import compare
from programs.program import Operand, Program
from programs.strategies import Observer
from programs.test_random_programs import run, small_programs
from scipy import special
from support.guards import guarded
from support.tunings import TUNINGS

import gcbackend as gcb
from gcbackend.core.tuning import DEFAULT, LEAST, ROWS, tuning_for
from gcbackend.core.tuning.choices import CHOICES, is_plausible

IMAGE = np.random.default_rng(0).integers(0, 256, (150, 211, 3), np.uint8)


def run_programs(spec, tuning, seed, count):
    with gcb.device(spec, tuning=tuning) as device, guarded(device):
        run(small_programs(seed, 400_000), count)


@pytest.mark.parametrize("row", ROWS)
def test_random_programs(gpu_spec, row):
    run_programs(gpu_spec, row, 30_000 + 100 * list(ROWS).index(row), 3)


def test_rows_round_alike(gpu_spec):
    tunings = {"lowered": TUNINGS["lowered"], "mali": "mali", "the last resort": LEAST}
    devices = {title: gcb.device(gpu_spec, tuning=each) for title, each in tunings.items()}
    programs = (x for x in small_programs(33_000, 400_000) if x.rounds_to_integers)
    for program in itertools.islice(programs, 5):
        failure = compare(program, Observer(), devices)
        assert not failure, str(failure)


@pytest.mark.parametrize("shape, axis", [((8000, 160), 1), ((160, 8000), 0)])
def test_a_quantised_softmax_rounds_alike(gpu_spec, shape, axis):
    x, results = np.random.default_rng(0).integers(-128, 128, shape, np.int8), []
    for row in ("nvidia", "mali", "amd"):
        with gcb.device(gpu_spec, tuning=row):
            # With steps so fine, some results are near enough a tie to show the sum's last bit.
            out = gcb.empty(shape, "int8", quantization=gcb.Quantization(4e-5, -128))
            scaled = gcb.asarray(x, quantization=gcb.Quantization(0.002, 0))
            results.append(gcb.softmax(scaled, axis, out=out).numpy())
    assert_allclose(results[0], special.softmax(x * 0.002, axis) / 4e-5 - 128, atol=0.501)
    assert all((result == results[0]).all() for result in results)


def test_a_quantised_mean_of_a_large_window_rounds_alike(gpu_spec):
    # Every mean is near a tie.
    x, results = np.uint8(250 + np.indices((2160, 3840)).sum(0) % 2), []
    for row in ("nvidia", "mali"):
        with gcb.device(gpu_spec, tuning=row):
            scaled = gcb.asarray(x, quantization=gcb.Quantization(0.0123, 0))
            results.append(gcb.resize(scaled, (61, 67), interpolation="area").numpy())
    assert set(results[0].flat) == {250, 251}
    assert_array_equal(*results)


def test_devices_that_disagree_are_reported(gpu_spec):
    program, other = Program(0), gcb.device(gpu_spec)
    x = Operand("t0", (4,), program.parent((4,), "int32"))
    program.write("t0[:] = t0.device.kind == 'reference'", None, [], x)
    failure = compare(program, Observer(), {"one": gcb.device("reference"), "another": other})
    assert (failure.kind, failure.script.splitlines()[0]) == ("wrong value", "# On another:")


def test_the_last_resort(gpu_spec):
    run_programs(gpu_spec, LEAST, 31_000, 4)


@pytest.mark.parametrize("seed", range(2))
def test_facts_that_tune_may_choose(gpu_spec, seed):
    rng, gpu = random.Random(seed), None
    while not (gpu and is_plausible(gpu)):
        gpu = replace(DEFAULT.gpu, **{name: rng.choice(each) for name, each in CHOICES.items()})
    run_programs(gpu_spec, tuning_for(gpu), 32_000 + 100 * seed, 2)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: gcb.permute(x, (2, 0, 1)),
        lambda x: gcb.gaussian(x, 3),
        # The oracles allow an interpolated integer two values, of which all rows must pick one.
        lambda x: gcb.resize(x, (260, 280)),
    ],
    ids=["permute", "gaussian", "resize"],
)
def test_a_row_changes_no_move_and_no_integer(gpu_spec, call):
    devices = [gcb.device(gpu_spec, tuning=tuning) for tuning in (*ROWS, LEAST)]
    first, *others = (call(gcb.asarray(IMAGE, device=device)).numpy() for device in devices)
    for other in others:
        assert_array_equal(other, first)

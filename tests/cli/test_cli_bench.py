import hashlib
import json
import math
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy import ndimage
from small_cases import (
    ARRAYS,
    CAMERA,
    CHANGING,
    FLOATS,
    GREY,
    LETTERBOXES,
    SMALL_CASES,
    VISION,
    WINDOWS,
)

import gcbackend as gcb
from gcbackend.cli.bench import clocks, command, contender, ours, pacing, session
from gcbackend.cli.bench.case_files import BUILT_IN, entry_of, parse_case, read_cases
from gcbackend.cli.bench.check import Expected, WrongResultError, check
from gcbackend.cli.bench.contender import Contender
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operations import OPERATIONS, expect, pipelines
from gcbackend.cli.bench.peers.numpy_style import numpy_style
from gcbackend.cli.bench.random_cases import FILTERS, MOVES, REDUCTIONS, random_cases

TRANSPOSE = {"op": "permute", "name": "small", **FLOATS, "axes": [1, 0]}
GATHER = {"op": "gather", "name": "rows", **FLOATS, "axis": 0, "count": 20}
SPLIT = {"op": "split", "name": "thirds", **GREY, "axis": 0, "sizes": [15, 15, 15]}
IN_PROCESS = [case for case in SMALL_CASES if case["op"] not in ("startup", "load")]
CHART = Path(__file__).parents[2] / "tools/chart.py"


class NumPy(Contender):
    description = "on the host"

    def upload(self, array):
        return array

    def function(self, case):
        if case.op == "gather":
            raise RuntimeError("out of order\nand more detail")
        return numpy_style(np, case)[case.op] if case.op == "permute" else None

    def wait(self, result):
        pass


@pytest.fixture
def bench(cli, monkeypatch):
    """Runs bench on some cases, with one timed call each and a small copy."""
    monkeypatch.setattr(contender, "_SLOW_SECONDS", 0)
    monkeypatch.setattr(session, "_COPY_SIZES", (1 << 20,))

    def run(cases, *options):
        Path("mine.json").write_text(json.dumps(cases))
        return cli("bench", "--cases", "mine.json", "--json", "out.json", *options)

    return run


def saved():
    return json.loads(Path("out.json").read_text())


def test_every_op_passes_its_check_and_is_reported(bench):
    status, out, _ = bench(SMALL_CASES, "--device", "reference")
    assert status == 0, out
    assert [(r["op"], r["name"]) for r in saved()] == [(c["op"], c["name"]) for c in SMALL_CASES]
    assert all(r["seconds"] > 0 and r["share_of_copy"] > 0 and r["peers"] == {} for r in saved())
    assert "mine: softmax" in out


@pytest.mark.parametrize(("seconds", "mib"), [(1.0, 1), (1e-6, 2)])
def test_the_copy_grows_while_it_is_quick_and_fits(bench, monkeypatch, seconds, mib):
    monkeypatch.setattr(Contender, "seconds_per_call", lambda *_: seconds)
    monkeypatch.setattr(session, "_COPY_SIZES", (1 << 20, 2 << 20, 4 << 20))
    with gcb.device("reference", limits={"max_tensor_bytes": 3 << 20}):
        assert f"copy of {mib} MiB" in bench([GATHER]).out


def test_the_small_cases_cover_every_op():
    assert {case["op"] for case in SMALL_CASES} == set(OPERATIONS)


def test_every_cases_file_is_built_in_and_no_title_repeats():
    assert set(BUILT_IN.values()) == set(BUILT_IN["cases"].parent.glob("*.json"))
    built_in = [case for path in BUILT_IN.values() for case in read_cases(path)]
    assert len({case.title for case in built_in}) == len(built_in)


def test_a_suite_runs_alone(cli):
    status, _, err = cli("bench", "--suite", "arrays", "--only", "permute")
    assert status == 1
    assert "the ops are sum, max, argmax," in err


@pytest.mark.parametrize("case", IN_PROCESS, ids=lambda case: f"{case['op']} {case['name']}")
def test_one_wrong_element_fails_the_run(bench, monkeypatch, case):
    download = gcb.Tensor.numpy

    def spoiled(tensor, out=None):
        values = download(tensor, out)
        if 0 < values.nbytes < session._COPY_SIZES[0]:
            values.reshape(-1).view(np.uint8)[-1] ^= 0x40
        return values

    monkeypatch.setattr(gcb.Tensor, "numpy", spoiled)
    status, out, err = bench([case], "--device", "reference")
    assert status == 1
    assert "checked elements are wrong" in out
    assert "1 of 1 cases failed" in err
    assert saved() == []


@pytest.mark.parametrize(
    ("program", "cause"), [("result = x.T + 1", "elements are wrong"), ("1 / 0", "ZeroDivision")]
)
def test_a_new_process_that_is_wrong_or_fails_fails_the_run(bench, monkeypatch, program, cause):
    monkeypatch.setattr(pipelines, "_FIRST_RESULT", program)
    status, out, _ = bench([{"op": "startup", "name": "x", **FLOATS}], "--device", "reference")
    assert status == 1
    assert cause in out


def test_a_case_that_waits_submits_each_call_beside_an_empty_submit(bench, gpu_spec, monkeypatch):
    def submits_per_call(_, function, operands):
        gpu.synchronize()
        before = gpu.stats().submits
        results = [function(*operands) for _ in range(4)]
        return (gpu.stats().submits - before) / len(results) or 1e-9

    monkeypatch.setattr(Contender, "seconds_per_call", submits_per_call)
    call = TRANSPOSE | {"op": "call"}
    # With no guards, whose uploads may be submitted on their own.
    with gcb.device(gpu_spec) as gpu:
        assert "an empty submit and wait" in bench([call | {"wait": True}, call]).out
    waiting, free = saved()
    assert waiting["seconds"] == waiting["empty_submit_seconds"] == waiting["dispatches"] == 1
    assert free["empty_submit_seconds"] is None


def test_opencv_runs_the_same_round_trip_and_its_time_is_shown(bench):
    trip = {"op": "round_trip", "name": "grey", **GREY, "count": 6}
    case = parse_case(trip, "mine")
    inputs = OPERATIONS[case.op].inputs(case, Host())
    check(command.load_peer("opencv").function(case)(*inputs), *expect(case, inputs))
    out = bench([trip, TRANSPOSE], "--peers", "opencv", "--device", "reference").out
    assert [list(r["peers"]) for r in saved()] == [["opencv"], []]
    assert " ms\npermute" in out
    assert "mine: round_trip" not in out


@pytest.mark.parametrize("entry", CHANGING, ids=lambda case: f"{case['op']} {case['name']}")
def test_opencv_gives_the_oracles_values_and_every_call_has_new_arguments(entry):
    case = parse_case(entry, "mine")
    inputs = OPERATIONS[case.op].inputs(case, Host())
    for library in command.load_peer("opencv"), ours.Ours(gcb.device("reference")):
        function, operands = library.function(case), session._operands(library, case, inputs)
        first, second = (np.asarray(function(*operands)) for _ in range(2))
        check(first, *expect(case, inputs))
        assert np.array_equal(first, second) == bool(case.margins)


@pytest.mark.parametrize("entry", LETTERBOXES, ids=lambda case: case["name"])
def test_opencv_gives_the_oracles_letterbox(entry):
    case = parse_case(entry, "mine")
    inputs = OPERATIONS[case.op].inputs(case, Host())
    check(command.load_peer("opencv").function(case)(*inputs), *expect(case, inputs))


@pytest.mark.parametrize("entry", VISION, ids=lambda case: case["op"])
def test_opencv_gives_the_oracles_vision_steps(entry):
    for shape in [45, 67], [200, 320], [1, 1]:
        case = parse_case(entry | {"shape": shape}, "mine")
        (x,) = OPERATIONS[case.op].inputs(case, host := Host())
        for picture in x, host.bits(case.shape, "uint8") * (host.bits(case.shape, "uint8") > 110):
            results = command.load_peer("opencv").function(case)(picture)
            results = results if case.op == "label" else [results]
            for result, expected in zip(results, expect(case, [picture]), strict=True):
                check(result, expected)


@pytest.mark.parametrize("entry", WINDOWS, ids=lambda case: f"{case['op']} {case['name']}")
def test_scipy_gives_the_oracles_windows(entry):
    case = parse_case(entry, "mine")
    (x,) = OPERATIONS[case.op].inputs(case, Host())
    if case.sigma:
        result = ndimage.gaussian_filter(x * 1.0, case.sigma, mode="nearest", truncate=3)
    else:
        result = ndimage.median_filter(x, case.size, mode="nearest")
    check(np.rint(result).astype(x.dtype), *expect(case, [x]))
    assert parse_case(entry_of(case), "mine") == case


def test_a_pinned_case_starts_and_ends_in_host_arrays(bench, monkeypatch):
    made, host_array = [], gcb.host_array
    monkeypatch.setattr(gcb, "host_array", lambda *a, **k: made.append(a[0]) or host_array(*a, **k))
    assert bench(LETTERBOXES, "--device", "reference").status == 0
    assert made == [(36, 64), (1, 3, 16, 16)]


@pytest.mark.parametrize(("seconds", "calls"), [(1 / 128, 64), (0.25, 8), (2, 6)])
def test_paced_calls_sleep_between_frames_and_the_sleep_is_not_timed(monkeypatch, seconds, calls):
    busy, asleep = [], []
    clock = SimpleNamespace(
        perf_counter=lambda: sum(busy + asleep),
        process_time=lambda: sum(busy) / 2,
        sleep=asleep.append,
    )
    monkeypatch.setattr(pacing, "time", clock)
    assert pacing.paced(lambda: busy.append(seconds), 32) == (seconds, seconds / 2)
    assert asleep == [max(0, 1 / 32 - seconds)] * calls


def test_we_and_opencv_are_paced_on_one_thread_and_on_all(bench, monkeypatch):
    threads, resize = [], cv2.resize
    monkeypatch.setattr(pacing, "_SECONDS", 0)
    monkeypatch.setattr(cv2, "resize", lambda *a: threads.append(cv2.getNumThreads()) or resize(*a))
    options = "--fps", 1000, "--peers", "opencv.1,opencv", "--device", "reference"
    assert "opencv.1, paced: " in bench(LETTERBOXES[:1], *options).out
    (result,) = saved()
    assert list(result["paced"]) == ["gcbackend", "opencv.1", "opencv"]
    assert all(times["seconds"] > 0 for times in result["paced"].values())
    assert threads == [1] * 8 + [command.load_peer("opencv").threads] * 8


def test_crops_report_their_dispatches_and_frames_their_compiles(bench, gpu_spec):
    for _ in "with cold caches", "with warm ones":
        status, out, _ = bench(CHANGING[2:], "--device", gpu_spec)
        assert status == 0, out
        assert out.count("of a dense tensor's speed") == 2
        assert out.count("ms a frame") == 4
        assert all(r["dispatches"] == 1 and r["share_of_dense"] > 0 for r in saved()[:2])
        assert all(1 <= r["compiles"] <= 2 for r in saved()[2:])
        assert all(r["seconds_per_frame"] == r["seconds"] / 12 for r in saved()[2:])


@pytest.mark.parametrize(
    "place",
    [(0, 0, 0), (0, -1, 0), (-1, -1, -1), np.s_[100:200, 0, -1], np.s_[70:78, 90:98, 40:48]],
)
def test_a_sampled_check_finds_corners_edges_and_small_tiles(place):
    right = np.zeros((300, 200, 100), np.uint8)
    wrong = right.copy()
    wrong[place] = 1
    check(right, Expected.of(right))
    with pytest.raises(WrongResultError, match="got 1, expected 0"):
        check(wrong, Expected.of(right))


def test_a_check_compares_shape_dtype_and_nan():
    right = np.ones((2, 3), np.float32)
    expected = Expected(right.shape, right.dtype, right.__getitem__, tolerance=(1e-4, 1e-5))
    for wrong in (right.T, right.astype(np.float16), right * np.nan):
        with pytest.raises(WrongResultError):
            check(wrong, expected)


def test_reductions_and_kernels_count_each_input_and_result_once(bench):
    floats, frames, pixels = 45 * 67 * 4, 2 * 24 * 36 * 3, 2 * 24 * 36
    moved = {
        "sum all": floats + 4,
        "sum channels": frames + 3 * 8,
        "max pixels": frames + pixels,
        "argmax features": 2 * 15 * 8 * (14 * 2 + 4),
        "cumulative_sum floats": 2 * floats,
        "histogram flat": 45 * 67 + 256 * 8,
        "top_k floats": floats + 45 * 5 * (4 + 4),
        "blend frames": 3 * frames + pixels,
        "grey frames": frames + pixels,
    }
    bench(ARRAYS, "--device", "reference", *(f"--only={title}" for title in moved))
    assert {f"{r['op']} {r['name']}": r["bytes"] for r in saved()} == moved


@pytest.mark.parametrize(
    ("op", "dtype"), [("max", "uint8"), ("sum", "float32"), ("mean", "float32")]
)
def test_a_reduction_that_loses_its_tail_fails_its_check(op, dtype):
    case = parse_case({"op": op, "name": "x", "shape": [99_000], "dtype": dtype, "axes": [0]}, "")
    (x,) = OPERATIONS[op].inputs(case, Host())
    check(getattr(x, op)(), *expect(case, [x]))
    with pytest.raises(WrongResultError):
        check(getattr(x[:-64], op)(), *expect(case, [x]))


def test_a_sum_may_overflow_float16():
    case = parse_case(ARRAYS[0] | {"dtype": "float16"}, "mine")
    check(np.float16("inf"), *expect(case, [np.full(case.shape, 100, case.dtype)]))


def test_a_flat_histogram_has_one_value():
    case = parse_case({"op": "histogram", "name": "x", **GREY, "flat": True}, "mine")
    assert np.ptp(OPERATIONS[case.op].inputs(case, Host())) == 0


def test_shares_are_bytes_over_time_against_the_copy(bench, gpu, monkeypatch):
    monkeypatch.setattr(Contender, "seconds_per_call", lambda *_: 0.5)
    assert bench([TRANSPOSE, GATHER, SPLIT]).status == 0
    moved = [2 * 45 * 67 * 4, 2 * 20 * 67 * 4 + 20 * 4, 2 * 45 * 67]
    assert [r["share_of_copy"] for r in saved()] == [nbytes / (2 << 20) for nbytes in moved]


@pytest.mark.parametrize(("seconds", "most_calls"), [(1e-5, 10_000), (0.01, 12), (0.5, 1)])
def test_time_is_per_call_and_slow_calls_are_not_repeated(monkeypatch, seconds, most_calls):
    calls = []
    clock = SimpleNamespace(perf_counter=lambda: len(calls) * seconds)
    monkeypatch.setattr(contender, "time", clock)
    assert NumPy().seconds_per_call(calls.append, [None]) == pytest.approx(seconds)
    assert len(calls) <= most_calls


def test_a_warm_up_comes_first_and_is_not_timed(monkeypatch):
    durations = []

    def quickening(_):
        durations.append(0.002 if sum(durations) < 0.4 else 0.001)

    monkeypatch.setattr(contender, "time", SimpleNamespace(perf_counter=lambda: sum(durations)))
    monkeypatch.setattr(NumPy, "warm_up", lambda _: durations.append(0.5))
    assert NumPy().seconds_per_call(quickening, [None]) == pytest.approx(0.001)


def test_a_warm_up_ends_when_the_speed_is_back_or_time_is_up(monkeypatch):
    durations, coming = [], []
    monkeypatch.setattr(clocks, "time", SimpleNamespace(perf_counter=lambda: sum(durations)))
    gpu = clocks.Clocks(lambda: durations.append(coming.pop(0) if coming else 0.01))
    for slow_probes, seconds in (3, 0.5), (0, 0.01), (4, 0.21), (99, 0.5):
        start, coming[:] = sum(durations), [0.05] * slow_probes
        gpu.raise_to_full()
        assert (
            seconds - 1e-9 <= sum(durations) - start <= seconds + max(coming, default=0.01) + 1e-9
        )


def test_peers_that_are_missing_lack_a_case_or_fail_are_left_out(bench, gpu, monkeypatch):
    load_peer = command.load_peer
    monkeypatch.setitem(sys.modules, "jax", None)
    monkeypatch.setattr(command, "load_peer", lambda n: NumPy() if n == "torch" else load_peer(n))
    status, out, _ = bench([TRANSPOSE, GATHER, SPLIT], "--peers", "torch,jax")
    assert status == 0
    assert [list(r["peers"]) for r in saved()] == [["torch"], [], []]
    assert "copy by torch" in out
    assert "jax left out: ModuleNotFoundError" in out
    assert "torch left out: RuntimeError: out of order\n" in out


def test_only_may_be_repeated(bench, gpu):
    assert bench([TRANSPOSE, GATHER, SPLIT], "--only", "Permute sm", "--only", "third").status == 0
    assert [r["op"] for r in saved()] == ["permute", "split"]


def test_only_with_no_match_lists_the_ops(cli):
    status, _, err = cli("bench", "--only", "teleport")
    assert status == 1
    assert "permute, gather" in err


def test_a_case_too_large_is_skipped(bench, gpu):
    status, out, _ = bench([TRANSPOSE | {"name": "vast", "shape": [1 << 30, 1 << 30]}, GATHER])
    assert status == 0
    assert "skipped, too large" in out
    assert [r["name"] for r in saved()] == ["rows"]


def test_a_case_that_the_library_refuses_fails_and_the_rest_run(bench, gpu):
    status, out, _ = bench([{"op": "box", "name": "wide", **GREY, "size": 9999}, GATHER])
    assert status == 1
    assert "FAILED: ValueError" in out
    assert [r["name"] for r in saved()] == ["rows"]


def test_an_interrupted_run_leaves_its_results(bench, gpu, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(gcb, "split", interrupt)
    assert bench([GATHER, SPLIT]).status == 130
    assert [r["name"] for r in saved()] == ["rows"]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (3, "must be an object"),
        (TRANSPOSE | {"op": "fft"}, "op must be one of 'permute'"),
        ({"op": "box", "name": "x", **GREY}, "needs 'size'"),
        (TRANSPOSE | {"axis": 0}, "got 'axis'"),
        (TRANSPOSE | {"shape": [4, 0]}, "shape must be 1 or more"),
        (TRANSPOSE | {"shape": "4x4"}, "shape must be integers"),
        (TRANSPOSE | {"dtype": "float33"}, "float33"),
        (TRANSPOSE | {"axes": [1, 1]}, "each of the 2 axes once"),
        (GATHER | {"axis": 2}, "use -2 to 1"),
        (GATHER | {"count": 1.5}, "count must be an integer"),
        (SPLIT | {"sizes": [1, 2]}, "add up to 45"),
        (TRANSPOSE | {"op": "call", "wait": "no"}, "true or false"),
        ({"op": "frame", "name": "x", **GREY, "output": [4, 4]}, "(N, H, W, 3)"),
        (ARRAYS[0] | {"axes": []}, "one or more axes"),
        (ARRAYS[0] | {"axes": [1, -1]}, "each once"),
        ({"op": "histogram", "name": "x", **FLOATS}, "uint8"),
        ({"op": "histogram", "name": "x", **GREY, "flat": 1}, "flat must be true or false"),
        ({"op": "grey", "name": "x", **GREY}, "(H, W, 3)"),
        (CHANGING[3] | {"interpolation": "cubic"}, "'area'"),
        (CAMERA[0] | {"shape": [35, 40]}, "(3H/2, W)"),
        (CAMERA[0] | {"shape": [36]}, "(3H/2, W)"),
        (CAMERA[2] | {"dtype": "float32"}, "uint8 RGB"),
        (CAMERA[5] | {"shape": [9, 5]}, "(N, 4)"),
        (LETTERBOXES[1] | {"pitch": 47}, "a row's bytes"),
        (CHANGING[0] | {"shape": [9]}, "(H, W, C)"),
        (CHANGING[2] | {"margins": [1, 2]}, "[[top, bottom], [left, right]]"),
        (CHANGING[4] | {"given_as": "text"}, "'number'"),
    ],
)
def test_a_malformed_case_is_named(bench, case, cause):
    status, _, err = bench([GATHER, case])
    assert status == 1
    assert "mine.json: case 2: " in err
    assert cause in err
    assert not Path("out.json").exists()


@pytest.mark.parametrize("content", [b"", b"[{", b"\xff\x00\x01", b"{}", b"[]"])
def test_a_malformed_file_is_named(cli, content):
    Path("mine.json").write_bytes(content)
    status, _, err = cli("bench", "--cases", "mine.json")
    assert status == 1
    assert err.startswith("gcbackend: mine.json ")


def test_a_bom_and_crlf_make_no_difference(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps([GATHER], indent=1), "utf-8-sig", newline="\r\n")
    assert read_cases(path) == [parse_case(GATHER, "mine")]


def test_the_results_never_overwrite_the_cases(bench):
    assert "would overwrite" in bench([GATHER], "--json", "./mine.json").err
    assert json.loads(Path("mine.json").read_text()) == [GATHER]


def test_random_cases_are_seeded_varied_and_large():
    cases = random_cases(200, seed=1)
    sizes = [math.prod(case.shape) * np.dtype(case.dtype).itemsize >> 20 for case in cases]
    moves, reductions, filters = cases[:200], cases[200:400], cases[400:]
    assert moves[:8] + reductions[:8] + filters[:8] == random_cases(8, seed=1)
    assert random_cases(8, seed=1) != random_cases(8, seed=2)
    assert {case.op for case in moves} == set(MOVES)
    assert {case.op for case in reductions} == set(REDUCTIONS)
    subsets = {case.axes for case in reductions if len(case.shape) == 3 and case.op != "argmax"}
    assert len(subsets) == 7
    assert {len(case.shape) for case in cases} == {2, 3, 4, 5, 6}
    assert {np.dtype(case.dtype).itemsize for case in cases} == {1, 2, 4, 8, 16}
    assert 64 <= min(sizes) <= max(sizes) <= 256


def test_random_filters_vary_and_medians_are_a_suite_of_their_own():
    filters = random_cases(100, seed=1)[200:]
    assert {case.op for case in filters} == set(FILTERS)
    assert {case.size for case in filters} == {3, 5, 7}
    assert {len(case.shape) for case in filters} == {2, 3, 4}
    assert {case.nhwc[3] for case in filters} > {1, 2, 3, 4}
    assert min(min(case.image_size) for case in filters) >= 90
    assert all((case.suite == "random medians") == (case.op == "median") for case in filters)


def test_the_published_seed_keeps_its_moves_and_reductions():
    entries = [entry_of(case) for case in random_cases(100, seed=2026)]
    digests = [hashlib.sha256(repr(entries[n : n + 100]).encode()).hexdigest() for n in (0, 100)]
    assert [digest[:16] for digest in digests] == ["640a052030d65a82", "67d2e339822b7949"]


def test_moves_and_reductions_are_summarised_apart(bench, cli, monkeypatch):
    def seconds(library, case, function, operands):
        nbytes = sum(np.asarray(x).nbytes for x in [*operands, function(*operands)])
        shares = {"permute": 1, "sum": 0.9, "max": 0.2, "mean": 0.6}
        return nbytes / shares.get(case.op, 1)

    monkeypatch.setattr(session, "_seconds", seconds)
    monkeypatch.setattr(command, "random_cases", lambda n, seed: random_cases(n, seed, 2000))
    only = [f"--only={op}" for op in ("permute", "sum", "max", "mean")]
    out = cli("bench", "--random", 3, "--device", "reference", *only).out
    rows = [line.split() for line in out.splitlines() if ": all" in line]
    assert [(row[-4], *row[-2:]) for row in rows] == [
        ("1", "100.0%", "100.0%"),
        ("3", "60.0%", "20.0%"),
    ]


def test_random_cases_run_and_can_be_run_again_from_the_results(bench, cli, gpu, monkeypatch):
    cases = random_cases(4, 3, 20_000)[:8]
    monkeypatch.setattr(command, "random_cases", lambda n, seed: cases)
    status, out, _ = cli("bench", "--random", 4, "--seed", 3, "--json", "out.json")
    assert status == 0, out
    assert "median" in out
    assert "worst" in out
    assert [parse_case(r["case"], r["suite"]) for r in saved()] == cases


def test_random_filters_pass_their_checks(bench, cli, monkeypatch):
    monkeypatch.setattr(command, "random_cases", lambda n, seed: random_cases(n, seed, 2000))
    status, out, _ = cli("bench", "--random", 40, "--only", "size", "--device", "reference")
    assert status == 0, out
    assert out.count(" of size ") == 40
    assert "random filters: all" in out
    assert "random medians: all" in out


@pytest.mark.parametrize(
    ("options", "label"), [([], "permute small"), (["--means"], "permute (1)")]
)
def test_the_chart_shows_ours_beside_the_peers(bench, monkeypatch, options, label):
    monkeypatch.setattr(Contender, "seconds_per_call", lambda *_: 0.5)
    monkeypatch.setattr(command, "load_peer", lambda name: NumPy())
    bench([TRANSPOSE | {"shape": [512, 256]}, SPLIT], "--peers", "cupy", "--device", "reference")
    arguments = ["out.json", "-o", "chart.svg", "--ops", "permute", *options]
    monkeypatch.setattr(sys, "argv", ["chart.py", *arguments])
    runpy.run_path(CHART, run_name="__main__")
    chart = Path("chart.svg").read_text()
    assert all(f">{text}<" in chart for text in (label, "gcbackend", "cupy"))
    assert chart.count(">50%<") >= 2
    assert "split" not in chart

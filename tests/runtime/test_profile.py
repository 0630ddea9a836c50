import json
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import gcbackend as gcb
from gcbackend.cli.compile.catalogue import examples
from gcbackend.runtime.timing import MOST_TIMERS, HostTimer, Stopwatch, Timekeeper


def names(profile):
    return [event.name for event in profile.events]


def test_events_have_names_bytes_and_times(any_spec):
    values = np.arange(64 * 48, dtype=np.float32).reshape(64, 48)
    x = gcb.asarray(values, device=any_spec)
    gcb.relu(x)
    with gcb.profile() as profile:
        result = gcb.cast(gcb.permute(x), "int16").numpy()
        gcb.split(x, 2)
    gcb.relu(x)
    np.testing.assert_array_equal(result, values.T)
    assert names(profile) == ["permute", "cast", "split"]
    assert [event.bytes / values.size for event in profile.events] == [8, 6, 8]
    for event in profile.events:
        assert event.seconds > 0
        assert event.gb_per_second == pytest.approx(event.bytes / event.seconds / 1e9)
        assert event.device is x.device


def test_every_function_is_one_event_of_its_own_name():
    functions = [each for each in examples() if not isinstance(each.call, gcb.SimpleKernel)]
    first = {example.name.partition("-")[0]: example for example in reversed(functions)}
    del first["jit"]
    with gcb.device("reference"):
        for name, example in first.items():
            dtype = example.dtypes.split()[0]
            if dtype == "quantised":
                options = {"dtype": "int8", "quantization": gcb.Quantization(0.5)}
            else:
                options = {"dtype": dtype}
            inputs = [
                gcb.zeros(given, **options)
                if isinstance(given, tuple)
                else gcb.zeros(given.shape, given.dtype)
                for given in example.inputs
            ]
            with gcb.profile() as profile:
                example.call(*inputs)
            assert names(profile) == [name]


def test_a_selection_counts_only_the_bytes_that_it_touches():
    table = gcb.zeros((1000, 8), "float32", device="reference")
    with gcb.profile() as profile:
        gcb.gather(table, gcb.asarray([3, 1], device="reference"))
        table[:2] = table[2:4]
    assert [event.bytes for event in profile.events] == [2 * 64 + 8, 2 * 64]


def test_overlapping_and_empty_operations_are_one_event_each(any_spec):
    with gcb.device(any_spec), gcb.profile() as profile:
        x = gcb.asarray([[1, 2], [3, 4]])
        gcb.permute(x, out=x)
        gcb.permute(gcb.zeros((0, 3)))
    assert x.numpy().tolist() == [[1, 3], [2, 4]]
    assert [(event.name, event.bytes) for event in profile.events] == [
        ("permute", 32),
        ("permute", 0),
    ]
    assert profile.events[1].gb_per_second == 0


def test_more_events_than_a_timer_holds(any_spec):
    x = gcb.zeros(4, device=any_spec)
    with gcb.profile() as profile:
        for _ in range(2 * MOST_TIMERS + 7):
            x = gcb.add(x, 1)
    assert len(profile.events) == x.numpy()[0] == 2 * MOST_TIMERS + 7
    assert min(event.seconds for event in profile.events) > 0


def test_each_time_goes_to_its_own_run_even_after_a_failure():
    class Echo:
        times = ()

        def run_timed(self, recipe, addresses):
            if recipe is None:
                raise MemoryError
            self.times += (recipe,)

        def read_times(self):
            times, self.times = self.times, ()
            return times

    keeper, watches = Timekeeper(Echo()), [Stopwatch() for _ in range(600)]
    for index, watch in enumerate(watches):
        keeper.run(watch, index, [])
        if index == 300:
            with pytest.raises(MemoryError):
                keeper.run(Stopwatch(), None, [])
    keeper.read()
    assert [watch.seconds for watch in watches] == list(range(600))


def test_the_host_times_a_run_between_two_waits():
    log = []
    timer = HostTimer(lambda recipe, *_: log.append(recipe), lambda: log.append("wait"))
    timer.run_timed("run", [])
    assert log == ["wait", "run", "wait"]
    assert (len(timer.read_times()), timer.read_times()) == (1, [])


@pytest.mark.parametrize(("spec", "clock"), [("vulkan", "device"), ("reference", "host")])
def test_the_clock_is_named(spec, clock):
    with gcb.profile() as profile:
        gcb.relu(gcb.zeros(4, device=spec))
    assert profile.clock == clock
    assert f"{clock} us" in profile.table()


def test_the_table_adds_up_each_name():
    x = gcb.zeros(1000, device="reference")
    with gcb.profile() as profile:
        assert profile.table().splitlines()[1].split()[:2] == ["total", "0"]
        gcb.relu(gcb.relu(gcb.sigmoid(x)))
    rows = {name: cells for name, *cells in map(str.split, profile.table().splitlines()[1:])}
    assert {name: (cells[0], cells[3]) for name, cells in rows.items()} == {
        "relu": ("2", "16,000"),
        "sigmoid": ("1", "8,000"),
        "total": ("3", "24,000"),
    }


def test_a_kernel_object_names_its_event(gpu):
    x, out = gcb.zeros((4, 4)), gcb.empty((4, 4))
    box, permute, batch = gcb.kernels.Box(3), gcb.kernels.Permute(), gcb.kernels.ConcatenateBatch()
    box.configure(x, out)
    permute.configure(x, out, (1, 0))
    batch.configure(x.info, 0, out.info)
    with gcb.profile() as profile:
        box.run(), box(x), permute.run(), batch.run_op(x, out)
    assert [event.name for event in profile.events] == ["Box", "Box", "Permute", "ConcatenateBatch"]
    assert {event.bytes for event in profile.events} == {2 * x.nbytes}


def test_a_trace_has_a_track_for_each_device_and_keeps_names_as_text(gpu_spec, tmp_path):
    name = 'a"}],\n\\ <é>'
    members = {"body": "return at(0,0);", "reference": lambda self, at: at(0, 0)}
    kernel = type(name, (gcb.SimpleKernel,), members)()
    with gcb.profile() as profile:
        for spec in (gpu_spec, "reference") * 3:
            kernel(gcb.zeros((4, 4), device=spec))
    profile.save(tmp_path / "trace.json")
    entries = json.loads((tmp_path / "trace.json").read_bytes())["traceEvents"]
    slices = [entry for entry in entries if entry["ph"] == "X"]
    assert [entry["name"] for entry in slices] == [name] * 6
    durations = [event.seconds * 1e6 for event in profile.events]
    assert [entry["dur"] for entry in slices] == pytest.approx(durations, abs=1e-3)
    assert [entry["tid"] for entry in slices] == [1, 2] * 3
    for track in (slices[::2], slices[1::2]):
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(track))
    assert len(profile.table().splitlines()) == 3


def test_profiles_nest_and_close_on_an_exception(any_spec):
    x = gcb.zeros(4, device=any_spec)
    with gcb.profile() as outer:
        gcb.relu(x)
        assert names(outer) == ["relu"]
        with pytest.raises(ValueError, match="axes"), gcb.profile() as inner:
            gcb.permute(gcb.tanh(x), (1, 0))
        gcb.relu(x)
        with pytest.raises(RuntimeError, match="already open"), outer:
            pass
    assert (names(outer), names(inner)) == (["relu", "tanh", "relu"], ["tanh"])


def test_a_profile_sees_threads_that_have_none_of_their_own(any_spec):
    x, together = gcb.zeros(4, device=any_spec), threading.Barrier(2, timeout=60)

    def own(function):
        with gcb.profile() as profile:
            together.wait()
            for _ in range(50):
                function(x)
            together.wait()
        return names(profile)

    with gcb.profile() as profile, ThreadPoolExecutor(2) as pool:
        list(pool.map(gcb.relu, [x] * 100))
        assert list(pool.map(own, [gcb.relu, gcb.tanh])) == [["relu"] * 50, ["tanh"] * 50]
    assert names(profile) == ["relu"] * 100


def test_a_profile_keeps_no_tensor_alive(any_spec):
    device = gcb.device(any_spec, limits={"max_group_count": 1011})
    with gcb.profile() as profile:
        gcb.relu(gcb.zeros(100, device=device))
    assert (names(profile), device.stats().live_bytes) == (["relu"], 0)

"""Signatures, arguments, results and errors."""

import collections
import functools
import gc
import pickle
import subprocess
import sys
import threading

import cloudpickle
import numpy as np
import pytest

import gcbackend as gcb

X = np.arange(-6, 6, dtype=np.float32).reshape(3, 4)
Pair = collections.namedtuple("Pair", "first second")


@pytest.fixture
def host():
    """What happens in Python is the same on every device."""
    with gcb.device("reference") as device:
        yield device


def counted(fn):
    def traced(*args, **kwargs):
        jitted.traces += 1
        return fn(*args, **kwargs)

    jitted = gcb.jit(traced)
    jitted.traces = 0
    return jitted


@gcb.jit
def doubled(x):
    """Twice x."""
    return gcb.multiply(x, 2)


def test_a_replay_is_one_submit_with_no_trace_and_no_compile(gpu):
    f, x = counted(lambda x: gcb.softmax(gcb.box(gcb.permute(gcb.box(x))))), gcb.asarray(X)
    expected = f.__wrapped__(x).numpy()
    f(x).numpy()
    # The guards around a test's allocations would submit too.
    gpu._backend.allocate, before = gpu._backend.pool.allocate, gpu.stats()
    result = f(x)
    gpu.synchronize()
    after = gpu.stats()
    assert (f.traces, after.submits - before.submits, after.compiles) == (2, 1, before.compiles)
    np.testing.assert_array_equal(result, expected)


def test_each_description_of_a_tensor_is_a_signature(host):
    f = counted(lambda x: x[::-1])
    shrunk = gcb.asarray(X)
    shrunk.valid_region = gcb.ValidRegion((1, 1), (1, 1))
    tensors = [
        gcb.asarray(X),
        gcb.asarray(X[:2]),
        gcb.asarray(X, "int8"),
        gcb.asarray(X, "int8", quantization=gcb.Quantization(2)),
        gcb.asarray(X, layout="HW"),
        gcb.asarray(X, device=gcb.device("reference", limits="minimum")),
        shrunk,
    ]
    for x in tensors * 2:
        assert (f(x).info, f(x).device) == (x.info, x.device)
    assert f.traces == len(tensors)


@pytest.mark.filterwarnings("ignore:jit has traced")
def test_numbers_that_only_compare_equal_are_other_signatures(host):
    f = counted(lambda x, value: repr(value))
    values = [1, 1.0, True, np.float32(1), 0.0, -0.0, (1,), (1.0,), "1", None]
    for value in values * 2:
        assert f(X, value) == repr(value)
    f(X, float("nan")), f(X, float("nan"))
    assert f.traces == len(values) + 1


def test_arrays_are_uploaded_at_each_call_to_the_tensors_device(gpu):
    f = counted(gcb.subtract)
    with gcb.device("reference"):
        for array in X, X[::-1], X.astype(">f4"):
            result = f(array, gcb.zeros(4, device=gpu))
            assert result.device is gpu
            np.testing.assert_array_equal(result, array)
    assert f.traces == 1


def test_arrays_follow_captured_tensors_too(gpu):
    bias = gcb.asarray(X)
    f = gcb.jit(lambda x: gcb.add(gcb.relu(x), bias))
    with gcb.device("reference"):
        np.testing.assert_array_equal([f(X), f(X)], [X.clip(0) + X] * 2)


def test_an_array_that_can_be_hashed_is_still_read_at_each_call(host):
    class Foreign:
        values = X

        def __array__(self, dtype=None, copy=None):
            return self.values

    foreign = Foreign()
    doubled(foreign)
    foreign.values = X + 1
    np.testing.assert_array_equal(doubled(foreign), 2 * X + 2)


def test_tensors_may_be_inside_containers_both_ways(host):
    @counted
    def f(parts, *, named):
        total = gcb.add(gcb.concat(parts), named["pair"].first)
        return {"total": total, "rest": [Pair(named["pair"].second, None), (gcb.relu(total),)]}

    for shift in 1, 2:
        result = f([X[:1], gcb.asarray(X[1:])], named={"pair": Pair(X * shift, "label")})
        np.testing.assert_array_equal(result["total"], X + X * shift)
        assert result["rest"][0] == Pair("label", None)
        np.testing.assert_array_equal(result["rest"][1][0], np.maximum(X + X * shift, 0))
    assert f.traces == 1


def test_results_of_earlier_calls_stay_intact(device):
    f = gcb.jit(lambda x: [gcb.box(gcb.box(x), 1), gcb.asarray(X)])
    results = [f(np.full((3, 4), n, np.float32)) for n in range(3)]
    results[0][1][...] = 0
    np.testing.assert_allclose([mean.numpy()[0, 0] for mean, _ in results], range(3), atol=1e-5)
    np.testing.assert_array_equal([results[1][1], f(X)[1]], [X, X])


def test_results_are_the_objects_and_share_the_memory_that_they_would_without_jit(device):
    x, captured = gcb.asarray(X), gcb.asarray(X)

    def f(x):
        y = gcb.relu(x)
        return x, captured, y, y, x.reshape(-1), y.reshape(-1), gcb.asarray(y), gcb.asarray(x), x[:]

    same, held, y, again, flat_x, flat_y, *copies = gcb.jit(f)(x)
    assert same is x and held is captured and y is again
    flat_x[0] = flat_y[0] = 9
    assert [each.numpy()[0, 0] for each in (x, y, *copies)] == [9, 9, 0, -6, 9]


def test_captured_tensors_and_arrays_are_read_at_each_call(device):
    tensor, small, large = gcb.asarray(X), X[0].copy(), X.copy()
    f = gcb.jit(lambda: gcb.add(gcb.add(tensor, small), large))
    f()
    tensor.copy_from(X * 5)
    small[:], large[:] = 1, 2
    np.testing.assert_array_equal(f(), X * 5 + 3)


def test_empty_tensors_and_functions_that_do_nothing(device):
    f = gcb.jit(lambda x: (gcb.relu(x), gcb.concat([x, X]), gcb.zeros(0), gcb.empty(3)))
    results = f(X[:0])
    assert [each.shape for each in results] == [(0, 4), (3, 4), (0,), (3,)]
    np.testing.assert_array_equal(results[1], X)
    assert gcb.jit(lambda: None)() is None


def test_a_function_without_tensors_follows_the_default_device(gpu):
    f = gcb.jit(lambda: gcb.zeros(3))
    with gcb.device("reference") as host:
        assert f().device is host
    assert f().device is gpu


def test_nested_functions_methods_and_partials(gpu):
    class Model:
        def __init__(self, bias):
            self.bias = gcb.asarray(np.float32(bias))

        @gcb.jit
        def __call__(self, x):
            return gcb.add(doubled(x), self.bias)

    first, second = Model(1), Model(2)
    np.testing.assert_array_equal([first(X), second(X)], [2 * X + 1, 2 * X + 2])
    assert first.__call__.explain(X).splitlines()[1].startswith("multiply+add ")
    np.testing.assert_array_equal(gcb.jit(functools.partial(gcb.add, y=1))(X), X + 1)
    np.testing.assert_array_equal(gcb.jit(doubled)(X), 2 * X)
    assert (doubled.__name__, doubled.__doc__) == ("doubled", "Twice x.")


def test_a_methods_traces_go_with_its_instance(host):
    class Model:
        @gcb.jit
        def shift(self, x):
            return gcb.add(x, self.bias)

    before, model = host.stats().live_bytes, Model()
    model.bias = gcb.asarray(X)
    np.testing.assert_array_equal(model.shift(X), 2 * X)
    del model
    gc.collect()
    assert host.stats().live_bytes <= before


def test_pickling_carries_the_function_and_no_trace(host):
    local = gcb.jit(lambda x: gcb.add(doubled(x), 1))
    local(X)
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    np.testing.assert_array_equal(pickle.loads(cloudpickle.dumps(local))(X), 2 * X + 1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(gcb.jit(gcb.relu)))(X), X.clip(0))


def test_a_scripts_function_is_pickled_by_name_or_whole():
    script = """if True:
        import pickle, cloudpickle, gcbackend as gcb
        @gcb.jit
        def shifted(x):
            return gcb.add(x, 1)
        by_name, whole = pickle.loads(pickle.dumps(shifted)), cloudpickle.dumps(shifted)
        del shifted
        x = gcb.asarray(1, device="reference")
        print(int(by_name(x)), int(pickle.loads(whole)(x)))
    """
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "2 2\n", run.stderr


def test_a_trace_takes_no_other_threads_work_and_happens_once(gpu):
    x, seen = gcb.asarray(X), []

    @counted
    def f(y):
        other = threading.Thread(target=lambda: seen.append(gcb.multiply(x, 2).numpy()))
        other.start(), other.join()
        return gcb.multiply(y, 2)

    threads = [threading.Thread(target=lambda: seen.append(f(x).numpy())) for _ in range(4)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert f.traces == 1
    np.testing.assert_array_equal(seen, [2 * X] * 5)


@pytest.mark.parametrize("read", [gcb.Tensor.numpy, np.asarray, bool, float, np.from_dlpack])
def test_reading_a_tensor_in_a_trace_is_refused(host, read):
    captured = gcb.asarray(1.0)
    for fn in read, lambda x: read(gcb.relu(x)), lambda x: read(captured):
        with pytest.raises(TypeError, match="cannot be read while jit traces"):
            gcb.jit(fn)(captured)
    assert float(doubled(captured)) == 2


def test_a_tensor_that_escapes_its_trace_is_refused(device):
    escaped = []
    gcb.jit(lambda x: escaped.extend([x, gcb.relu(x)]))(X)
    uses = [np.asarray, gcb.relu, doubled, lambda x: x.copy_from(X), lambda x: gcb.relu(X, out=x)]
    for tensor in escaped:
        for use in *uses, lambda x: gcb.jit(lambda: x)(), lambda x: gcb.jit(lambda: x[0])():
            with pytest.raises(TypeError, match="made while jit traced"):
                use(tensor)
    np.testing.assert_array_equal(doubled(X), 2 * X)


@pytest.mark.parametrize("value", [[1, 2], {"a": 1}, {1}, (1, [2]), bytearray(1), [X, {3}]])
def test_an_unhashable_argument_is_named(host, value):
    f = gcb.jit(lambda x, option: x)
    with pytest.raises(TypeError, match="argument 1 has an unhashable"):
        f(X, value)
    with pytest.raises(TypeError, match="argument 'option' has an unhashable"):
        f(gcb.asarray(X), option=value)


def test_an_exception_in_the_function_changes_nothing(device):
    x, captured, failures = gcb.asarray(X), gcb.asarray(X), [KeyError("once")]

    @gcb.jit
    def f(x):
        gcb.dilate(x, border="undefined", out=captured)
        gcb.relu(x, out=x)
        if failures:
            raise failures.pop()

    with pytest.raises(KeyError, match="once"):
        f(x)
    np.testing.assert_array_equal([x, captured], [X, X])
    assert captured.valid_region.shape == X.shape
    f(x)
    np.testing.assert_array_equal(x, X.clip(0))


def test_other_mistakes(gpu):
    with pytest.raises(TypeError, match="takes a function, got int"):
        gcb.jit(3)
    with pytest.raises(TypeError, match="writes to an argument that is an array"):
        gcb.jit(lambda x, out: gcb.relu(x, out=out))(gcb.asarray(X), X.copy())
    with pytest.raises(MemoryError, match="max_tensor_bytes"):
        gcb.jit(lambda x: gcb.pad(x, 10**6)[:2, :2])(X)
    with pytest.raises(ValueError, match="two devices"):
        gcb.jit(gcb.add)(gcb.asarray(X), gcb.asarray(X, device="reference"))
    with pytest.raises(ValueError, match="two devices"):
        gcb.jit(lambda x: x.to_device("reference"))(X)


@pytest.mark.filterwarnings("ignore:jit has traced")
def test_many_shapes_leave_memory_flat(host):
    table, held, before = np.arange(100_000, dtype=np.int32), [], host.stats().live_bytes
    f = gcb.jit(lambda indices: gcb.gather(table, indices, mode="clip"))
    for first in 1, 301, 601:
        for count in range(first, first + 300):
            f(gcb.zeros(count, "int32"))
        gc.collect()
        held.append(len(gc.get_objects()))
    # A trace is hundreds of objects. The pool keeps one for each size until it runs short of room.
    assert held[2] - held[1] < 5 * 300
    assert host.stats().live_bytes - before < 2 * table.nbytes

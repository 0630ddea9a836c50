"""Functions that change tensors, and what else a call leaves behind: regions and error flags."""

import numpy as np
import pytest

import gcbackend as gcb

X = np.arange(30, dtype=np.int32).reshape(5, 6)


def into_out(a, b):
    return gcb.add(a, 1, out=b)


def in_place(a, b):
    gcb.dilate(a, out=a)
    return gcb.add(a, b)


def read_before_write(a, b):
    before = a[::-1]
    gcb.multiply(b, 3, out=a)
    return gcb.subtract(before, b)


def swap(a, b):
    kept = gcb.asarray(a)
    a.copy_from(b)
    b.copy_from(kept)


def assign_parts(a, b):
    a[1:3] = gcb.add(b[2:4], 100)
    between = gcb.add(a, 0)
    a[:, 0] = -1
    b[::-1, 1] = a[:, 2]
    return between


def write_through_reshape(a, b):
    gcb.add(b.reshape(-1), 7, out=a.reshape(-1))
    return gcb.multiply(a, b)


def write_to_copies(a, b):
    copy, constant, zeros = gcb.asarray(a), gcb.asarray(X), gcb.zeros(X.shape, X.dtype)
    copy[0], constant[1], zeros[2] = b[4], constant[0], a[3]
    return gcb.concat([copy, gcb.add(constant, 1, out=constant), zeros])


def from_the_host(a, b):
    before = gcb.add(a, b)
    a.copy_from(X * 2)
    return gcb.add(before, b)


def undefined_borders(a, b):
    gcb.erode(a, border="undefined", out=b)
    return gcb.add(gcb.dilate(b, border="undefined"), 1)


def kernel_objects(a, b):
    between, dilate, batch = (
        gcb.empty(X.shape, X.dtype),
        gcb.kernels.Dilate(3),
        gcb.kernels.ConcatenateBatch(),
    )
    dilate.configure(a, between)
    for part in 1, 0:
        dilate.run(dilate.window.split(0, part, 2))
    batch.configure(between[:2].info, 3, b.info)
    batch.run_op(between[:2], b)


WRITERS = [
    into_out,
    in_place,
    read_before_write,
    swap,
    assign_parts,
    write_through_reshape,
    write_to_copies,
    from_the_host,
    undefined_borders,
    kernel_objects,
]


def history(fn, wrap):
    """Each tensor after each call, as `fn` meets them apart, as one, and captured."""
    a, b, seen = gcb.asarray(X), gcb.asarray(X[::-1] * 3), []
    both, with_b = wrap(fn), wrap(lambda x: fn(x, b))
    calls = [(both, a, b), (both, a, a), (both, b.reshape(X.shape), b), (with_b, a), (with_b, b)]
    for function, *arguments in calls * 2:
        result = function(*arguments)
        seen.append((result is a, result is b))
        seen += [(x.numpy().tolist(), x.valid_region) for x in (a, b, result) if x is not None]
    return seen


@pytest.mark.parametrize("fn", WRITERS)
def test_tensors_end_as_they_do_without_jit(gpu, fn):
    with gcb.device("reference"):
        expected = history(fn, lambda plain: plain)
        assert history(fn, gcb.jit) == expected
    assert history(fn, gcb.jit) == expected


def test_a_kernel_that_was_configured_outside(device):
    x, y, kernel = gcb.asarray(X), gcb.zeros((6, 5), X.dtype), gcb.kernels.Permute()
    kernel.configure(x, y, (1, 0))
    f = gcb.jit(lambda: kernel.run() or gcb.add(y, 1))
    for values in X, X * 2:
        x.copy_from(values)
        np.testing.assert_array_equal([f(), y], [values.T + 1, values.T])


def test_a_captured_tensors_region_is_read_at_each_call(device):
    x = gcb.asarray(X)
    f = gcb.jit(lambda: gcb.add(x, 1))
    assert f().valid_region.shape == X.shape
    x.valid_region = gcb.ValidRegion((1, 2), (3, 3))
    assert f().valid_region == x.valid_region


def test_a_bad_index_marks_the_results_that_come_from_it(device):
    out = gcb.zeros((2, 6), X.dtype)

    @gcb.jit
    def f(x, indices):
        rows = gcb.add(gcb.gather(x, indices), 1)
        return gcb.permute(rows), gcb.add(rows, 1, out=out), gcb.add(x, 1)

    bad, _, unrelated = f(X, np.int32([0, 5]))
    for marked in bad, out, gcb.jit(lambda x: x[1:])(bad), gcb.jit(lambda: gcb.add(bad, 1))():
        with pytest.raises(IndexError, match="out of range"):
            marked.numpy()
    np.testing.assert_array_equal(unrelated, X + 1)
    np.testing.assert_array_equal(f(X, np.int32([4, 0]))[0], X[[4, 0]].T + 1)
    np.testing.assert_array_equal(out, X[[4, 0]] + 2)
    with pytest.raises(IndexError, match="out of range"):
        bad.numpy()
    with pytest.raises(IndexError, match="index 9"):
        gcb.jit(lambda x: gcb.gather(x, [9]))(X)


def test_a_loop_that_is_never_read_gathers_few_flags():
    with gcb.device("reference"):
        x, indices, f = gcb.asarray(X), gcb.asarray([1, 2, 3, 4, 0]), gcb.jit(gcb.gather)
        for _ in range(200):
            x = f(x, indices)
    assert len(x._memory.error_flags) < 100
    np.testing.assert_array_equal(x, X)

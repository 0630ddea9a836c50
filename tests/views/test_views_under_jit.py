"""Views as the arguments and results of jitted functions, and the warning about many traces."""

import warnings

import numpy as np
import pytest
from scipy import ndimage

import gcbackend as gcb

FRAME = np.random.default_rng(14).integers(0, 100, (21, 37), np.uint8)


def test_one_trace_serves_every_crop_of_a_size_in_one_dispatch(gpu):
    traces, frame = [], gcb.asarray(FRAME)
    smooth = gcb.jit(lambda x: traces.append(1) or gcb.dilate(x) + 1)
    for y, x in (0, 0), (1, 1), (3, 8), (9, 19):
        before = gpu.stats().dispatches
        result = smooth(frame[y : y + 12, x : x + 18])
        assert gpu.stats().dispatches - before == 1
        expected = ndimage.maximum_filter(FRAME[y : y + 12, x : x + 18], 3, mode="nearest") + 1
        np.testing.assert_array_equal(result.numpy(), expected)
    assert len(traces) == 1


@pytest.mark.parametrize("profiled", [False, True])
def test_rows_are_written_in_place_with_one_trace_for_each_aliasing(device, profiled):
    traces, tensor, expected = [], gcb.asarray(FRAME), FRAME.copy()

    @gcb.jit
    def blend(source, out):
        traces.append(1)
        gcb.add(source[::-1], out, saturate=False, out=out)

    with gcb.profile() if profiled else device:
        for row, array in zip(tensor, expected, strict=True):
            blend(row, row)
            array += array[::-1].copy()
        for n in range(8):
            blend(tensor[n + 1], tensor[n])
            expected[n] += expected[n + 1, ::-1]
            blend(tensor[20 - n], tensor[n])
            expected[n] += expected[20 - n, ::-1]
    np.testing.assert_array_equal(tensor.numpy(), expected)
    # Apart, the same, and at each distance that is too short for bindings to be apart.
    assert len(traces) <= 3 + 4 * (device.limits.offset_alignment > 32)


def test_a_returned_view_of_an_argument_stays_a_view(device):
    tensor, expected = gcb.asarray(FRAME), FRAME.copy()
    corner = gcb.jit(lambda x: (x[1:3, ::-2].T, x[...], (x + 1)[0]))
    for key in np.s_[:], np.s_[3:], np.s_[5:, 7:], np.s_[1:17, :30], np.s_[::-1]:
        view, same, own = corner(tensor[key])
        view += 1
        same[0, 0] = 200
        own[...] = 0
        expected[key][1:3, ::-2] += 1
        expected[key][0, 0] = 200
    np.testing.assert_array_equal(tensor.numpy(), expected)


def test_an_argument_may_be_a_view_of_what_the_function_captures(device):
    state, expected = gcb.asarray(FRAME), FRAME.copy()

    def step(state, row):
        state[:10] += 1
        row[1:] += state[0, :-1]

    jitted = gcb.jit(lambda row: step(state, row))
    for n in 0, 4, 15, 4:
        jitted(state[n])
        step(expected, expected[n])
    np.testing.assert_array_equal(state.numpy(), expected)


def test_a_captured_view_may_be_rebound(device):
    tensor, held = gcb.asarray(FRAME), {}
    double = gcb.jit(lambda: held["row"] * 2)
    for n in 0, 3, 3, 20:
        held["row"] = tensor[n]
        np.testing.assert_array_equal(double().numpy(), FRAME[n] * 2)


def test_a_function_that_is_traced_again_and_again_warns_once_and_names_the_argument():
    @gcb.jit
    def scale(x, mode, gain):
        return x * gain

    with gcb.device("reference"), pytest.warns(RuntimeWarning) as caught:
        for gain in range(40):
            assert scale(FRAME, "fast", float(gain)).numpy()[0, 1] == float(FRAME[0, 1]) * gain
    (warning,) = caught
    assert "argument 'gain'" in str(warning.message)
    assert warning.filename == __file__


def test_changing_state_warns_too_but_a_few_shapes_or_new_arrays_do_not():
    state = {"gain": 0.0}
    scale = gcb.jit(lambda x, offset: x * state["gain"] + offset)
    with gcb.device("reference"):
        with warnings.catch_warnings(action="error"):
            for n in range(40):
                scale(FRAME[: 1 + n % 4], np.array(n, np.float32))
        with pytest.warns(RuntimeWarning, match="that it reads keeps changing"):
            for state["gain"] in range(20):
                scale(FRAME, 1.0)

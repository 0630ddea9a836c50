"""Assigning to a kernel takes effect, or raises."""

import numpy as np
import pytest
from scipy import ndimage
from test_user_kernels import SMALL, Sharpen, kernel, sharpened

import gcbackend as gcb
from gcbackend import kernels


def ways_to_run(mine):
    x, out = gcb.asarray(SMALL), gcb.empty(SMALL.shape, SMALL.dtype)
    mine.configure(x, out)

    def run():
        mine.run()
        return out

    return [lambda: mine(x), run, gcb.jit(lambda: mine(x)), gcb.jit(run)]


def test_a_parameter_is_an_attribute(device):
    sharpen = Sharpen()
    ways = ways_to_run(sharpen)
    for gain in 1, 5.0:
        sharpen.gain = gain
        assert sharpen.gain == sharpen.params["gain"] == gain
        for way in ways:
            np.testing.assert_array_equal(way().numpy(), sharpened(SMALL, gain))
    with pytest.raises(TypeError, match="float"):
        sharpen.gain = "5"


def test_a_subclass_may_set_a_parameter(device):
    class ByClass(Sharpen):
        gain = 3

    class ByConstructor(Sharpen):
        def __init__(self):
            self.gain, self.note = 3, "its own"
            super().__init__()

    np.testing.assert_array_equal(ByConstructor()(SMALL).numpy(), sharpened(SMALL, 3))
    with pytest.raises(TypeError, match="put it in params"):
        ByClass()


def test_a_new_definition_takes_effect(gpu):
    mine = kernel("return at(0, 0) + K;", preamble="#define K 1.0")
    ways = ways_to_run(mine)
    right = ndimage.shift(SMALL, (0, -1), order=0, mode="nearest")
    for changes, expected in [
        ({}, SMALL + 1),
        ({"preamble": "#define K 2.0"}, SMALL + 2),
        ({"border_size": gcb.BorderSize(1), "body": "return at(0, 1);"}, right),
        ({"body": "return at(0, 1) / 2;", "compute_type": "int"}, right // 2),
    ]:
        for name, value in changes.items():
            setattr(mine, name, value)
        for way in ways:
            np.testing.assert_array_equal(way().numpy(), expected)


def test_the_window_follows_border_size(device):
    sharpen, x = Sharpen(), gcb.zeros((9, 9), "float32")
    sharpen.configure(x, gcb.empty(x.shape, x.dtype), 1, border_undefined=True)
    sharpen.border_size = gcb.BorderSize(2, 3)
    assert list(sharpen.window) == [(2, 7, 1), (3, 6, 1)]


def test_jit_sees_a_move_configured_again(device):
    permute, x = kernels.Permute(), gcb.asarray(SMALL)
    jitted = gcb.jit(permute.run)
    for axes in (0, 1), (1, 0):
        out = gcb.zeros(SMALL.transpose(axes).shape, x.dtype)
        permute.configure(x, out, axes)
        jitted()
        np.testing.assert_array_equal(out.numpy(), SMALL.transpose(axes))


def test_assigning_a_file_reads_it_again(gpu, tmp_path):
    path, mine = tmp_path / "body.glsl", kernel(None)
    for value in 1.0, 2.0:
        path.write_text(f"return {value};")
        mine.body = path
        assert (mine(SMALL).numpy() == value).all()


@pytest.mark.parametrize(
    ("mine", "names"),
    [
        (Sharpen(), "gian dtype border constant window name"),
        (kernels.Box(), "size rounding border_size body params compute_type reference"),
        (kernels.Threshold(1), "lower border_size"),
        (kernels.Gather(), "axis"),
        (kernels.ConcatenateBatch(), "batch_offset"),
    ],
)
def test_other_attributes_are_refused(mine, names):
    for name in names.split():
        with pytest.raises(AttributeError, match=name):
            setattr(mine, name, 5)


def test_a_built_in_kernel_has_no_parameters():
    with pytest.raises(TypeError, match="no parameter 'size'"):
        kernels.Box().params["size"] = 5

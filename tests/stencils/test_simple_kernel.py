"""The life of a kernel object: validate, configure, run, and windows."""

import copy

import numpy as np
import pytest
from filter_oracles import exact_box, noise

import gcbackend as gcb
from gcbackend import kernels

INFO = gcb.TensorInfo((5, 10), "uint8")


def configured(kernel, x, *args, fill=7, **options):
    out = gcb.asarray(np.full_like(x, fill))
    kernel.configure(gcb.asarray(x), out, *args, **options)
    return kernel, out


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Box", {"size": (3, 5), "rounding": "truncate"}),
        ("Gaussian", {"sigma": 0.7}),
        ("Dilate", {"size": 5}),
        ("Erode", {"footprint": np.eye(3)}),
        ("Median", {}),
        ("Correlate", {"weights": [[1, 2, -1]], "scale": 2}),
    ],
)
def test_classes_equal_their_functions(gpu, name, options):
    x, kind = noise(INFO.shape, "uint8"), getattr(kernels, name)
    assert issubclass(kind, gcb.SimpleKernel)
    assert kind.validate(INFO, INFO, border="wrap", **options)
    kernel, out = configured(kind(**options), x, border="wrap")
    kernel.run()
    expected = getattr(gcb, name.lower())(x, border="wrap", **options).numpy()
    assert kernel.name == name
    np.testing.assert_array_equal(out.numpy(), expected)
    np.testing.assert_array_equal(kernel(x, border="wrap").numpy(), expected)


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        (gcb.TensorInfo((5, 11), "uint8"), {}, "output has shape"),
        (gcb.TensorInfo((5, 10), "int16"), {}, "output has dtype"),
        (INFO, {"num_elems_processed_per_iteration": 3}, "1, 2, 4, 8, 16"),
        (INFO, {"border_undefined": True, "border": "wrap"}, "contradicts"),
        (INFO, {"border_size": gcb.BorderSize(1, 0)}, "at least"),
        (INFO, {"border_size": 1}, "must be a BorderSize"),
        (INFO, {"border_size": gcb.BorderSize(512)}, "at most 511"),
    ],
)
def test_configure_raises_what_validate_says(output, options, message):
    status = kernels.Box.validate(INFO, output, **options)
    assert not status
    assert message in status.message
    tensors = (gcb.empty(info.shape, info.dtype, device="reference") for info in (INFO, output))
    with pytest.raises((TypeError, ValueError)) as raised:
        kernels.Box().configure(*tensors, **options)
    assert str(raised.value) == status.message


def test_validate_checks_the_constructor_too():
    assert "from 1" in kernels.Median.validate(INFO, INFO, size=0).message
    assert "body" in gcb.SimpleKernel.validate(INFO, INFO).message
    assert kernels.Correlate.validate(INFO, gcb.TensorInfo(INFO.shape, "int16"), weights=[[1]])


def test_a_kernel_needs_configuring_and_cannot_be_copied():
    with pytest.raises(RuntimeError, match="configure"):
        kernels.Box().run()
    with pytest.raises(TypeError, match="copied"):
        copy.copy(kernels.Box())


def test_runs_see_new_contents_and_new_configurations(device):
    first, second = noise((5, 10), "uint8"), noise((3, 4), "uint8")
    kernel, x, out = kernels.Box(), gcb.zeros((5, 10), "uint8"), gcb.empty((5, 10), "uint8")
    kernel.configure(x, out)
    x.copy_from(first)
    kernel.run()
    _, other = configured(kernel, second)
    kernel.run()
    np.testing.assert_array_equal(out.numpy(), exact_box(first))
    np.testing.assert_array_equal(other.numpy(), exact_box(second))


@pytest.mark.parametrize("step", [1, 2, 4, 8, 16])
def test_the_window_leaves_out_an_undefined_border(device, step):
    x = noise((7, 13), "uint8")
    kernel, out = configured(kernels.Box(), x, step, True, gcb.BorderSize(1, 2, 3, 4))
    assert list(kernel.window) == [(1, 4, 1), (4, 11, step)]
    kernel.run()
    assert out.valid_region == gcb.ValidRegion((1, 4), (3, 7))
    expected = np.pad(exact_box(x)[1:4, 4:11], [(1, 3), (4, 2)], constant_values=7)
    np.testing.assert_array_equal(out.numpy(), expected)


@pytest.mark.parametrize(
    ("layout", "shape", "size"),
    [
        ("HW", (4, 13), 3),
        ("HW", (40, 131), 3),
        ("HW", (9, 40), 17),
        ("NHWC", (2, 40, 41, 3), 3),
        ("NCHW", (2, 3, 5, 7), 3),
    ],
)
def test_a_part_writes_its_own_elements_only(gpu, layout, shape, size):
    x = noise(shape, "uint8")
    whole = exact_box(x, (size, size), axis=layout.index("H"))
    for axis in range(x.ndim):
        kernel, out = configured(kernels.Box(size), x, 1, layout=layout)
        expected = np.full_like(x, 7)
        for index in (2, 0, 1):
            part = kernel.window.split(axis, index, 3)
            kernel.run(part)
            box = tuple(slice(start, end) for start, end, _ in part)
            expected[box] = whole[box]
            np.testing.assert_array_equal(out.numpy(), expected)
        np.testing.assert_array_equal(expected, whole)


def test_parts_are_refused_in_place_and_outside_the_window(device):
    values = noise((5, 10), "uint8")
    kernel, x = kernels.Box(), gcb.asarray(values)
    kernel.configure(x, x)
    with pytest.raises(ValueError, match="overlaps"):
        kernel.run(kernel.window.split(0, 0, 2))
    with pytest.raises(ValueError, match="not inside"):
        kernel.run([(0, 6, 1), (0, 10, 1)])
    kernel.run(kernel.window)
    np.testing.assert_array_equal(x.numpy(), exact_box(values))

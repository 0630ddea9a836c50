"""`View` and the splitter, against NumPy."""

import itertools
import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices

import gcbackend as gcb
from gcbackend.core.splitter import Footprint, split

SHAPES = array_shapes(min_dims=1, max_dims=4, max_side=6)


@given(st.data(), SHAPES)
def test_chains_of_views_have_numpys_strides_and_copy_when_it_does(data, shape):
    whole = np.arange(math.prod(shape), dtype=np.int16).reshape(shape)
    parent = tensor = gcb.asarray(whole, device="reference")
    array = whole
    for step in data.draw(st.lists(st.sampled_from("ipr"), max_size=4)):
        if step == "i":
            key = data.draw(basic_indices(array.shape, allow_newaxis=True))
            key = key if isinstance(key, tuple) else (key,)
            # With an ellipsis, NumPy gives a view of a single element too.
            tensor, array = tensor[key], array[key if ... in key else (*key, ...)]
        elif step == "p":
            axes = data.draw(st.permutations(range(array.ndim)))
            tensor, array = tensor.transpose(axes), array.transpose(axes)
        elif array.size:
            first = data.draw(st.sampled_from([n for n in range(1, 7) if array.size % n == 0]))
            tensor, array = tensor.reshape(first, 1, -1), array.reshape(first, 1, -1)
    np.testing.assert_array_equal(tensor.numpy(), array, strict=True)
    if array.size:
        long = np.greater(array.shape, 1)
        np.testing.assert_array_equal(np.array(tensor.strides)[long], np.array(array.strides)[long])
    tensor[...] = array[...] = -1
    np.testing.assert_array_equal(parent.numpy(), whole)


@given(array_shapes(max_dims=3, max_side=40), st.integers(1, 500))
def test_the_parts_of_a_split_cover_it_once_and_fit(shape, room):
    strides = np.empty(shape, np.uint8).strides

    def footprints(part):
        reach = sum((len(span) - 1) * step for span, step in zip(part, strides, strict=True))
        return [Footprint(reach + 1, room, strides)]

    visits = np.zeros(shape, int)
    for part in split(tuple(map(range, shape)), footprints):
        assert footprints(part)[0].need <= room
        for index in itertools.product(*part):
            visits[index] += 1
    assert (visits == 1).all()


def test_a_part_that_no_cut_would_shrink_stays_whole():
    whole = range(8), range(8)
    assert list(split(whole, lambda part: [Footprint(2, 1, (0, 0))])) == [whole]

"""Views as inputs and as `out`: one dispatch, and no byte changed outside them."""

import numpy as np
import pytest
from pointwise_samples import assert_same, random

import gcbackend as gcb

TABLE = random(256, "int16")
# A call on uint8, and its oracle.
CALLS = {
    "threshold": (lambda x, out: gcb.threshold(x, 99, out=out), lambda x: (x > 99) * np.uint8(255)),
    "absdiff": (
        lambda x, out: gcb.absdiff(x, x[::-1], out=out),
        lambda x: np.maximum(x, x[::-1]) - np.minimum(x, x[::-1]),
    ),
    "lookup": (lambda x, out: gcb.lookup(x, TABLE, out=out), TABLE.__getitem__),
    "normalize": (
        lambda x, out: gcb.normalize(x, (1, 2, 3), 4, out=out),
        lambda x: (x - np.float32([1, 2, 3])) / 4,
    ),
}
# Each gives the shape (9, 21, 3) from a parent of (24, 24, 3).
VIEWS = {
    "crop": lambda a: a[1:10, 1:22],
    "flipped": lambda a: a[20:2:-2, 23:2:-1, ::-1],
    "transposed": lambda a: a[2:23, 5:14].transpose(1, 0, 2),
}


@pytest.mark.parametrize("case", CALLS)
@pytest.mark.parametrize(
    ("source", "dest"), [("crop", "crop"), ("flipped", "transposed"), ("transposed", "flipped")]
)
def test_between_views(device, case, source, dest):
    (call, oracle), x = CALLS[case], random((24, 24, 3), "uint8")
    result = oracle(VIEWS[source](x))
    expected = random(x.shape, result.dtype, seed=1)
    tensor, parent, before = gcb.asarray(x), gcb.asarray(expected), device.stats().dispatches
    call(VIEWS[source](tensor), VIEWS[dest](parent))
    assert device.stats().dispatches - before <= 1
    VIEWS[dest](expected)[...] = result
    assert_same(parent, expected)


def test_a_broadcast_input(device):
    column = random((9, 1), "float32")
    result = gcb.cast(gcb.broadcast_to(gcb.asarray(column), (9, 50)), "int8")
    assert_same(result, np.rint(np.broadcast_to(column, (9, 50))).astype("int8"))

"""Random tensors, and random calls whose results are the same bits on every device."""

import math
from functools import partial

import numpy as np
from support import views

import gcbackend as gcb

# Rows that start on a vector, and rows that start anywhere.
_SIDES = [1, 7, 33, 64, 64, 250, 256, 1024, 2001]


def random_info(rng, dtype, most_elements):
    while True:
        height, width = rng.choices(_SIDES, k=2)
        shapes = [(height, width), (height, width, 3), (height * width,), (0, width)]
        (shape,) = rng.choices(shapes, weights=[20, 10, 3, 1])
        if math.prod(shape) <= most_elements:
            return gcb.TensorInfo(shape, dtype)


def random_values(rng, info):
    data = np.random.default_rng(rng.getrandbits(32)).bytes(info.nbytes)
    return np.frombuffer(data, info.dtype).reshape(info.shape)


def random_view(form, offsets, parent, shape):
    """A function from a tensor of shape `parent` to a view of this shape, if one is found."""
    if parent == shape and form.random() < 0.5:
        return lambda x: x
    cut = views.within(parent, shape, form)
    if not cut and math.prod(shape):
        cut = views.reshaping(math.prod(parent), views.around(shape, 1, "shifted", form))
    return cut and eval(f"lambda x: {views.written(cut.stages(offsets), 'x')}", {"np": np})


def random_call(rng, info):
    """A function of one tensor of this description, which keeps its dtype and takes `out`."""
    kind = rng.choice([_pointwise, _permute, _gather, _rotation, _pad, _filter, _sampling])
    is_image = info.ndim == 2 or info.shape[2:] == (3,)
    if not info.size or (kind in (_filter, _sampling) and not is_image):
        kind = _permute
    return kind(rng, info)


def _pointwise(rng, info):
    number = rng.randrange(1, 100, 2)
    calls = [
        partial(gcb.add, y=number, saturate=False),
        partial(gcb.multiply, y=number, saturate=False),
        partial(gcb.absdiff, y=number),
        partial(_by_way_of, partial(gcb.cast, dtype="uint16", saturate=False)),
    ]
    return rng.choice(calls)


def _by_way_of(call, x, out=None):
    return gcb.cast(call(x), x.dtype, saturate=False, out=out)


def _permute(rng, info):
    return partial(gcb.permute, axes=rng.sample(range(info.ndim), info.ndim))


def _gather(rng, info):
    axis = rng.randrange(info.ndim)
    length = info.shape[axis]
    indices = np.random.default_rng(rng.getrandbits(32)).integers(-length, length, length)
    return partial(gcb.gather, indices=indices, axis=axis)


def _rotation(rng, info):
    axis = rng.randrange(info.ndim)
    sizes = [rng.randint(0, info.shape[axis]), -1]
    return lambda x, out=None: gcb.concat(gcb.split(x, sizes, axis)[::-1], axis, out=out)


def _pad(rng, info):
    widths = [(rng.randrange(4), rng.randrange(4))] + [(0, 0)] * (info.ndim - 1)
    return partial(gcb.pad, widths=widths, border=rng.choice(["constant", "reflect"]))


def _filter(rng, info):
    border = rng.choice(["replicate", "wrap", "undefined"])
    return partial(rng.choice([gcb.box, gcb.dilate]), size=rng.choice([3, 3, 11]), border=border)


def _sampling(rng, info):
    size = info.shape[0] // 2 + 1, info.shape[1] + 1
    calls = [
        partial(gcb.resize, size=size, interpolation="nearest"),
        partial(gcb.max_pool, size=3, stride=1, padding=1),
        partial(_by_way_of, gcb.integral),
    ]
    return rng.choice(calls)

"""Pipelines grown from a seed. Each step takes tensors made so far, and adds to them."""

import random

import numpy as np

import gcbackend as gcb

DTYPES = ("uint8", "int16", "int32", "float16", "float32")
SHAPES = ((6, 8, 3), (2, 5, 7, 4), (16, 64), (33, 67), (40, 48, 3))


class Double(gcb.SimpleKernel):
    body = "return 2.0 * at(0,0) + 1.0;"

    def reference(self, at):
        return 2 * at(0, 0) + 1


class Slope(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1)
    body = "return at(0,1) - at(-1,0);"

    def reference(self, at):
        return at(0, 1) - at(-1, 0)


def values(rng, shape, dtype):
    numbers = np.random.default_rng(rng.getrandbits(32)).uniform(0, 200, shape)
    return np.asarray(numbers if dtype == "uint8" else numbers - 100).astype(dtype)


def inputs_of(seed):
    rng = random.Random(seed)
    shape, dtype = rng.choice(SHAPES), rng.choice(DTYPES)
    return [values(rng, shape, dtype) for _ in range(rng.randint(1, 3))]


def pipeline_of(seed, steps):
    """The results are the last tensor and sometimes others."""

    def pipeline(*tensors):
        rng, pool = random.Random(seed), list(tensors)
        for step in steps:
            x = pool[-1] if rng.random() < 0.7 else rng.choice(pool)
            alike = [y for y in pool if (y.shape, y.dtype) == (x.shape, x.dtype)]
            made = STEPS[step](rng, x, rng.choice(alike)) if x.size and x.ndim else x
            pool += made if isinstance(made, list) else [made]
        return [pool[-1], *(x for x in pool if rng.random() < 0.1)]

    return pipeline


def key_of(rng, shape):
    def along(length):
        start = rng.randrange(length)
        whole = slice(None, None, rng.choice([1, 1, 1, -1, 2]))
        return rng.choice([whole, whole, whole, slice(start, None), slice(start + 1), start])

    return tuple(map(along, shape))


def arithmetic(rng, x, y):
    function = rng.choice([gcb.add, gcb.subtract, gcb.multiply, gcb.absdiff])
    row = values(rng, x.shape[-1:], x.dtype.name)
    return function(x, rng.choice([y, y, 3, 0.37, row, y[..., :1]]))


def unary(rng, x, y):
    if x.dtype.kind == "f":
        return gcb.activation(x, rng.choice(["relu", "abs", "linear", "logistic"]), a=0.3, b=1.1)
    if x.dtype == np.uint8 and rng.random() < 0.3:
        return gcb.lookup(x, values(rng, 256, rng.choice(DTYPES)))
    return gcb.threshold(x, 20, true_value=90, false_value=3)


def cast(rng, x, y):
    if rng.random() < 0.1:
        x = gcb.cast(x, rng.choice(["int64", "float64", "bool"]))
    return gcb.cast(x, rng.choice(DTYPES), saturate=rng.random() < 0.8)


def quantised(rng, x, y):
    scales = np.linspace(0.5, 2, x.shape[-1])
    quantization = rng.choice([gcb.Quantization(0.7, 3), gcb.Quantization(scales, 1, x.ndim - 1)])
    stored = gcb.quantize(x, quantization, "int8")
    return gcb.dequantize(gcb.relu(stored) if rng.random() < 0.5 else stored)


def normalize(rng, x, y):
    if x.ndim != 3:
        return gcb.normalize(x, 4.5, 3)
    mean, to_layout = np.arange(x.shape[-1]), rng.choice([None, "CHW"])
    made = gcb.normalize(x, mean, mean + 2, dtype="float16", layout="HWC", to_layout=to_layout)
    return made.reshape(-1).reshape(made.shape)


def reshape(rng, x, y):
    return x.reshape(rng.choice([(-1,), x.shape[::-1], (x.shape[0], -1), (-1, x.shape[-1])]))


def split(rng, x, y):
    axis = rng.randrange(x.ndim)
    parts = gcb.split(x, [rng.choice([x.shape[axis] // 2, 1]), -1], axis)
    return [gcb.add(part, 1) if rng.random() < 0.6 else part for part in parts]


def concat(rng, x, y):
    parts = [rng.choice([x, y, gcb.add(y, 2)]), x, gcb.multiply(y, 2)][: rng.randint(2, 3)]
    return (gcb.stack if x.ndim < 3 and rng.random() < 0.3 else gcb.concat)(
        parts, rng.randrange(x.ndim)
    )


def rejoin(rng, x, y):
    axis = rng.randrange(x.ndim)
    parts = rng.choice(
        [gcb.unstack(x[(slice(None),) * axis + (slice(4),)], axis), [x, x], [x, x[::-1]]]
    )
    return (
        gcb.stack(parts[:: rng.choice([1, -1])], rng.randint(0, parts[0].ndim)) if x.ndim < 5 else x
    )


def gather(rng, x, y):
    axis = rng.randrange(x.ndim)
    indices = list(range(x.shape[axis]))
    shuffled = rng.sample(indices, len(indices))
    on_device = gcb.asarray(shuffled, device=x.device)
    return gcb.gather(x, rng.choice([indices[::-1], shuffled, on_device]), axis)


def image(rng, x, y):
    if not 2 <= x.ndim <= 4:
        return x
    border = rng.choice(["replicate", "constant", "undefined"])
    layout = ("HW", "HWC", "NHWC")[x.ndim - 2]
    interpolation = rng.choice(["nearest", "linear"])
    return rng.choice(
        [
            lambda: gcb.dilate(x, border=border, constant=7, layout=layout),
            lambda: gcb.box(x, border=border, constant=7, layout=layout),
            lambda: Slope()(x, border=border, layout=layout),
            lambda: Double()(x, layout=layout),
            lambda: gcb.resize(x, (9, 16), interpolation=interpolation, layout=layout),
            lambda: gcb.pad(x, 1, constant=5),
        ]
    )()


def write(rng, x, y):
    target = rng.choice([y, gcb.asarray(y), gcb.zeros(y.shape, y.dtype, device=y.device)])
    key, kind = key_of(rng, x.shape), rng.randrange(5)
    if kind == 0:
        gcb.add(x, 1, out=target)
    elif kind == 1:
        target.copy_from(rng.choice([x, values(rng, x.shape, x.dtype.name)]))
    else:
        target[key] = [x[key], gcb.add(x[key], 1), 9][kind % 3]
    return target


STEPS = {
    "permute": lambda rng, x, y: gcb.permute(x, rng.sample(range(x.ndim), x.ndim)),
    "slice": lambda rng, x, y: x[key_of(rng, x.shape)],
} | {
    step.__name__: step
    for step in (
        arithmetic,
        unary,
        cast,
        quantised,
        normalize,
        reshape,
        split,
        concat,
        rejoin,
        gather,
        image,
        write,
    )
}


def check_pipeline(seed, steps):
    """On the default device. Inputs are compared too, since a pipeline may write to them."""
    pipeline, outcomes = pipeline_of(seed, steps), []
    for function in pipeline, gcb.jit(pipeline):
        tensors = [gcb.asarray(array) for array in inputs_of(seed)]
        outcomes.append([*function(*tensors), *tensors])
    for expected, result in zip(*outcomes, strict=True):
        assert (result.info, result.valid_region) == (expected.info, expected.valid_region)
        np.testing.assert_array_equal(result.numpy(), expected.numpy())

"""The reduce schedule."""

from programs import oracles
from programs.drawing import ANY, FLOATS, PARTIAL, any_input, step
from programs.images import Image

STRATEGIES = {
    "scan, along": ("ops/scan", "ALONG", PARTIAL),
    "scan, across": ("ops/scan", "not ALONG", PARTIAL),
    "scan, scattered": ("ops/scan", "SCATTERED", PARTIAL),
    "softmax, along": ("ops/softmax", "ALONG", PARTIAL),
    "softmax, across": ("ops/softmax", "not ALONG", PARTIAL),
    "softmax, segmented": ("ops/softmax", "SEGMENTED", PARTIAL),
}
WHEN_CRAMPED = {"scan, segmented": ("ops/scan", "SEGMENTED", ANY)}


@step(3)
def integral(p):
    p.styles += ["head"] * 8
    image = Image(p, channels=(1, 1, 3, 4))
    dtype = {"u": "uint32", "i": "int32", "f": "float32"}[image.dtype.kind]
    image.call("integral", "", lambda x: oracles.integral(x, dtype), dtype=dtype)


@step(3)
def softmax(p):
    p.styles += ["head"] * 8
    if p.chance(0.5):
        x = any_input(p, FLOATS)
        axis = p.choice(x.ndim - 1, p.form.randrange(x.ndim))
    else:
        shape, axis = p.choice(((2, p.length(52_000)), 1), ((p.length(300), 40), 0))
        x = p.input(shape, FLOATS)
    p.call(
        f"gcb.softmax({x}, {axis})",
        lambda x: oracles.softmax(x, axis),
        [x],
        x.shape,
        x.dtype,
        exact=False,
    )

"""Chains of steps that `jit` fuses."""

from programs import oracles
from programs.drawing import PARTIAL, border_value, step
from programs.steps.filters import blur
from programs.steps.moves import gather, pad, permute
from programs.steps.pointwise import cast, scale
from programs.steps.samplers import resize
from support.colors import frame_shape, opencv_color

STRATEGIES = {
    "pad, constant": ("copy/pad", "HAS_CONSTANT", PARTIAL),
    "pad, periodic": ("copy/pad", "PERIODIC", PARTIAL),
    "pad, fused": ("copy/pad", "FUSED_SOURCE", PARTIAL),
    "sampler, converting": ("ops/resize", "LOADS_AT_TAPS", PARTIAL),
    "sampler, with a margin": ("ops/resize", "MARGIN_BINDING", PARTIAL),
}


@step(5)
def move_and_compute(p):
    """Under jit, the move takes the other step on its way."""
    p.most_statements += 1
    p.choice(permute, permute, gather, pad)(p)
    p.choice(scale, cast)(p)


@step(3)
def compute_and_filter(p):
    """Under jit, the filter takes the other step as a prologue or an epilogue."""
    p.most_statements += 1
    for generator in p.choice((scale, blur), (blur, scale), (cast, resize), (resize, cast)):
        generator(p)


@step(4)
def letterbox(p):
    """Under jit, the resize converts its own taps and fills the margin."""
    source, target = p.choice("nv12", "nv21", "i420", "yuyv"), p.choice("rgb", "bgr", "bgra")
    height, width = 2 * p.detail.randint(10, 20), p.length(p.choice(8, 64)) // 2 * 2
    x = p.input(frame_shape(source, height, width), ["uint8"])
    size = p.choice(9, 40) + p.detail.randrange(8), p.length(p.choice(20, 64)) | p.chance(0.3)
    widths = [(p.choice(0, 1, 4), p.choice(0, 3, 4)) for _ in size] + [(0, 0)]
    constant = border_value(p, x, (len(target),))
    dtype, axes = p.choice("uint8", "float16", "float32"), p.choice((0, 1, 2), (2, 0, 1))
    text = f"gcb.convert_color({x}, '{source}', '{target}', layout='{'HWC'[: x.ndim]}')"
    text = f"gcb.resize({text}, {size}, interpolation='nearest')"
    text = f"gcb.pad({text}, {widths}, constant={constant}).astype('{dtype}')"

    def oracle(x, constant):
        (scaled,) = oracles.resize(opencv_color(x, source, target)[None], size, "nearest")
        return oracles.pad(scaled, widths, "constant", constant).astype(dtype).transpose(axes)

    shape = [n + sum(pair) for n, pair in zip((*size, len(target)), widths, strict=True)]
    p.call(f"gcb.permute({text}, {axes})", oracle, [x, constant], [shape[n] for n in axes], dtype)

"""Colour conversions."""

from programs.drawing import PARTIAL, step
from support.colors import CHANNELS, MOSAICS, TARGETS, YUV, frame_shape, opencv_color

STRATEGIES = {
    "colour, words": ("ops/color", "not IN_RUNS", PARTIAL),
    "colour, runs": ("ops/color", "IN_RUNS", PARTIAL),
    "colour, runs of a mosaic": ("ops/color", "IN_RUNS and STAYS_INSIDE", PARTIAL),
}


@step(4)
def convert_color(p):
    # From HSV, the oracle is not exact.
    source = p.choice(*(name for name in TARGETS if name != "hsv"), *YUV, *MOSAICS)
    target, batch = p.choice(*TARGETS, "rgb", "rgb", "rgb", "bgra"), p.choice((), (), (2,))
    width = p.choice(4, 6, 64, 64, 200)
    height = max(p.size(p.choice(200, 6000, 6000, 30_000)) // width, 4) + p.detail.randrange(4)
    height, width = height // 2 * 2, p.length(width) // 2 * 2
    if source not in YUV and target not in YUV and p.chance(0.5):
        height, width = height + 1, width + 1
    x = p.input((*batch, *frame_shape(source, height, width)), ["uint8"])
    p.styles += ["aligned"] * 3
    text = x.text
    if source in ("nv12", "nv21") and p.chance(0.4):
        chroma = f"gcb.reshape({x}[..., {height}:, :], {(*batch, height // 2, width // 2, 2)})"
        text = f"({x}[..., :{height}, :], {chroma})"
    layout = "N" * len(batch) + "HW" + "C" * (source in CHANNELS)
    p.call(
        f"gcb.convert_color({text}, '{source}', '{target}', layout='{layout}')",
        lambda x: opencv_color(x, source, target),
        [x],
        (*batch, *frame_shape(target, height, width)),
        "uint8",
    )

"""Users' simple kernels."""

import numpy as np
from programs import oracles
from programs.drawing import PARTIAL, RAGGED, integers, step
from programs.images import Image

_SHORT_INTEGERS = "uint8", "uint8", "int8", "int16", "uint16"

STRATEGIES = {
    "pixels, words": ("kernels/pixels", "not IN_RUNS", PARTIAL),
    "pixels, runs": ("kernels/pixels", "IN_RUNS and not RELAYS", PARTIAL),
    "pixels, relayed runs": ("kernels/pixels", "RELAYS", RAGGED),
    "pixels, runs with a halo": ("kernels/pixels", "IN_RUNS and TOP", PARTIAL),
}


@step(2)
def users_kernel(p):
    image = Image(p, ["uint8", "int8", "int16", "uint16"])
    gain = p.value(integers((), 1, 3), "int32")

    def slope(x, gain):
        at = oracles.cells(x.astype(int), (3, 5))
        return oracles.cast(gain * at[9] - at[1] - at[12], x.dtype)

    def scaled(x, gain):
        return oracles.cast(gain * x.astype(int) - 9, x.dtype)

    if p.chance(0.7):
        image.filter(f"Slope(gain={gain})", "", (3, 5), slope, values=[gain])
    else:
        image.call(f"Gain(gain={gain})", "", scaled, values=[gain])


@step(3)
def kernel_of_three(p):
    image = Image(p, _SHORT_INTEGERS, channels=(1, 3, 3, 3, 4, 5))
    beside = [image.beside(_SHORT_INTEGERS, has_channels) for has_channels in (True, p.chance(0.2))]
    gain, arguments = p.value(integers((), 1, 3), "int32"), ", ".join(map(str, beside))

    def drift(a, b, mask, gain):
        at_a, at_b, at_mask = (oracles.cells(x.astype(int), (3, 5)) for x in (a, b, mask))
        return oracles.cast(gain * at_a[9] - at_b[1] + at_mask[10], a.dtype)

    def mix(a, b, mask, gain):
        total = gain * a.astype(int) - image.as_planes(b) + image.as_planes(mask)
        return oracles.cast(total, a.dtype)

    if p.chance(0.4):
        image.filter(f"Drift(gain={gain})", arguments, (3, 5), drift, values=[gain], beside=beside)
    else:
        image.call(f"Mix(gain={gain})", arguments, mix, values=[*beside, gain])


@step(2)
def kernel_with_channels(p):
    image, channels = Image(p, _SHORT_INTEGERS), p.choice(1, 1, 2, 3, 3, 4, 6)
    lengths = dict(zip(image.layout, image.x.shape, strict=True))
    count, channels = lengths.get("C", 1), 1 if image.layout == "CHW" else channels
    if "C" in lengths or channels > 1:
        lengths["C"] = channels

    def tint(x):
        pixels = (x.swapaxes(0, -1) if image.layout == "CHW" else x).astype(int)
        return oracles.cast(np.arange(channels) * pixels[..., :1] + pixels[..., -1:], x.dtype)

    image.call(f"Tint({count}, {channels})", "", tint, shape=tuple(lengths.values()))

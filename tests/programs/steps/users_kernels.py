"""Users' simple kernels."""

from programs import oracles
from programs.drawing import integers, step
from programs.images import Image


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

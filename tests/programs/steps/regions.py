"""Connected regions."""

import cv2
import numpy as np
from programs.drawing import ANY, NUMBERS, step
from programs.images import Image
from support.regions import scipy_labels

STRATEGIES = {
    "regions, labels": ("regions/labels", "True", ANY),
    "regions, hysteresis": ("regions/edges", "True", ANY),
}


@step(3)
def label(p):
    if p.chance(0.5):
        image = Image(p, ("bool", "bool", "bool", "bool", p.choice(*NUMBERS)))
        x, layout = image.x, image.layout
    else:
        layout = p.choice("DHW", "DHW", "DHWC")
        shape = p.choice(2, 7), p.length(p.choice(3, 40)), p.length(p.choice(5, 70)), 2
        x = p.input(shape[: len(layout)], ["bool"])
    connectivity, which = p.form.randint(1, 2 + ("D" in layout)), p.choice(0, 0, 0, 1)
    batch = [length for length, letter in zip(x.shape, layout, strict=True) if letter in "NC"]
    p.call(
        f"gcb.label({x}, connectivity={connectivity}, layout='{layout}')[{which}]",
        lambda x: scipy_labels(x, connectivity, layout)[which],
        [x],
        batch if which else x.shape,
        "int32",
        out=False,
    )


@step(1.5)
def canny(p):
    image, l2 = Image(p, ["uint8"], sizes=(200, 6000), channels=(1, 1, 1, 3)), p.chance(0.3)
    low, high = (p.value(lambda rng: rng.randrange(2000) / 2, "float32") for _ in range(2))

    def oracle(x, low, high):
        edges = np.empty_like(x)
        for n, c in np.ndindex(len(x), x.shape[3]):
            edges[n, ..., c] = cv2.Canny(
                x[n, ..., c].copy(), float(low), float(high), L2gradient=l2
            )
        return edges

    image.call("canny", f"{low}, {high}, l2={l2}", oracle, values=[low, high])

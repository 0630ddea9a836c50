"""Write docs/gallery.md and its picture sheet, by running each call on the default device."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

DOCS = Path(__file__).resolve().parents[1] / "docs"
COLUMNS, TILE, CAPTION, GAP = 5, 192, 22, 6

SET_UP = f"""\
import numpy as np
from skimage import data

import gcbackend as gcb

size = ({TILE}, {TILE})
photo = gcb.resize(data.astronaut(), size, interpolation="area")
grey = gcb.gather(photo, 1, axis=2)
turn = [[0.7, 0.4, -10], [-0.4, 0.7, 67]]
tilt = [[1, 0, 0], [0.3, 1, 0], [0.003, 0, 1]]
dim = grey // 4

rng = np.random.default_rng(0)
places = np.indices((8, 64, 64)).T * (2, 1, 1)
balls = [np.linalg.norm(places - (8, *rng.uniform(4, 60, 2)), axis=3).T < 5 for _ in range(12)]
stack = gcb.asarray(rng.poisson(10 + 15 * np.any(balls, 0)).astype(np.uint16), layout="DHW")
"""

CALLS = {
    "photo": "photo",
    "box": "gcb.box(photo, 7)",
    "gaussian": "gcb.gaussian(photo, sigma=2)",
    "median": "gcb.median(photo, 7)",
    "correlate": "gcb.correlate(photo, [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]])",
    "dilate": "gcb.dilate(photo, 5)",
    "erode": "gcb.erode(photo, 5)",
    "sobel": "gcb.sobel(grey)[0]",
    "scharr": "gcb.scharr(grey)[1]",
    "non_maxima_suppression": "gcb.non_maxima_suppression(grey)",
    "resize": 'gcb.resize(photo, (32, 32), interpolation="nearest")',
    "pyr_down": "gcb.pyr_down(photo)",
    "warp_affine": "gcb.warp_affine(photo, turn, size)",
    "warp_perspective": "gcb.warp_perspective(photo, tilt, size)",
    "max_pool": "gcb.max_pool(photo, 6)",
    "integral": "gcb.integral(grey)",
    "threshold": "gcb.threshold(grey, 120)",
    "lookup": "gcb.lookup(photo, np.arange(256, dtype=np.uint8) // 64 * 85)",
    "absdiff": "gcb.absdiff(gcb.dilate(photo), gcb.erode(photo))",
    "sigmoid": "gcb.sigmoid(gcb.normalize(photo, 128, 16))",
    "equalize": "gcb.equalize(dim)",
    "a dim frame": "dim",
    "then clahe": "(bright := gcb.clahe(dim, 8.0, tiles=(4, 4)))",
    "then bilateral": "(smooth := gcb.bilateral(bright, 5, 30, 2))",
    "then canny": "gcb.canny(smooth, 100, 200)",
    "a slice of a stack": "stack[4]",
    "then gaussian": "(blurred := gcb.gaussian(stack, sigma=(0.7, 1.5, 1.5)))[4]",
    "then median": "(clean := gcb.median(blurred, 3))[4]",
    "then otsu": "(mask := clean > gcb.otsu(clean))[4]",
    "then label": "gcb.label(mask)[0][4]",
}

PAGE = """\
# Gallery

![A photograph and a stack through {count} calls](gallery.jpg)

The photograph is NASA's portrait of the astronaut Eileen Collins, which is in the public domain and
comes with scikit-image. Small results are shown enlarged, and those that are not `uint8` are
stretched from black to white. The last two rows follow two [recipes](recipes.md) step by step.
`python tools/gallery.py` writes this page and its picture.

```python
{code}```
"""


def as_tile(values: Any) -> Image.Image:
    if values.dtype != np.uint8:
        values = values.astype(float)
        values = np.interp(values, (values.min(), values.max()), (0, 255)).astype(np.uint8)
    return Image.fromarray(values).resize((TILE, TILE), Image.Resampling.NEAREST)


def draw_sheet(results: dict[str, Any]) -> Image.Image:
    width, height = TILE + GAP, TILE + CAPTION + GAP
    rows = -(-len(results) // COLUMNS)
    sheet = Image.new("RGB", (COLUMNS * width - GAP, rows * height - GAP), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for place, (name, tensor) in enumerate(results.items()):
        left, top = place % COLUMNS * width, place // COLUMNS * height
        sheet.paste(as_tile(tensor.numpy()), (left, top))
        pen.text((left + TILE // 2, top + TILE + 3), name, "black", font, anchor="ma")
    return sheet


def page_code() -> str:
    calls = "".join(f'    "{name}": {call},\n' for name, call in CALLS.items())
    return f"{SET_UP}\nresults = {{\n{calls}}}\n"


def main() -> None:
    code = page_code()
    namespace: dict[str, Any] = {}
    exec(code, namespace)  # The sheet shows exactly what the page's code gives.
    draw_sheet(namespace["results"]).save(DOCS / "gallery.jpg", quality=60, optimize=True)
    count = sum("gcb." in call for call in CALLS.values())
    (DOCS / "gallery.md").write_text(PAGE.format(count=count, code=code))


if __name__ == "__main__":
    main()

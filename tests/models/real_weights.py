"""The manual's recipe, against Pillow and ONNX Runtime.

It downloads its weights, so pytest runs it only when it is named, as it is in .ci/run.
"""

import re
from pathlib import Path

import numpy as np
from model_samples import oracle
from PIL import Image
from scipy.special import softmax
from skimage import data

MANUAL = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text("utf-8")
RECIPES = MANUAL[MANUAL.index("## Pictures for a classifier") : MANUAL.index("## From a detector")]


def prepared(photograph):
    scaled = Image.fromarray(photograph).resize((235 * photograph.shape[1] // len(photograph), 235))
    left = round((scaled.width - 224) / 2)
    middle = np.asarray(scaled.crop((left, 6, left + 224, 230))) / 255
    normalized = (middle - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return normalized.transpose(2, 0, 1)[None].astype("f4")


def test_the_recipe_matches_onnx_runtime(gpu):
    names = {"__name__": "__main__"}
    exec("".join(re.findall(r"^```py\w*\n(.*?)^```", RECIPES, re.MULTILINE | re.DOTALL)), names)
    for photograph in data.cat(), data.coffee():
        expected = softmax(oracle(names["resnet"], prepared(photograph))[0][0])
        probabilities, classes = names["classify"](photograph)
        assert classes.tolist() == np.argsort(-expected)[:5].tolist()
        np.testing.assert_allclose(probabilities.numpy(), expected[classes.numpy()], 1e-3)

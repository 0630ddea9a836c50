"""OpenCV on the CPU: what a round trip through the GPU has to beat."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gcbackend.cli.bench import camera, changing
from gcbackend.cli.bench.cases import (
    CANNY_THRESHOLDS,
    CLAHE_CLIP_LIMIT,
    CLAHE_TILES,
    SIGMA_COLOR,
    Case,
)
from gcbackend.cli.bench.chains import chained
from gcbackend.cli.bench.contender import Contender, Function
from gcbackend.cli.bench.operations import is_pipeline

_INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST_EXACT,
    "linear": cv2.INTER_LINEAR,
    "area": cv2.INTER_AREA,
}
_SQUARE = np.ones((3, 3), np.uint8)
_STEPS: dict[str, Function] = {
    "gaussian": lambda x: cv2.GaussianBlur(x, (3, 3), 0, borderType=cv2.BORDER_REPLICATE),
    "box": lambda x: cv2.blur(x, (3, 3), borderType=cv2.BORDER_REPLICATE),
    "dilate": lambda x: cv2.dilate(x, _SQUARE),
    "erode": lambda x: cv2.erode(x, _SQUARE),
}


class OpenCV(Contender):
    threads = cv2.getNumThreads()
    description = f"{cv2.__version__} on {threads} CPU threads"

    def upload(self, array: NDArray[Any]) -> NDArray[Any]:
        return array

    def function(self, case: Case) -> Function | None:
        build = _BUILDERS.get(case.op)
        return build(case) if build and is_pipeline(case) and len(case.shape) < 4 else None

    def wait(self, result: Any) -> None:
        pass

    def forget(self) -> None:
        # The setting is the whole process's, so the other OpenCV peer may have changed it.
        cv2.setNumThreads(self.threads)


class OneThreadOpenCV(OpenCV):
    threads = 1
    description = f"{cv2.__version__} on one CPU thread"


def _box(case: Case) -> Function:
    return lambda x: cv2.blur(x, (case.size, case.size), borderType=cv2.BORDER_REPLICATE)


def _resize(case: Case) -> Function:
    size, kind = case.output[::-1], _INTERPOLATIONS[case.interpolation]
    return lambda x: cv2.resize(x, size, interpolation=kind)


def _faces(case: Case) -> Function:
    series, size = changing.matrices(case), case.output[::-1]
    return lambda x: np.stack([cv2.warpAffine(x, matrix, size) for matrix in next(series)])


def _crops(case: Case) -> Function:
    series, resize = changing.crops(case), _resize(case)
    return lambda x: np.stack([resize(x[crop]) for crop in next(series)])


def _letterbox(case: Case) -> Function:
    (height, width), ((top, bottom), (left, right), _) = camera.letterbox(case)
    code = cv2.COLOR_YUV2RGB_NV12 if case.source == "nv12" else cv2.COLOR_YUV2RGB_YUYV
    fill = (camera.FILL,) * 3

    def letterbox(buffer: NDArray[Any]) -> Any:
        small = cv2.resize(cv2.cvtColor(camera.frame_in(case, buffer), code), (width, height))
        boxed = cv2.copyMakeBorder(small, top, bottom, left, right, cv2.BORDER_CONSTANT, value=fill)
        # This is quicker than cv2.dnn.blobFromImage.
        return np.multiply(boxed.transpose(2, 0, 1)[None], np.float32(1 / 255), order="C")

    return letterbox


def _frames(case: Case) -> Function:
    series = changing.numbers(case)

    def frames(x: NDArray[Any]) -> Any:
        for value in map(float, next(series)):
            result = _STEPS["gaussian"](x)
            if case.op == "threshold":
                _, result = cv2.threshold(result, value, 255, cv2.THRESH_BINARY)
            else:
                result = cv2.multiply(result, np.full(4, value))
        return result

    return frames


def _label(x: NDArray[Any]) -> Any:
    with_background, labels = cv2.connectedComponents(x, connectivity=4)
    return labels, np.array(with_background - 1, np.int32)


_BUILDERS: dict[str, Callable[[Case], Function]] = {
    "round_trip": lambda case: chained(case, _STEPS),
    "box": _box,
    "resize": _resize,
    "faces": _faces,
    "crops": _crops,
    "letterbox": _letterbox,
    "threshold": _frames,
    "gain": _frames,
    "equalize": lambda case: cv2.equalizeHist,
    "clahe": lambda case: cv2.createCLAHE(CLAHE_CLIP_LIMIT, (CLAHE_TILES, CLAHE_TILES)).apply,
    "bilateral": lambda case: lambda x: cv2.bilateralFilter(x, case.size, SIGMA_COLOR, case.sigma),
    "canny": lambda case: lambda x: cv2.Canny(x, *CANNY_THRESHOLDS),
    "label": lambda case: _label,
}

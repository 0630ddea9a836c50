"""The geometry and the thresholds of the camera cases, which every library and oracle shares."""

import math
from typing import Any

from gcbackend.cli.bench.cases import Case

# As YOLO's: the grey around a letterbox, the side of its input, and what makes a detection.
FILL = 114
DETECTOR_SIDE = 640
LEAST_SCORE, MOST_OVERLAP = 0.25, 0.45


def picture_shape(case: Case) -> tuple[int, ...]:
    """Of the case's frames as RGB."""
    if case.source == "nv12":
        return (*case.shape[:-2], case.shape[-2] * 2 // 3, case.shape[-1], 3)
    return (*case.shape[:-1], 3)


def frame_in(case: Case, buffer: Any) -> Any:
    """A view of the frame, without the bytes that pad its rows."""
    return buffer[:, : math.prod(case.shape[1:])].reshape(case.shape)


def letterbox(case: Case) -> tuple[tuple[int, ...], list[tuple[int, int]]]:
    """The largest size with the frame's proportions that fits the output, and the widths to pad."""
    sides = list(zip(picture_shape(case), case.output, strict=False))
    scale = min(after / before for before, after in sides)
    size = tuple(max(1, round(before * scale)) for before, _ in sides)
    spare = [after - side for after, side in zip(case.output, size, strict=True)]
    return size, [*((n // 2, n - n // 2) for n in spare), (0, 0)]


def centre_crop(case: Case, height: int, width: int) -> tuple[tuple[int, ...], tuple[slice, ...]]:
    """As torchvision: the size whose shorter side is the case's, and the middle of it to keep."""
    size = tuple(case.size * side // min(height, width) for side in (height, width))
    starts = [round((side - kept) / 2) for side, kept in zip(size, case.output, strict=True)]
    return size, tuple(slice(at, at + kept) for at, kept in zip(starts, case.output, strict=True))


def to_frame(case: Case) -> list[float]:
    """What a detector's x1, y1, x2 and y2 are multiplied by, if it saw the frame stretched."""
    return [side / DETECTOR_SIDE for side in case.image_size[::-1]] * 2

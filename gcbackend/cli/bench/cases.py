"""What a benchmark case is."""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The built-in cases files.
SUITES = ("cases", "more-cases", "pipelines", "views", "arrays", "camera", "filters", "networks")

# What `preprocess` normalises with: ImageNet's statistics, for values of 0 to 255.
MEAN = np.array([123.675, 116.28, 103.53], np.float32)
STD = np.array([58.395, 57.12, 57.375], np.float32)

# The weights of red, green and blue in grey.
LUMA = (0.299, 0.587, 0.114)

SHARPEN_WEIGHTS = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)

# The options of the vision steps. `SIGMA_COLOR` is `bilateral`'s.
CANNY_THRESHOLDS = 50, 120
CLAHE_CLIP_LIMIT, CLAHE_TILES = 2.0, 8
SIGMA_COLOR = 30.0


@dataclass(frozen=True)
class Case:
    """One call to measure. `shape` is the whole tensor: concat's output, any other op's input."""

    suite: str
    op: str
    name: str
    shape: tuple[int, ...]
    dtype: str
    axes: tuple[int, ...] = ()
    axis: int = 0
    count: int = 0
    sizes: tuple[int, ...] = ()
    size: int = 0
    sigma: float = 0
    # True if the shape is DHW, and a filter's window is a cube.
    volume: bool = False
    stride: int = 0
    output: tuple[int, ...] = ()
    interpolation: str = "linear"
    matrix: tuple[tuple[float, ...], ...] = ()
    to: str = ""
    # True to wait for each call, and not only for the last of a batch.
    wait: bool = False
    # With these, the input is a crop: its frame has so many more rows and columns before and after.
    margins: tuple[tuple[int, ...], ...] = ()
    # How a value that changes with each frame is passed: as a "number" or an "array".
    given_as: str = ""
    # True for an input of one value, in place of noise.
    flat: bool = False
    # The frames' colour format, and the bytes from the start of one row to the next.
    source: str = ""
    pitch: int = 0
    # True to cut all faces or crops in one call.
    batched: bool = False
    # True if the host's arrays are in memory that the device reaches directly.
    pinned: bool = False
    # Of a convolution's input: "NCHW" or "NHWC".
    layout: str = ""
    # A network's name, and whether it is loaded with empty shader caches.
    model: str = ""
    cold: bool = False
    # True if a transfer's other end is a PyTorch tensor on CUDA, and not the host.
    cuda: bool = False

    @property
    def title(self) -> str:
        return f"{self.op} {self.name}"

    @property
    def frames(self) -> int:
        """How many times one call goes over its input."""
        return self.count if self.given_as else 1

    @property
    def cuts(self) -> list[int]:
        """Where the parts meet, as `numpy.split` wants them."""
        return list(accumulate(self.sizes[:-1]))

    @property
    def height_axis(self) -> int:
        """Images are HW, HWC or NHWC."""
        return int(len(self.shape) == 4)

    @property
    def filtered_axes(self) -> range:
        return range(3) if self.volume else range(self.height_axis, self.height_axis + 2)

    @property
    def image_size(self) -> tuple[int, int]:
        return self.shape[self.height_axis], self.shape[self.height_axis + 1]

    @property
    def nhwc(self) -> tuple[int, ...]:
        """The image's shape with all four axes."""
        return ((1,) * (1 - self.height_axis) + self.shape + (1,))[:4]

    @property
    def to_nchw(self) -> tuple[int, ...]:
        """The permutation from `layout`."""
        return tuple(map(self.layout.index, "NCHW"))

    def resized(self, height: int, width: int) -> tuple[int, ...]:
        axis = self.height_axis
        return (*self.shape[:axis], height, width, *self.shape[axis + 2 :])


def gaussian_weights(case: Case) -> NDArray[np.float64]:
    """Along one axis. With no sigma they are binomial."""
    size = case.size
    if not case.sigma:
        return np.array([math.comb(size - 1, k) / 2 ** (size - 1) for k in range(size)])
    weights = np.exp(-np.square((np.arange(size) - size // 2) / case.sigma) / 2)
    return np.asarray(weights / weights.sum())

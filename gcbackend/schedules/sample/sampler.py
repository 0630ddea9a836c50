"""What sets one sampling operator apart: where its taps lie and what they weigh."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType
from gcbackend.core.plan import Parameter

# (height, width), here as everywhere on the host. Shaders take the reverse.
Pair = tuple[int, int]
Defines = Mapping[str, int | str]

# Positions then fit 32-bit integers, with room for windows and borders.
LONGEST_SIDE = 1 << 27
# A position that may be anything is clamped to this, which is outside every image.
FAR = 2 * LONGEST_SIDE


class Taps(NamedTuple):
    """Along one axis, for each of some output pixels: consecutive taps with integer weights."""

    first: Array
    weights: Array
    # What the weighted sum is divided by.
    total: Array | int

    @property
    def positions(self) -> Array:
        return self.first[:, None] + np.arange(self.weights.shape[-1])

    def inside(self, length: int, start: int = 0) -> Array:
        """For each pixel, whether all the taps that have weight are in a range."""
        offsets = self.positions - start
        return np.asarray((((offsets >= 0) & (offsets < length)) | (self.weights == 0)).all(-1))


class Sampler(ABC):
    """The host's half of a shader that implements `shaders/sample/window.glsl`."""

    path: str
    defines: Mapping[str, int | str] = {}
    # For a small result: these take the place of defines that vary with the source's size.
    general_defines: Mapping[str, int | str] = {}
    parameters: Mapping[str, Parameter] = {}
    # Its own inputs, such as a matrix. The shader finds them from binding 2 on.
    inputs: tuple[TensorInfo, ...] = ()
    # Where the first input has an item for each picture of the result: how many there are. Each is
    # made from the source's picture of the same number, or from its only one...
    pictures: int | None = None
    # ...unless the items choose, which `picture_of` then tells.
    chooses_pictures = False
    # True if an item may leave its picture blank: real zero, whatever the border.
    leaves_blanks = False
    # True if the first input has an item for each pixel of a picture instead.
    has_pixel_items = False

    output_size: Pair
    taps: Pair
    # True if the shader is written for these alone, and has no `p.taps`.
    has_fixed_taps = False
    # The most that the weights along each axis add up to.
    totals: Pair
    # From each window to the next, if that is fixed. The shader gets a small one as STRIDE.
    stride: Pair | None = None
    # True if the result is the largest tap, and not a weighted mean.
    largest = False
    # True if the weights are fractions rounded to the precision of the data.
    interpolates = False
    # False if padding counts in a mean, as real zeros.
    weights_add_up = True
    # True if no tap is outside the source.
    contained = False
    # True if, within a picture, the taps down depend on the row alone and the others on the column.
    upright = True
    # True if positions are an affine function of the pixel, within a picture.
    is_affine = False

    @abstractmethod
    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        """The taps down and across for these output pixels. With `pictures`, one item is given."""

    def picture_of(self, item: Array, picture: int) -> int | None:
        """The source's picture for an item, which by default is `picture`. None for a blank."""
        return picture

    @property
    def is_foreseen(self) -> bool:
        """Whether the host knows which rows and which columns are read."""
        return self.upright and not self.inputs

    def tile_defines(self) -> Defines:
        """For a large result: further defines, with which a tile shares more of its taps."""
        return {}

    def sliding(self, axis: int) -> tuple[int, int] | None:
        """The taps before and after each pixel, if one window slides down (0) or across (1)."""
        return None


class Interpolator(Sampler):
    """Nearest or linear, at positions with `bits` of fraction. See `interpolate.glsl`."""

    KINDS = "nearest", "linear"

    def __init__(self, interpolation: str, dtype: DType) -> None:
        self.largest = interpolation == "nearest"
        self.interpolates = not self.largest
        # Two 12-bit weights and an 8-bit value fill a 32-bit sum.
        self.bits = 0 if self.largest else 12 if dtype.itemsize == 1 else 23
        self.taps = (1, 1) if self.largest else (2, 2)
        self.totals = 1 << self.bits, 1 << self.bits

    def taps_at(self, positions: Array) -> Taps:
        one = 1 << self.bits
        whole, fraction = np.divmod(positions, one)
        return Taps(whole, np.stack([one - fraction, fraction][: self.taps[0]], -1), one)

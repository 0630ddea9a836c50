"""Images read through a map of positions. The shader is `shaders/ops/remap.comp`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_choice
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import FLOAT32, Array, DType
from gcbackend.ops.examples import COLOUR, GREY, example
from gcbackend.ops.sampling import as_float32, as_image_tensor, as_pair, check_real, sample
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample.sampler import FAR, Interpolator, Pair, Taps
from gcbackend.tensors.calls import as_tensor_or_array
from gcbackend.tensors.tensor import Tensor


def remap(
    x: Any,
    positions: ArrayLike,
    *,
    interpolation: str = "linear",
    border: str = "constant",
    constant: ArrayLike | None = None,
    layout: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Read images at `positions`, by "nearest" or "linear" interpolation.

    `positions` is (height, width, 2): the source's x and y for each pixel of the result, with
    pixel centres at integers. One map serves a whole batch. NaN is outside the image.
    """
    edge = Border.of(border, constant, "constant")
    interpolation = as_choice(interpolation, Interpolator.KINDS, "interpolation")
    x = as_image_tensor(x, out, positions, constant)
    given = as_tensor_or_array(positions, "positions")
    check_real(given, "positions")
    if given.shape[2:] != (2,):
        raise ValueError(
            f"positions must have shape (height, width, 2), as x and y; got {given.shape}"
        )
    as_pair(given.shape[:2], "the size of positions", lowest=0)
    floats = as_float32(given, x.device)
    options = interpolation, floats.info
    return sample("remap", x, _Remap, options, layout, out, edge, constant, (floats,))


class _Remap(Interpolator):
    path = "ops/remap.comp"
    upright = False
    has_pixel_items = True

    def __init__(
        self, source_size: Pair, dtype: DType, interpolation: str, positions: TensorInfo
    ) -> None:
        super().__init__(interpolation, dtype)
        height, width, _ = positions.shape
        self.output_size, self.inputs = (height, width), (positions,)
        self.defines = {"EVEN_WIDTH": width % 2 == 0, "FAR_PIXELS": FAR}

    def taps_of(self, rows: Array, columns: Array, *inputs: Array) -> tuple[Taps, Taps]:
        # `fmax` turns NaN into the lowest position.
        positions = np.fmin(np.fmax(inputs[0][rows, columns].astype(np.float64), -FAR), FAR)
        across, down = np.rint(positions.T * 2**self.bits).astype(np.int64)
        return self.taps_at(down), self.taps_at(across)


EXAMPLES = [example(remap, "", "uint8", COLOUR, TensorInfo((*GREY, 2), FLOAT32))]

"""The integral image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, real_values, require_arithmetic
from gcbackend.core.quantization import one_scale
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import GREY, USUAL, example
from gcbackend.schedules.builder import PlanBuilder
from gcbackend.schedules.images import Image, result_layout
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.reach import Reach
from gcbackend.schedules.reduce.integral import plan_integral
from gcbackend.schedules.reduce.lines import dequantizer
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor

_SUM_DTYPES = {"u": "uint32", "i": "int32", "f": "float32"}


def integral(x: Any, *, layout: str | None = None, out: Tensor | None = None) -> Tensor:
    """For each pixel, the sum of it and all above and to its left, channel by channel.

    Integers give uint32 or int32 sums, which wrap. Floats and quantised values give float32.
    """
    (x,) = as_tensors(x, out=out)
    return apply(Integral(x.info, layout), x, out=out)


@cached
class Integral(Op):
    name = "integral"

    def __init__(self, info: TensorInfo, layout: str | None) -> None:
        require_arithmetic(info)
        one_scale(info.quantization, "x")
        dtype = _SUM_DTYPES["f" if info.quantization else info.dtype.kind]
        output = TensorInfo(info.shape, dtype, layout=result_layout(info, layout))
        self.inputs, self.outputs = (info,), (output,)
        self._image = Image.of(info, layout)

    def reach(self, axis: int) -> Reach | None:
        summed = self._image.height_axis, self._image.width_axis
        return None if axis in summed else Reach((axis,))

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        plan_integral(builder, self._image, sources[0], dests[0], dequantizer(*self.inputs))

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        values, dtype = inputs[0], outputs[0].dtype
        if dtype.kind == "f":
            values, dtype = real_values(values, self.inputs[0]), np.dtype(np.float64)
        across = values.cumsum(self._image.width_axis, dtype)
        outputs[0][...] = across.cumsum(self._image.height_axis, dtype)


EXAMPLES = [
    example(integral, "", USUAL, GREY),
    example(integral, "frame", "uint8", (1080, 1920, 3)),
    example(integral, "tall", "uint8", (8192, 2048)),
]

"""Otsu's threshold: the one that best separates an image's values into two classes."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from gcbackend.core.arguments import check_plain
from gcbackend.core.bindings import bind, fits
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array
from gcbackend.core.plan import VECTOR_BYTES, Binding, Variant
from gcbackend.expr.operand import Operand
from gcbackend.ops.examples import GREY, example
from gcbackend.schedules.builder import DeclinedError, PlanBuilder
from gcbackend.schedules.count.histogram import (
    BYTE_COUNTS_BYTES,
    LONGEST_LINE,
    bound_counts,
    plan_value_counts,
)
from gcbackend.schedules.op import Op, cached
from gcbackend.tensors.calls import apply, as_tensors
from gcbackend.tensors.tensor import Tensor


def otsu(x: ArrayLike, *, out: Tensor | None = None) -> Tensor:
    """The t for which `x > t` best separates all of a uint8 or uint16 x, as OpenCV finds it.

    It is a 0-d tensor of x's dtype. Variances are compared exactly, and the first maximum wins.
    """
    (x,) = as_tensors(x, out=out)
    check_plain(x, "x")
    check_plain(out, "out")
    return apply(_Otsu(x.info), x, out=out)


class _Stage(IntEnum):
    """As in otsu.comp."""

    WHOLE = 0
    ADDING = 1
    SEARCHING = 2
    CHOOSING = 3


@cached
class _Otsu(Op):
    name = "otsu"

    def __init__(self, x: TensorInfo) -> None:
        if x.dtype not in (np.uint8, np.uint16):
            raise TypeError(f"x has dtype {x.dtype}, but otsu takes uint8 or uint16: cast it")
        if x.size > LONGEST_LINE:
            raise ValueError(f"otsu takes at most {LONGEST_LINE:,} values, got {x.size:,}")
        self.inputs, self.outputs = (x,), (TensorInfo((), x.dtype),)

    def plan(
        self, builder: PlanBuilder, sources: Sequence[Operand], dests: Sequence[Operand]
    ) -> None:
        (x,), (dest,) = sources, dests
        slices, limits = 256 ** (x.view.itemsize - 1), builder.limits
        if dest.expr or not fits(Binding(0, 0, slices * VECTOR_BYTES), limits):
            raise DeclinedError
        counts = builder.temporary(slices * BYTE_COUNTS_BYTES)
        plan_value_counts(builder, x, 0, counts)
        threshold = bind(dest.number, *dest.view.extent, limits)
        parameters = {
            "dest_start": dest.view.offset - threshold.offset,
            "dest_mask": 256**x.view.itemsize - 1,
        }

        def launch(stage: _Stage, span: range, *bindings: Binding) -> None:
            few_registers = builder.tuning.gpu.has_few_registers
            shader = Variant.of("count/otsu.comp", STAGE=stage, FEW_REGISTERS=few_registers)
            builder.launch(shader, {"first_slice": span.start, **parameters}, len(span), bindings)

        parts = list(bound_counts(builder, counts, slices))
        if slices == 1:
            return launch(_Stage.WHOLE, *parts[0], threshold)
        nbytes = slices * VECTOR_BYTES
        sums, splits = (Binding(builder.temporary(nbytes), 0, nbytes) for _ in range(2))
        for part in parts:
            launch(_Stage.ADDING, *part, sums)
        for part in parts:
            launch(_Stage.SEARCHING, *part, splits, sums)
        return launch(_Stage.CHOOSING, range(1), splits, threshold, sums)

    def reference(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        counts = np.bincount(inputs[0].ravel())
        values = np.flatnonzero(counts)
        sizes, sums = counts[values].cumsum().tolist(), (counts[values] * values).cumsum().tolist()
        # The best so far is a fraction of Python's integers, which do not overflow.
        outputs[0][...], best = 0, (0, 1)
        for value, size, total in zip(values, sizes, sums, strict=True):
            rest, gap = sizes[-1] - size, sums[-1] * size - total * sizes[-1]
            if min(size, rest) << 23 >= sizes[-1] and gap**2 * best[1] > best[0] * size * rest:
                outputs[0][...], best = value, (gap**2, size * rest)


EXAMPLES = [example(otsu, "", "uint8 uint16", GREY)]

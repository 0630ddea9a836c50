"""Runs an op's NumPy reference on buffers in host memory."""

from collections.abc import Sequence

import numpy as np

from gcbackend.core.numbers import Array, DType
from gcbackend.core.view import View
from gcbackend.schedules.op import Op


def run_reference(op: Op, buffers: Sequence[Array], views: Sequence[View] | None = None) -> None:
    """There is a buffer and a view for each input and output. By default the views are dense."""
    views = views or [View.dense(info.dtype, info.shape) for info in op.inputs + op.outputs]
    arrays = [
        view._replace(dtype=_plain(view.dtype)).array(buffer)
        for buffer, view in zip(buffers, views, strict=True)
    ]
    inputs, outputs = arrays[: len(op.inputs)], arrays[len(op.inputs) :]
    for place, array in enumerate(inputs):
        if any(np.may_share_memory(array, output) for output in outputs):
            inputs[place] = array.copy()
    results = [np.asarray(output, order="C") for output in outputs]
    # A GPU overflows and makes NaNs in silence.
    with np.errstate(all="ignore"):
        op.reference(inputs, results)
    for output, result in zip(outputs, results, strict=True):
        if result is not output:
            output[...] = result


def _plain(dtype: DType) -> DType:
    """NumPy copies a structure field by field, and would drop the bytes between them."""
    return np.dtype((np.void, dtype.itemsize)) if dtype.fields else dtype

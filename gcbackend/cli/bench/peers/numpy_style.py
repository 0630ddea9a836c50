"""The ops that read the same in every library with NumPy's interface."""

from typing import Any

from gcbackend.cli.bench.cases import MEAN, STD, Case
from gcbackend.cli.bench.contender import Function


def numpy_style(xp: Any, case: Case) -> dict[str, Function]:
    mean, std = xp.asarray(MEAN), xp.asarray(STD)
    cuts = case.cuts
    # Integers would be averaged in float64.
    mean_dtype = None if xp.dtype(case.dtype).kind == "f" else "float32"

    def integral(x: Any) -> Any:
        total = x.dtype.kind + "4"
        return x.cumsum(case.height_axis + 1, total).cumsum(case.height_axis, total)

    return {
        "permute": lambda x: x.transpose(case.axes).copy(),
        "gather": lambda x, indices: xp.take(x, indices, case.axis),
        "concat": lambda *parts: xp.concatenate(parts, case.axis),
        "split": lambda x: [part.copy() for part in xp.split(x, cuts, case.axis)],
        "integral": integral,
        "sum": lambda x: x.sum(case.axes),
        "mean": lambda x: x.mean(case.axes, mean_dtype),
        "max": lambda x: x.max(case.axes),
        "argmax": lambda x: x.argmax(case.axis),
        "cumulative_sum": lambda x: x.cumsum(case.axis),
        # Stable by default in CuPy and JAX.
        "argsort": lambda x: x.argsort(case.axis),
        "relu": lambda x: xp.maximum(x, 0),
        "cast": lambda x: x.astype(case.to),
        "preprocess": lambda x: ((x - mean) / std).astype("float16").transpose(0, 3, 1, 2).copy(),
    }


def stored(xp: Any, values: Any, dtype: Any) -> Any:
    """Float results in the image's dtype."""
    if dtype.kind != "f":
        values = xp.rint(values).clip(xp.iinfo(dtype).min, xp.iinfo(dtype).max)
    return values.astype(dtype, copy=False)

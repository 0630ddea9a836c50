"""JAX, with every case under `jit`."""

import os
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from gcbackend.cli.bench.cases import LUMA, SHARPEN_WEIGHTS, Case, gaussian_weights
from gcbackend.cli.bench.contender import Contender, Function
from gcbackend.cli.bench.peers.numpy_style import numpy_style, stored


class Jax(Contender):
    def __init__(self) -> None:
        # Left alone, JAX takes most of the card's memory and narrows 64-bit inputs.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        jax.config.update("jax_enable_x64", True)
        self.description = f"{jax.__version__} on {jax.devices()[0].device_kind}"

    def upload(self, array: NDArray[Any]) -> Any:
        return jax.device_put(array)

    def function(self, case: Case) -> Function | None:
        functions = numpy_style(jnp, case) | {
            "box": lambda x: _separable(case, x, np.full(case.size, 1 / case.size)),
            "gaussian": lambda x: _separable(case, x, gaussian_weights(case)),
            "dilate": lambda x: _extreme(case, x, jnp.maximum),
            "erode": lambda x: _extreme(case, x, jnp.minimum),
            "sharpen": partial(_sharpen, case),
            "max_pool": lambda x: _pool(case, x, -np.inf, jax.lax.max),
            "avg_pool": lambda x: _pool(case, x, 0, jax.lax.add) / case.size**2,
            "softmax": lambda x: jax.nn.softmax(x, case.axis),
            "histogram": lambda x: jnp.bincount(x.ravel().astype("int32"), length=256),
            "top_k": lambda x: jax.lax.top_k(x, case.count, axis=case.axis),
            "blend": _blend,
            "grey": lambda x: stored(jnp, _weighted(jnp.split(x, 3, -1), np.array(LUMA)), x.dtype),
            "gelu": lambda x: jax.nn.gelu(x, approximate=False),
        }
        if case.interpolation != "area":
            functions["resize"] = partial(_resize, case)
        return jax.jit(functions[case.op]) if case.op in functions else None

    def wait(self, result: Any) -> None:
        jax.block_until_ready(result)


def _shifted(x: Any, axis: int, size: int) -> list[Any]:
    """The image moved to each offset of a window along one axis."""
    padded = jnp.pad(x, [(size // 2 * (a == axis),) * 2 for a in range(x.ndim)], "edge")
    return [jax.lax.slice_in_dim(padded, k, k + x.shape[axis], axis=axis) for k in range(size)]


def _weighted(images: list[Any], weights: NDArray[Any]) -> Any:
    terms = zip(images, weights.flat, strict=True)
    return sum(image.astype("float32") * float(weight) for image, weight in terms if weight)


def _separable(case: Case, x: Any, weights: NDArray[Any]) -> Any:
    sums = x
    for axis in case.filtered_axes:
        sums = _weighted(_shifted(sums, axis, case.size), weights)
    return stored(jnp, sums, x.dtype)


def _extreme(case: Case, x: Any, pick: Function) -> Any:
    for axis in case.filtered_axes:
        x = reduce(pick, _shifted(x, axis, case.size))
    return x


def _sharpen(case: Case, x: Any) -> Any:
    rows = _shifted(x, case.height_axis, 3)
    window = [image for row in rows for image in _shifted(row, case.height_axis + 1, 3)]
    return stored(jnp, _weighted(window, SHARPEN_WEIGHTS), x.dtype)


def _blend(a: Any, b: Any, mask: Any) -> Any:
    weight = mask.astype("float32") / 255
    return stored(jnp, a * (1 - weight) + b * weight, a.dtype)


def _pool(case: Case, x: Any, start: float, combine: Function) -> Any:
    pooled = [axis in case.filtered_axes for axis in range(x.ndim)]
    window, strides = ([n if flag else 1 for flag in pooled] for n in (case.size, case.stride))
    return jax.lax.reduce_window(x, x.dtype.type(start), combine, window, strides, "VALID")


def _resize(case: Case, x: Any) -> Any:
    shape = case.resized(*case.output)
    resized = jax.image.resize(x.astype("float32"), shape, case.interpolation, antialias=False)
    return stored(jnp, resized, x.dtype)

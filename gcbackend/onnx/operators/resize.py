"""Resize, in each of its ways to place and to weigh pixels.

The host works out where each result lies in the source. If `gcb.resize` would look in the same
places, that is one call. Otherwise each axis takes a gather for each tap.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

import gcbackend as gcb
from gcbackend.core.arguments import as_axis, as_choice
from gcbackend.core.numbers import Array
from gcbackend.onnx.operators.elementwise import cast
from gcbackend.onnx.operators.moves import gather
from gcbackend.onnx.operators.order import as_images, combined, in_order
from gcbackend.tensors.tensor import Tensor

_TRANSFORMS = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    "tf_crop_and_resize",
)
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_POLICIES = {"stretch": None, "not_larger": min, "not_smaller": max}


class _Axis(NamedTuple):
    old: int
    new: int
    # The new length before it was rounded.
    exact: float
    # The part of it that "tf_crop_and_resize" takes.
    crop: Sequence[float] = (0, 1)

    def positions(self, transform: str) -> Array:
        """Each is divided last, so that one which is a whole number comes out as one."""
        (old, new, exact, (start, end)), pixels = self, np.arange(self.new, dtype=float)
        if transform == "tf_crop_and_resize":
            shares = pixels / (new - 1) if new > 1 else pixels + 0.5
            return (start + shares * (end - start)) * (old - 1)
        if transform == "align_corners" or (transform == "pytorch_half_pixel" and new == 1):
            return pixels * (old - 1) / max(new - 1, 1)
        if transform == "asymmetric":
            return pixels * old / exact
        centres = (pixels + 0.5) * old / exact
        if transform == "half_pixel_symmetric":
            centres += old / 2 * (1 - new / exact)
        return centres if transform == "tf_half_pixel_for_nn" else centres - 0.5


class _Method(NamedTuple):
    mode: str
    transform: str
    rounding: str
    antialias: bool = False
    exclude_outside: bool = False
    cubic_coefficient: float = -0.75

    def taps(self, axis: _Axis) -> tuple[Array, Array]:
        """The indices and the weights, with a row for each tap."""
        positions = axis.positions(self.transform)
        if self.mode == "nearest":
            # A scale is a float32, by which 1 / 0.1 is a whole number only in that precision.
            indices = _ROUNDINGS[self.rounding](positions.astype(np.float32))[None]
            weights = np.ones_like(indices)
        else:
            stretch = max(axis.old / axis.exact, 1) if self.antialias else 1
            reach = math.ceil(stretch * (1 if self.mode == "linear" else 2))
            indices = np.floor(positions) + np.arange(1 - reach, 1 + reach)[:, None]
            weights = self._weights(np.abs(indices - positions) / stretch)
            if self.exclude_outside:
                weights *= (indices >= 0) & (indices < axis.old)
            weights /= np.maximum(weights.sum(0), np.finfo(float).tiny)
        return np.clip(indices, 0, axis.old - 1).astype(np.int32), weights

    def is_like(self, other: "_Method", axis: _Axis) -> bool:
        """Whether the other takes the same pixels alike, given only the two lengths."""
        mine, theirs = self.taps(axis), other.taps(_Axis(axis.old, axis.new, axis.new))
        return np.array_equal(mine[0], theirs[0]) and np.allclose(mine[1], theirs[1], 0, 1e-6)

    def _weights(self, t: Array) -> Array:
        if self.mode == "linear":
            return np.maximum(1 - t, 0)
        a = self.cubic_coefficient
        near, far = ((a + 2) * t - (a + 3)) * t * t + 1, a * (((t - 5) * t + 8) * t - 4)
        return np.where(t <= 1, near, np.where(t < 2, far, 0))


def resize(
    x: Tensor,
    roi: Sequence[float] | None = None,
    scales: Sequence[float] | None = None,
    sizes: Sequence[int] | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] = (),
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
    opset: int,
) -> Tensor:
    if opset < 11:
        return upsample(x, roi or (), mode=mode)
    method = _Method(
        as_choice(mode, ("nearest", "linear", "cubic"), "mode"),
        as_choice(coordinate_transformation_mode, _TRANSFORMS, "coordinate_transformation_mode"),
        as_choice(nearest_mode, _ROUNDINGS, "nearest_mode"),
        bool(antialias),
        bool(exclude_outside),
        cubic_coeff_a,
    )
    axes = [as_axis(axis, x.ndim) for axis in axes or range(x.ndim)]
    described = _axes([x.shape[axis] for axis in axes], scales, sizes, keep_aspect_ratio_policy)
    if method.transform != "tf_crop_and_resize":
        changed = {
            n: each for n, each in zip(axes, described, strict=True) if each.old != each.exact
        }
        return _resized(x, changed, [method] * x.ndim)
    for axis, each, crop in zip(axes, described, np.reshape(roi or [], (2, -1)).T, strict=True):
        each = each._replace(crop=crop.tolist())
        positions = each.positions(method.transform)
        inside = _laid_along(axis, x, (positions >= 0) & (positions <= each.old - 1))
        outside = gcb.asarray(np.array(extrapolation_value).astype(x.dtype))
        x = in_order(gcb.where, inside, _resized_along(x, axis, each, method), outside)
    return x


def upsample(x: Tensor, scales: Sequence[float], *, mode: str = "nearest") -> Tensor:
    """Resize as it was before opset 11, where the nearest pixel of a shrinking axis is the next."""
    mode = as_choice(mode, ("nearest", "linear"), "mode")
    changed = {n: each for n, each in enumerate(_axes(x.shape, scales)) if each.old != each.exact}
    methods = [_Method(mode, "asymmetric", "ceil" if scale < 1 else "floor") for scale in scales]
    return _resized(x, changed, methods)


def _axes(
    lengths: Sequence[int],
    scales: Sequence[float] | None,
    sizes: Sequence[int] | None = None,
    policy: str = "stretch",
) -> list[_Axis]:
    given = sizes or scales or ()
    pairs = list(zip(lengths, given, strict=False))
    if len(given) != len(lengths) or not all(0 < new < math.inf for old, new in pairs if old):
        raise ValueError(f"it needs {len(lengths)} positive scales or sizes, got {given}")
    if not sizes:
        return [_Axis(old, int(np.float32(old * scale)), old * scale) for old, scale in pairs]
    if choose := _POLICIES[as_choice(policy, _POLICIES, "keep_aspect_ratio_policy")]:
        scale = choose(new / old for old, new in pairs)
        return [_Axis(old, int(old * scale + 0.5), old * scale) for old in lengths]
    return [_Axis(old, int(new), new) for old, new in pairs]


def _resized(x: Tensor, changed: dict[int, _Axis], methods: Sequence[_Method]) -> Tensor:
    if x.ndim == 4 and changed and set(changed) <= {2, 3} and x.size:
        size = [changed[n].new if n in changed else x.shape[n] for n in (2, 3)]
        mode = methods[0].mode
        for transform in "half_pixel", "align_corners":
            ours = _Method(mode, transform, "round_prefer_ceil")
            if min(size) and all(methods[n].is_like(ours, axis) for n, axis in changed.items()):
                resize = functools.partial(gcb.resize, size=size, interpolation=mode)
                aligned = transform == "align_corners"
                return as_images(functools.partial(resize, align_corners=aligned), x)
    for n, axis in changed.items():
        x = _resized_along(x, n, axis, methods[n])
    return x


def _resized_along(x: Tensor, number: int, axis: _Axis, method: _Method) -> Tensor:
    indices, weights = method.taps(axis)
    taps = [gather(x, row, axis=number) for row in indices]
    if method.mode == "nearest":
        return taps[0]
    factors = [_laid_along(number, x, row.astype(np.float32)) for row in weights]
    total = combined(gcb.add, map(functools.partial(in_order, gcb.multiply), taps, factors))
    return cast(total, x.dtype) if x.dtype.kind == "f" else gcb.cast(total, x.dtype)


def _laid_along(axis: int, x: Tensor, values: Array) -> Tensor:
    return gcb.asarray(values.reshape(-1, *[1] * (x.ndim - 1 - axis)))

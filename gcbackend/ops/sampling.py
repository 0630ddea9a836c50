"""What the calls of all samplers share."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from gcbackend.core.arguments import as_integers, check_plain
from gcbackend.core.info import TensorInfo, described
from gcbackend.core.numbers import FLOAT32, Array, is_castable
from gcbackend.core.quantization import on_axis
from gcbackend.core.view import View
from gcbackend.ops.cast import cast
from gcbackend.ops.constants import constant_input
from gcbackend.runtime.device import Device
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.op import cached
from gcbackend.schedules.sample.op import Sample
from gcbackend.schedules.sample.sampler import LONGEST_SIDE, Pair, Sampler
from gcbackend.tensors import transfers
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
from gcbackend.tensors.storage import view_of
from gcbackend.tensors.tensor import Tensor


def sample(
    name: str,
    x: Any,
    build: Callable[..., Sampler],
    options: Sequence[Hashable],
    layout: str | None,
    out: Tensor | None,
    border: Border = Border.REPLICATE,
    constant: Any = None,
    inputs: Sequence[Tensor] = (),
) -> Tensor:
    """Run the sampler `build((height, width), dtype, *options)`, which has its own `inputs`."""
    x, colour = as_image_tensor(x, out, constant), None
    if border is Border.CONSTANT:
        quantization = x.quantization
        if constant is not None or (quantization and quantization.axis is not None):
            axis = Image.of(x.info, layout).layout.find("C")
            colour = constant_input(constant, x, None if axis < 0 else axis)
            inputs = *inputs, colour
    colour_info = None if colour is None else colour.info
    op = Sample(name, x.info, layout, border, colour_info, quantization_of(out), build, *options)
    return apply(op, x, *inputs, out=out)


def as_image_tensor(x: Any, out: Tensor | None, *values: Any) -> Tensor:
    """An array goes to the device of `out`, or of a value that is a tensor."""
    if isinstance(x, Tensor) and out is None:
        return x
    return as_tensors(x, *[value for value in values if isinstance(value, Tensor)], out=out)[0]


def as_batch(x: Tensor, layout: str | None) -> Tensor:
    """The images with a batch axis, which is first, and a layout that says so."""
    info, view = _batched(x.info, layout, view_of(x))
    return x._seen_as(info, view)


@cached
def _batched(info: TensorInfo, layout: str | None, view: View) -> tuple[TensorInfo, View]:
    layout, shape, quantization = Image.of(info, layout).layout, info.shape, info.quantization
    if "N" not in layout:
        layout, shape = f"N{layout}", (1, *shape)
        view = view._replace(shape=shape, strides=(0, *view.strides))
        if quantization and quantization.axis is not None:
            quantization = on_axis(quantization, quantization.axis + 1)
    return TensorInfo(shape, info.dtype, quantization, layout), view


def check_real(values: Array | Tensor, name: str) -> None:
    """Refuse coordinates that are not plain numbers."""
    if isinstance(values, Tensor):
        check_plain(values, name)
        is_real = is_castable(values.dtype) and values.dtype.kind != "b"
    else:
        is_real = values.dtype.kind in "fiu"
    if not is_real:
        raise TypeError(f"{name} must hold real numbers, got dtype {values.dtype}")


def as_float32(values: Array | Tensor, device: Device) -> Tensor:
    """Coordinates as an input. What is too large for a float32 becomes infinite."""
    if isinstance(values, Tensor):
        return values if values.dtype == FLOAT32 else cast(values, FLOAT32)
    with np.errstate(over="ignore"):
        memory = transfers.constant(values, device, FLOAT32)
    return Tensor(described(values.shape, FLOAT32), device, memory)


def as_pair(value: Any, name: str, *, lowest: int = 1, or_number: bool = False) -> Pair:
    numbers = as_integers(value, name)
    if or_number and len(numbers) == 1:
        numbers *= 2
    if len(numbers) != 2 or min(numbers) < lowest or max(numbers) > LONGEST_SIDE:
        form = "a number or a (height, width) pair" if or_number else "a (height, width) pair"
        raise ValueError(f"{name} must be {form}, from {lowest} to {LONGEST_SIDE}; got {value!r}")
    return numbers[0], numbers[1]

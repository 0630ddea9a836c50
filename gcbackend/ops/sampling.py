"""What the calls of resize, the warps, pyr_down and the pools share."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from gcbackend.core.arguments import as_integers
from gcbackend.ops.constants import constant_input
from gcbackend.schedules.borders import Border
from gcbackend.schedules.images import Image
from gcbackend.schedules.sample.op import Sample
from gcbackend.schedules.sample.sampler import LONGEST_SIDE, Pair, Sampler
from gcbackend.tensors.calls import apply, as_tensors, quantization_of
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
    described = None if colour is None else colour.info
    op = Sample(name, x.info, layout, border, described, quantization_of(out), build, *options)
    return apply(op, x, *inputs, out=out)


def as_image_tensor(x: Any, out: Tensor | None, *values: Any) -> Tensor:
    """An array goes to the device of `out`, or of a value that is a tensor."""
    if isinstance(x, Tensor) and out is None:
        return x
    return as_tensors(x, *[value for value in values if isinstance(value, Tensor)], out=out)[0]


def as_pair(value: Any, name: str, *, lowest: int = 1, or_number: bool = False) -> Pair:
    numbers = as_integers(value, name)
    if or_number and len(numbers) == 1:
        numbers *= 2
    if len(numbers) != 2 or min(numbers) < lowest or max(numbers) > LONGEST_SIDE:
        form = "a number or a (height, width) pair" if or_number else "a (height, width) pair"
        raise ValueError(f"{name} must be {form}, from {lowest} to {LONGEST_SIDE}; got {value!r}")
    return numbers[0], numbers[1]

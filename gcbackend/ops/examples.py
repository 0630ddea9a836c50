"""Typical calls of an operator. Each file here lists its own as `EXAMPLES`.

`gcbackend compile --all` builds the shaders that their plans use.
"""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from gcbackend.core.info import TensorInfo

Shape = tuple[int, ...]

GREY, ODD, COLOUR = (480, 640), (479, 637), (1, 480, 640, 3)
VOLUME = (16, 120, 160)
# Sets of dtypes. "quantised" is int8 with a scale.
WIDTHS = "uint8 float16 float32"
USUAL = "uint8 float32"
ARITHMETIC = "uint8 int16 int32 float16 float32 quantised"
REAL = "float16 float32 quantised"


class Example(NamedTuple):
    name: str
    # Takes a tensor for each input.
    call: Callable[..., Any]
    dtypes: str
    # Shapes take each of the dtypes in turn.
    inputs: tuple[Shape | TensorInfo, ...]


def example(
    function: Callable[..., Any],
    variant: str,
    dtypes: str,
    /,
    *inputs: Shape | TensorInfo,
    **arguments: Any,
) -> Example:
    """`variant`, which may be empty, tells the examples of one function apart."""
    name = f"{function.__name__}-{variant}" if variant else function.__name__
    return Example(name, with_arguments(function, arguments), dtypes, inputs)


def with_arguments(function: Callable[..., Any], arguments: dict[str, Any]) -> Callable[..., Any]:
    """The function with all but its tensors given."""

    def call(*tensors: Any) -> Any:
        takes_a_list = "tensors" in inspect.signature(function).parameters
        return function(tensors, **arguments) if takes_a_list else function(*tensors, **arguments)

    return call

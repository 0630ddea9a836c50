"""Asks a driver for IEEE 754 floats, which Vulkan gives only to a shader that says so.

The modes are an extension. They are added as a pipeline is built, so that cached and exported
SPIR-V suits any device.
"""

from array import array
from typing import NamedTuple

from gcbackend.runtime.vulkan import _native

_HEADER_WORDS = 5
_EXTENSION, _ENTRY_POINT, _EXECUTION_MODE, _CAPABILITY = 10, 15, 16, 17
_EXTENSION_NAME = array("I", b"SPV_KHR_float_controls\0\0")


class Mode(NamedTuple):
    capability: int
    execution_mode: int
    width: int


def modes_for(facts: "_native.Facts") -> tuple[Mode, ...]:
    """RoundingModeRTE and SignedZeroInfNanPreserve for float32, where the device has them."""
    offered = facts["nearest_even_widths"]
    widths = [] if 32 not in offered else offered if facts["widths_round_alike"] else [32]
    preserving = [Mode(4466, 4461, 32)] if facts["preserves_specials"] else []
    return *(Mode(4467, 4462, width) for width in widths), *preserving


def with_modes(spirv: bytes, modes: tuple[Mode, ...]) -> bytes:
    if not modes:
        return spirv
    words = array("I", spirv)
    # A module has capabilities, then extensions, and later its entry point and then its modes.
    start = _HEADER_WORDS
    while words[start] & 0xFFFF == _CAPABILITY:
        start += words[start] >> 16
    entry = start
    while words[entry] & 0xFFFF != _ENTRY_POINT:
        entry += words[entry] >> 16
    end, function = entry + (words[entry] >> 16), words[entry + 2]

    module = words[:start]
    for capability in sorted({mode.capability for mode in modes}):
        module += _instruction(_CAPABILITY, capability)
    module += _instruction(_EXTENSION, *_EXTENSION_NAME) + words[start:end]
    for mode in modes:
        module += _instruction(_EXECUTION_MODE, function, mode.execution_mode, mode.width)
    return (module + words[end:]).tobytes()


def _instruction(opcode: int, *operands: int) -> "array[int]":
    return array("I", [(1 + len(operands)) << 16 | opcode, *operands])

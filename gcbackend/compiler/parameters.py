"""Turn named values into the bytes of a shader's parameter block."""

import re
from array import array
from collections.abc import Mapping, Sequence
from operator import index
from typing import Any, NamedTuple

from gcbackend.compiler.reflection import Field
from gcbackend.core.errors import ShaderError
from gcbackend.core.integers import round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter

# The types that std140 and std430 lay out alike, as consecutive words.
_PACKABLE = re.compile(r"u?int|float|[iu]?vec(?P<width>[234])|[iu]?vec4\[(?P<length>\d+)\]")


class _FieldPlace(NamedTuple):
    """A field's place in the block, in words."""

    name: str
    start: int
    words: int
    is_float: bool


class Packer:
    """Knows where each of a block's fields lies."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._slots = list(map(_slot_of, fields))
        end = max((slot.start + slot.words for slot in self._slots), default=0)
        self._words = round_up(end * WORD_BYTES, VECTOR_BYTES) // WORD_BYTES

    def pack(self, parameters: Mapping[str, Parameter]) -> bytes:
        block = [0] * self._words
        for name, start, words, is_float in self._slots:
            if name not in parameters:
                raise ValueError(f"the shader's parameter {name!r} was given no value")
            value: Any = parameters[name]
            if type(value) is int and not is_float:
                block[start] = value & 0xFFFFFFFF
                continue
            values = value if hasattr(value, "__len__") else (value,)
            if len(values) > words:
                raise ValueError(f"parameter {name!r} holds {words} numbers, got {len(values)}")
            for number in array("I", array("f", values).tobytes()) if is_float else values:
                block[start] = index(number) & 0xFFFFFFFF
                start += 1
        return array("I", block).tobytes()


def _slot_of(field: Field) -> _FieldPlace:
    if not (match := _PACKABLE.fullmatch(field.type)):
        raise ShaderError(
            f"parameter {field.name!r} is a {field.type}: use a 32-bit scalar or vector, "
            "or an array of four-component vectors"
        )
    words = 4 * int(match["length"]) if match["length"] else int(match["width"] or 1)
    is_float = field.type.startswith(("float", "vec"))
    return _FieldPlace(field.name, field.offset // WORD_BYTES, words, is_float)

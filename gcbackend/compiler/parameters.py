"""Turn named values into the bytes of a shader's parameter block."""

import re
from array import array
from collections.abc import Mapping, Sequence
from operator import index
from struct import Struct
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
        slots = list(map(_slot_of, fields))
        # Plain tuples unpack several times faster than named ones.
        self._slots = [(*slot,) for slot in slots]
        end = max((slot.start + slot.words for slot in slots), default=0)
        self._words = round_up(end * WORD_BYTES, VECTOR_BYTES) // WORD_BYTES
        self._block = Struct(f"{self._words}I")
        self.nbytes = self._block.size

    def pack(self, parameters: Mapping[str, Parameter]) -> bytes:
        block: list[Any] = [0] * self._words
        for name, start, words, is_float in self._slots:
            try:
                value: Any = parameters[name]
            except KeyError:
                raise ValueError(f"the shader's parameter {name!r} was given no value") from None
            if type(value) is int and not is_float:
                block[start] = value
                continue
            values = value if type(value) is tuple or hasattr(value, "__len__") else (value,)
            if (count := len(values)) > words:
                raise ValueError(f"parameter {name!r} holds {words} numbers, got {count}")
            if is_float:
                values = array("I", array("f", values).tobytes())
            block[start : start + count] = values
        return self._block.pack(*[number & 0xFFFFFFFF for number in map(index, block)])


def _slot_of(field: Field) -> _FieldPlace:
    if not (match := _PACKABLE.fullmatch(field.type)):
        raise ShaderError(
            f"parameter {field.name!r} is a {field.type}: use a 32-bit scalar or vector, "
            "or an array of four-component vectors"
        )
    words = 4 * int(match["length"]) if match["length"] else int(match["width"] or 1)
    is_float = field.type.startswith(("float", "vec"))
    return _FieldPlace(field.name, field.offset // WORD_BYTES, words, is_float)

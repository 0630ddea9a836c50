"""A reader for the declarations at the head of a SPIR-V module."""

import operator
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import IntEnum

from gcbackend.core.errors import ShaderError
from gcbackend.core.integers import round_up

_HEADER_WORDS = 5
_LOCAL_SIZE_MODE = 17


class Opcode(IntEnum):
    NAME = 5
    MEMBER_NAME = 6
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    BOOL = 20
    INT = 21
    FLOAT = 22
    VECTOR = 23
    MATRIX = 24
    IMAGE = 25
    ARRAY = 28
    RUNTIME_ARRAY = 29
    STRUCT = 30
    POINTER = 32
    TRUE = 41
    FALSE = 42
    CONSTANT = 43
    COMPOSITE = 44
    SPEC_TRUE = 48
    SPEC_FALSE = 49
    SPEC_CONSTANT = 50
    SPEC_COMPOSITE = 51
    SPEC_OPERATION = 52
    FUNCTION = 54
    VARIABLE = 59
    DECORATE = 71
    MEMBER_DECORATE = 72
    COMPOSITE_EXTRACT = 81


class Decoration(IntEnum):
    BUFFER_BLOCK = 3
    NON_WRITABLE = 24
    NON_READABLE = 25
    BINDING = 33
    SET = 34
    OFFSET = 35


class StorageClass(IntEnum):
    WORKGROUP = 4
    PUSH_CONSTANT = 9
    STORAGE_BUFFER = 12


# What an array's length may do with specialisation constants, by opcode. A pair is the unsigned
# and the signed form.
_ARITHMETIC: dict[int, Callable[..., int]] = {
    128: operator.add,
    130: operator.sub,
    132: operator.mul,
    **dict.fromkeys((134, 135), operator.floordiv),
    **dict.fromkeys((137, 139), operator.mod),
    169: lambda condition, yes, no: yes if condition else no,
    170: operator.eq,
    171: operator.ne,
    **dict.fromkeys((172, 173), operator.gt),
    **dict.fromkeys((174, 175), operator.ge),
    **dict.fromkeys((176, 177), operator.lt),
    **dict.fromkeys((178, 179), operator.le),
    **dict.fromkeys((194, 195), operator.rshift),
    196: operator.lshift,
    197: operator.or_,
    198: operator.xor,
    199: operator.and_,
}
_SCALAR_NAMES = {"float32_t": "float", "float64_t": "double", "int32_t": "int", "uint32_t": "uint"}
_PREFIXES = {"float": "", "double": "d", "int": "i", "uint": "u", "bool": "b"}


class Module:
    """Names and decorations are kept by id, or by (id, index) for a structure's member."""

    def __init__(self, code: bytes) -> None:
        self.entry_point = ""
        self.local_size: tuple[int, ...] = (1, 1, 1)
        self._names: dict[int | tuple[int, int], list[int]] = {}
        self.decorations: dict[int | tuple[int, int], dict[int, int]] = defaultdict(dict)
        # Types and constants: the opcode, then the operands after the id.
        self.definitions: dict[int, tuple[int, ...]] = {}
        # The id, the type pointed to and the storage class.
        self.variables: list[tuple[int, int, int]] = []

        words, at = array("I", code), _HEADER_WORDS
        while at < len(words) and (opcode := words[at] & 0xFFFF) != Opcode.FUNCTION:
            end = at + (words[at] >> 16)
            self._note(opcode, words[at + 1 : end].tolist())
            at = end

    def _note(self, opcode: int, operands: list[int]) -> None:
        match opcode, *operands:
            case Opcode.NAME, target, *text:
                self._names[target] = text
            case Opcode.MEMBER_NAME, target, member, *text:
                self._names[target, member] = text
            case Opcode.DECORATE, target, decoration, *values:
                self.decorations[target][decoration] = values[0] if values else 0
            case Opcode.MEMBER_DECORATE, target, member, decoration, *values:
                self.decorations[target, member][decoration] = values[0] if values else 0
            case Opcode.ENTRY_POINT, _, _, *text:
                self.entry_point = _string(text)
            case Opcode.EXECUTION_MODE, _, mode, *size if mode == _LOCAL_SIZE_MODE:
                self.local_size = tuple(size)
            case Opcode.VARIABLE, pointer, result, storage, *_:
                self.variables.append((result, self.definitions[pointer][2], storage))
            case _, result, *rest if Opcode.BOOL <= opcode <= Opcode.POINTER:
                self.definitions[result] = (opcode, *rest)
            case _, _, result, *rest if Opcode.TRUE <= opcode <= Opcode.SPEC_OPERATION:
                self.definitions[result] = (opcode, *rest)

    def name(self, target: int | tuple[int, int]) -> str:
        return _string(self._names.get(target, ()))

    def element(self, type_id: int) -> int:
        """The type that is left when arrays are taken off."""
        opcode, *operands = self.definitions.get(type_id, (0,))
        return (
            self.element(operands[0]) if opcode in (Opcode.ARRAY, Opcode.RUNTIME_ARRAY) else type_id
        )

    def members(self, type_id: int) -> Sequence[int]:
        opcode, *operands = self.definitions.get(type_id, (0,))
        return operands if opcode == Opcode.STRUCT else ()

    def type_name(self, type_id: int) -> str:
        """The type as GLSL spells it."""
        match self.definitions[type_id]:
            case Opcode.INT, bits, signed:
                name = f"{'int' if signed else 'uint'}{bits}_t"
            case Opcode.FLOAT, bits:
                name = f"float{bits}_t"
            case Opcode.VECTOR, component, count:
                scalar = self.type_name(component)
                name = f"{_PREFIXES.get(scalar, scalar[0] + scalar.strip('floatuin_'))}vec{count}"
            case Opcode.MATRIX, column, columns:
                prefix, rows = self.type_name(column).split("vec")
                name = f"{prefix}mat{columns}" + ("" if int(rows) == columns else f"x{rows}")
            case Opcode.ARRAY, element, length:
                base, bracket, inner = self.type_name(element).partition("[")
                name = f"{base}[{self.integer(length)}]{bracket}{inner}"
            case Opcode.POINTER, _, pointee:
                name = self.name(pointee)
            case _:
                name = self.name(type_id)
        return _SCALAR_NAMES.get(name, name)

    def layout(self, type_id: int) -> tuple[int, int]:
        """The size and the alignment of a type under std430."""
        match self.definitions[type_id]:
            case Opcode.INT | Opcode.FLOAT, bits, *_:
                return bits // 8, bits // 8
            case Opcode.VECTOR, component, count:
                size, _ = self.layout(component)
                return size * count, size * round_up(count, 2)
            case (Opcode.MATRIX | Opcode.ARRAY) as opcode, element, length:
                size, alignment = self.layout(element)
                count = self.integer(length) if opcode == Opcode.ARRAY else length
                return round_up(size, alignment) * count, alignment
            case Opcode.STRUCT, *members:
                alignment = max(self.layout(member)[1] for member in members)
                return round_up(self.extent(members), alignment), alignment
            case Opcode.POINTER, *_:
                return 8, 8
            case _:
                return 4, 4

    def extent(self, type_ids: Sequence[int]) -> int:
        """The bytes that values of these types take, one after another."""
        end = 0
        for size, alignment in map(self.layout, type_ids):
            end = round_up(end, alignment) + size
        return end

    def integer(self, constant: int) -> int:
        """A constant's value. Specialisation constants have their defaults."""
        match self.definitions[constant]:
            case Opcode.CONSTANT | Opcode.SPEC_CONSTANT, value, *_:
                return value
            case [opcode]:
                return opcode in (Opcode.TRUE, Opcode.SPEC_TRUE)
            case Opcode.SPEC_OPERATION, Opcode.COMPOSITE_EXTRACT, composite, index:
                return self.integer(self.definitions[composite][1 + index])
            case Opcode.SPEC_OPERATION, opcode, *operands if opcode in _ARITHMETIC:
                return _ARITHMETIC[opcode](*map(self.integer, operands)) % (1 << 32)
            case _:
                raise ShaderError("an array's length is too intricate to reflect: simplify it")


def _string(words: Sequence[int]) -> str:
    return array("I", words).tobytes().partition(b"\0")[0].decode(errors="replace")

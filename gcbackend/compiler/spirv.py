"""A SPIR-V module's instructions, and a reader for the declarations at its head."""

import operator
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum

from gcbackend.core.errors import ShaderError
from gcbackend.core.integers import round_up

HEADER_WORDS = 5
_LOCAL_SIZE_MODE = 17
_WORKGROUP_SIZE_BUILT_IN = 25

# The opcode, and then the operands.
Instruction = list[int]


class Opcode(IntEnum):
    UNDEF = 1
    NAME = 5
    MEMBER_NAME = 6
    EXTENSION = 10
    EXTENDED = 12
    ENTRY_POINT = 15
    EXECUTION_MODE = 16
    CAPABILITY = 17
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
    CALL = 57
    VARIABLE = 59
    LOAD = 61
    STORE = 62
    COPY_MEMORY = 63
    ACCESS_CHAIN = 65
    IN_BOUNDS_ACCESS_CHAIN = 66
    ARRAY_LENGTH = 68
    DECORATE = 71
    MEMBER_DECORATE = 72
    COMPOSITE_EXTRACT = 81
    COPY_OBJECT = 83
    SUBTRACT = 130
    SELECT = 169
    UNSIGNED_LESS = 176
    ATOMIC_LOAD = 227
    ATOMIC_STORE = 228
    ATOMIC_EXCHANGE = 229
    ATOMIC_XOR = 242
    PHI = 245
    LOOP_MERGE = 246
    SELECTION_MERGE = 247
    LABEL = 248
    BRANCH = 249
    BRANCH_IF = 250


class Decoration(IntEnum):
    SPEC_ID = 1
    BUFFER_BLOCK = 3
    ROW_MAJOR = 4
    ARRAY_STRIDE = 6
    MATRIX_STRIDE = 7
    BUILT_IN = 11
    NON_WRITABLE = 24
    NON_READABLE = 25
    BINDING = 33
    SET = 34
    OFFSET = 35


class StorageClass(IntEnum):
    INPUT = 1
    WORKGROUP = 4
    PRIVATE = 6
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

        for instruction in instructions(code):
            if instruction[0] == Opcode.FUNCTION:
                break
            self._note(instruction)
        for constant, decorations in self.decorations.items():
            if decorations.get(Decoration.BUILT_IN) == _WORKGROUP_SIZE_BUILT_IN:
                assert isinstance(constant, int)
                self.local_size = tuple(map(self.integer, self.definitions[constant][1:]))

    def _note(self, instruction: Instruction) -> None:
        opcode = instruction[0]
        match instruction:
            case Opcode.NAME, target, *text:
                self._names[target] = text
            case Opcode.MEMBER_NAME, target, member, *text:
                self._names[target, member] = text
            case Opcode.DECORATE, target, decoration, *values:
                self.decorations[target][decoration] = values[0] if values else 0
            case Opcode.MEMBER_DECORATE, target, member, decoration, *values:
                self.decorations[target, member][decoration] = values[0] if values else 0
            case Opcode.ENTRY_POINT, _, _, *text:
                self.entry_point = string_of(text)
            case Opcode.EXECUTION_MODE, _, mode, *size if mode == _LOCAL_SIZE_MODE:
                self.local_size = tuple(size)
            case Opcode.VARIABLE, pointer, result, storage, *_:
                self.variables.append((result, self.definitions[pointer][2], storage))
            case _, result, *rest if Opcode.BOOL <= opcode <= Opcode.POINTER:
                self.definitions[result] = (opcode, *rest)
            case _, _, result, *rest if Opcode.TRUE <= opcode <= Opcode.SPEC_OPERATION:
                self.definitions[result] = (opcode, *rest)

    def name(self, target: int | tuple[int, int]) -> str:
        return string_of(self._names.get(target, ()))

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


def instructions(code: bytes) -> Iterator[Instruction]:
    words, at = array("I", code), HEADER_WORDS
    while at < len(words):
        end = at + (words[at] >> 16)
        if not at < end <= len(words):
            raise ValueError(f"the instruction at word {at} is cut short")
        yield [words[at] & 0xFFFF, *words[at + 1 : end]]
        at = end


def assembled(header: Sequence[int], body: Iterable[Instruction]) -> bytes:
    words = array("I", header)
    for opcode, *operands in body:
        words.extend([(1 + len(operands)) << 16 | opcode, *operands])
    return words.tobytes()


def string_of(words: Sequence[int]) -> str:
    return array("I", words).tobytes().partition(b"\0")[0].decode(errors="replace")

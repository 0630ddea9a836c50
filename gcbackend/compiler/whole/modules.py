"""Checks a whole shader's SPIR-V, and edits its declarations."""

from array import array
from collections.abc import Mapping, Sequence
from typing import Any

from gcbackend.compiler.library import Library
from gcbackend.compiler.spirv import (
    HEADER_WORDS,
    Decoration,
    Instruction,
    Module,
    Opcode,
    instructions,
    string_of,
)
from gcbackend.compiler.whole.interface import converted, scalar_dtype
from gcbackend.core.errors import ShaderError
from gcbackend.core.plan import WORD_BYTES

_MAGIC = 0x07230203
_NEWEST_VERSION = 0x10300
_COMPUTE_MODEL = 5
_MAIN = array("I", b"main\0\0\0\0").tolist()
# Those that a device may enable, and the likeliest of the others.
_CAPABILITIES = {
    0: "Matrix",
    1: "Shader",
    9: "Float16",
    10: "Float64",
    11: "Int64",
    12: "Int64Atomics",
    22: "Int16",
    39: "Int8",
    61: "GroupNonUniform",
    62: "GroupNonUniformVote",
    63: "GroupNonUniformArithmetic",
    64: "GroupNonUniformBallot",
    65: "GroupNonUniformShuffle",
    66: "GroupNonUniformShuffleRelative",
    67: "GroupNonUniformClustered",
    68: "GroupNonUniformQuad",
    4433: "StorageBuffer16BitAccess",
    4434: "UniformAndStorageBuffer16BitAccess",
    4435: "StoragePushConstant16",
    4448: "StorageBuffer8BitAccess",
    4449: "UniformAndStorageBuffer8BitAccess",
    4450: "StoragePushConstant8",
}
# These need nothing of a device but their capabilities.
_EXTENSIONS = (
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
)


def is_spirv(data: bytes) -> bool:
    return _MAGIC in (int.from_bytes(data[:4], "little"), int.from_bytes(data[:4], "big"))


def checked(data: bytes) -> bytes:
    """A valid module with one compute shader, in this machine's byte order."""
    if not is_spirv(data):
        raise ShaderError("these bytes are not SPIR-V: give GLSL as a str, or a file as a Path")
    if len(data) % WORD_BYTES or len(data) < HEADER_WORDS * WORD_BYTES:
        raise ShaderError(f"this SPIR-V is cut short, at {len(data)} bytes")
    words = array("I", data)
    if words[0] != _MAGIC:
        words.byteswap()
    if words[1] > _NEWEST_VERSION:
        version = f"{words[1] >> 16}.{words[1] >> 8 & 255}"
        raise ShaderError(f"this is SPIR-V {version}, but 1.3 is the newest: compile for vulkan1.1")
    code = words.tobytes()
    try:
        models = [each[1:2] for each in instructions(code) if each[0] == Opcode.ENTRY_POINT]
    except ValueError as error:
        raise ShaderError(f"this SPIR-V is damaged: {error}") from None
    if models != [[_COMPUTE_MODEL]]:
        raise ShaderError("this SPIR-V must have one entry point, which is a compute shader")
    # With no validator at hand, what cannot be read is still refused later.
    if isinstance(library := Library.find(), Library) and (fault := library.fault_in(code)):
        raise ShaderError(f"this is not valid SPIR-V for Vulkan 1.1: {fault}")
    return code


def needs_of(body: Sequence[Instruction]) -> frozenset[str]:
    """The capabilities and extensions that a device must have."""
    needs = set()
    for opcode, *operands in body:
        if opcode == Opcode.CAPABILITY:
            needs.add(_CAPABILITIES.get(operands[0], f"capability {operands[0]}"))
        elif opcode == Opcode.EXTENSION:
            needs.add(string_of(operands))
    return frozenset(needs.difference(_EXTENSIONS))


def specialise(body: Sequence[Instruction], module: Module, values: Mapping[Any, Any]) -> None:
    """Make these the defaults of specialisation constants, which are given by name or by id."""
    ids = {
        each[2]: module.decorations[each[2]].get(Decoration.SPEC_ID)
        for each in body
        if Opcode.SPEC_TRUE <= each[0] <= Opcode.SPEC_CONSTANT
    }
    known: dict[Any, int] = {n: n for n in ids.values() if n is not None}
    known |= {module.name(x): n for x, n in ids.items() if n is not None and module.name(x)}
    for key in values:
        if key not in known:
            names = ", ".join(sorted(map(repr, known))) or "none"
            raise ValueError(f"there is no specialisation constant {key!r}; the shader has {names}")
    keys = {known[key]: key for key in values}
    for each in body:
        if Opcode.SPEC_TRUE <= each[0] <= Opcode.SPEC_CONSTANT and (n := ids[each[2]]) in keys:
            dtype, key = scalar_dtype(module, each[1]), keys[n or 0]
            value = converted(values[key], dtype, (), f"constant {key!r} ({dtype})")
            if dtype.kind == "b":
                each[0] = Opcode.SPEC_TRUE if value else Opcode.SPEC_FALSE
            else:
                # A narrow integer fills its word as its sign says.
                fill = b"\xff" if dtype.kind == "i" and value < 0 else b"\0"
                each[3:] = array("I", value.tobytes().ljust(WORD_BYTES, fill))


def rebind(body: Sequence[Instruction], numbers: Mapping[int, int]) -> None:
    """Give these variables new bindings in set 0, and call the entry point `main`."""
    for each in body:
        match each:
            case Opcode.DECORATE, variable, Decoration.SET, _ if variable in numbers:
                each[3] = 0
            case Opcode.DECORATE, variable, Decoration.BINDING, _ if variable in numbers:
                each[3] = numbers[variable]
            case Opcode.ENTRY_POINT, _, _, *rest:
                name_words = array("I", rest).tobytes().index(b"\0") // WORD_BYTES + 1
                each[3 : 3 + name_words] = _MAIN

"""What a host must know to run a shader, as read from its SPIR-V."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from gcbackend.compiler.glslang import TargetEnv
from gcbackend.compiler.spirv import Decoration, Module, Opcode, StorageClass

SCHEMA = 1

# OpenGL ES has no push constants; the uniform block of this name stands in for them.
PARAMETER_BLOCK = "Parameters"
# Which operand of an image type says how it is read, and what that is for a storage image.
_SAMPLED_OPERAND, _WITHOUT_A_SAMPLER = 5, 2

Access = Literal["read", "write", "read_write"]


@dataclass(frozen=True)
class Resource:
    """A buffer or an image, under its instance name or else its block's."""

    name: str
    set: int
    binding: int
    access: Access


@dataclass(frozen=True)
class Field:
    """A member of the parameter block. `type` is spelled as in GLSL: `uint`, `vec4[2]`."""

    name: str
    type: str
    offset: int


@dataclass(frozen=True)
class Reflection:
    entry_point: str
    local_size: tuple[int, ...]
    bindings: tuple[Resource, ...]
    parameters: tuple[Field, ...]
    shared_bytes: int

    def as_json(self) -> dict[str, Any]:
        return {"schema": SCHEMA, **asdict(self)}


def reflect(spirv: bytes, target: TargetEnv) -> Reflection:
    module = Module(spirv)
    bindings, parameters, shared = [], [], []
    for variable, type_id, storage in module.variables:
        block = module.element(type_id)
        if storage == StorageClass.WORKGROUP:
            shared.append(type_id)
        elif holds_parameters(module, block, storage, target):
            parameters = _fields(module, block)
        elif is_buffer(module, block, storage) or _is_storage_image(module, block):
            bindings.append(_resource(module, variable, block, _access(module, variable, block)))
        elif Decoration.SET in module.decorations[variable]:
            bindings.append(_resource(module, variable, block, "read"))
    bindings.sort(key=lambda resource: (resource.set, resource.binding))
    return Reflection(
        module.entry_point,
        module.local_size,
        tuple(bindings),
        tuple(parameters),
        module.extent(shared),
    )


def is_buffer(module: Module, block: int, storage: int) -> bool:
    is_old_form = Decoration.BUFFER_BLOCK in module.decorations[block]
    return storage == StorageClass.STORAGE_BUFFER or is_old_form


def holds_parameters(module: Module, block: int, storage: int, target: TargetEnv) -> bool:
    if target == "gles3.1":
        return module.name(block) == PARAMETER_BLOCK and not is_buffer(module, block, storage)
    return storage == StorageClass.PUSH_CONSTANT


def _fields(module: Module, block: int) -> list[Field]:
    return [
        Field(
            module.name((block, index)),
            module.type_name(member),
            module.decorations[block, index][Decoration.OFFSET],
        )
        for index, member in enumerate(module.members(block))
    ]


def _resource(module: Module, variable: int, block: int, access: Access) -> Resource:
    decorations = module.decorations[variable]
    return Resource(
        module.name(variable) or module.name(block),
        decorations.get(Decoration.SET, 0),
        decorations.get(Decoration.BINDING, 0),
        access,
    )


def _is_storage_image(module: Module, type_id: int) -> bool:
    opcode, *operands = module.definitions.get(type_id, (0,))
    return opcode == Opcode.IMAGE and operands[_SAMPLED_OPERAND] == _WITHOUT_A_SAMPLER


def _access(module: Module, variable: int, block: int) -> Access:
    members = [module.decorations[block, index] for index in range(len(module.members(block)))]

    def has(decoration: Decoration) -> bool:
        on_all_members = bool(members) and all(decoration in member for member in members)
        return on_all_members or decoration in module.decorations[variable]

    if has(Decoration.NON_WRITABLE):
        return "read"
    return "write" if has(Decoration.NON_READABLE) else "read_write"

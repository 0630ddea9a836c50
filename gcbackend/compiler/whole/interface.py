"""What a whole shader takes from its caller: buffers and parameters."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcbackend.compiler.glslang import TargetEnv
from gcbackend.compiler.reflection import holds_parameters, is_buffer
from gcbackend.compiler.spirv import Decoration, Module, Opcode, StorageClass
from gcbackend.core.arguments import as_array
from gcbackend.core.errors import ShaderError
from gcbackend.core.numbers import Array, DType
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.view import View

# A descriptor set, and a binding in it.
Place = tuple[int, int]

_UNBOUND = StorageClass.INPUT, StorageClass.WORKGROUP, StorageClass.PRIVATE
# For each NumPy kind that a shader declares: its name in errors, and the kinds that may be given.
_KINDS = {"b": ("bool", "b"), "f": ("number", "biuf"), **dict.fromkeys("iu", ("integer", "biu"))}


class Buffer(NamedTuple):
    """All that is declared at one binding."""

    name: str
    is_written: bool
    # The bytes that come before an array with no length, or all of them.
    least_bytes: int
    # A tensor is bound as a multiple of this, so that its last bytes are in an element.
    unit: int
    # Its type of number, if it has only one.
    dtype: DType | None


class Parameter(NamedTuple):
    """A matrix has the shape (rows, columns)."""

    type: str
    view: View


def buffer_places(module: Module, target: TargetEnv) -> dict[int, Place]:
    """By variable. Anything else that a host would have to bind is refused."""
    places = {}
    for variable, block, storage in module.variables:
        is_block, decorations = bool(module.members(block)), module.decorations[variable]
        if is_block and is_buffer(module, block, storage):
            places[variable] = (
                decorations.get(Decoration.SET, 0),
                decorations.get(Decoration.BINDING, 0),
            )
        elif storage not in _UNBOUND and not (
            is_block and holds_parameters(module, block, storage, target)
        ):
            name = module.name(variable) or module.name(module.element(block))
            raise ShaderError(
                f"{name!r} cannot be bound: a shader takes storage buffers and one block of push "
                "constants, but no image, sampler, array of blocks or other uniform"
            )
    return places


def buffer_of(module: Module, variables: Collection[int], is_written: bool) -> Buffer:
    blocks = [(variable, block) for variable, block, _ in module.variables if variable in variables]
    names = (module.name(variable) or module.name(block) for variable, block in blocks)
    name = " and ".join(sorted(filter(None, names)))
    least = max(_least_bytes(module, block) for _, block in blocks)
    unit = min(_unit(module, block) for _, block in blocks)
    first, *others = {dtype for _, block in blocks for dtype in _scalars(module, block)}
    return Buffer(name, is_written, least, unit, None if others else first)


def parameters_of(module: Module, block: int) -> dict[str, Parameter]:
    parameters = {}
    for index, member in enumerate(module.members(block)):
        if not (name := module.name((block, index))):
            raise ShaderError(
                "its push constants have no names to be set by: compile it without -O, or with -g"
            )
        if module.members(module.element(member)):
            raise ShaderError(f"parameter {name!r} is a struct: declare its members one by one")
        decorations = module.decorations[block, index]
        view = _view(module, member, decorations).shifted(decorations[Decoration.OFFSET])
        parameters[name] = Parameter(module.type_name(member), view)
    return parameters


def scalar_dtype(module: Module, type_id: int) -> DType:
    match module.definitions[type_id]:
        case Opcode.INT, bits, signed:
            return np.dtype(f"{'i' if signed else 'u'}{bits // 8}")
        case Opcode.FLOAT, bits:
            return np.dtype(f"f{bits // 8}")
        case [Opcode.BOOL]:
            return np.dtype(bool)
    raise ShaderError("it holds an address, but only numbers can be given to a shader")


def converted(value: Any, dtype: DType, shape: tuple[int, ...], what: str) -> Array:
    """A value as the shader declares it. `what` names it and its type."""
    array = as_array(value, what)
    kind, accepted = _KINDS[dtype.kind]
    if array.shape != shape or array.dtype.kind not in accepted:
        wanted = f"{kind}s of shape {shape}" if shape else f"one {kind}"
        raise TypeError(f"{what} takes {wanted}, got {value!r}")
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return array.astype(dtype)
    if (result := array.astype(dtype)).tolist() != array.tolist():
        raise ValueError(f"{what} cannot hold {value!r}")
    return result


def _view(module: Module, type_id: int, member: dict[int, int]) -> View:
    """Where the numbers of a type lie. `member` has the decorations of the member that has it."""
    definition: Sequence[int] = module.definitions[type_id]
    if definition[0] not in (Opcode.VECTOR, Opcode.MATRIX, Opcode.ARRAY):
        return View(scalar_dtype(module, type_id), (), ())
    opcode, part, count = definition
    dtype, shape, strides, _ = _view(module, part, member)
    if opcode == Opcode.VECTOR:
        return View.dense(dtype, (count,))
    if opcode == Opcode.MATRIX:
        steps = dtype.itemsize, member[Decoration.MATRIX_STRIDE]
        return View(
            dtype, (*shape, count), steps[::-1] if Decoration.ROW_MAJOR in member else steps
        )
    stride = module.decorations[type_id][Decoration.ARRAY_STRIDE]
    return View(dtype, (module.integer(count), *shape), (stride, *strides))


def _least_bytes(module: Module, type_id: int) -> int:
    match module.definitions[type_id]:
        case Opcode.STRUCT, *members:
            offsets = (
                module.decorations[type_id, n][Decoration.OFFSET] for n in range(len(members))
            )
            return max(at + _least_bytes(module, x) for at, x in zip(offsets, members, strict=True))
        case Opcode.ARRAY, _, length:
            return module.integer(length) * module.decorations[type_id][Decoration.ARRAY_STRIDE]
        case Opcode.RUNTIME_ARRAY, _:
            return 0
    return module.layout(type_id)[0]


def _unit(module: Module, block: int) -> int:
    last = module.members(block)[-1]
    if module.definitions[last][0] != Opcode.RUNTIME_ARRAY:
        return WORD_BYTES
    stride = module.decorations[last][Decoration.ARRAY_STRIDE]
    return math.gcd(stride, _least_bytes(module, block), VECTOR_BYTES)


def _scalars(module: Module, type_id: int) -> Iterator[DType]:
    opcode, *operands = module.definitions[type_id]
    if opcode in (Opcode.VECTOR, Opcode.MATRIX, Opcode.ARRAY, Opcode.RUNTIME_ARRAY, Opcode.STRUCT):
        for part in operands if opcode == Opcode.STRUCT else operands[:1]:
            yield from _scalars(module, part)
    else:
        yield scalar_dtype(module, type_id)

"""What a user's kernel can do, read from its SPIR-V, where no macro or include hides anything."""

from collections.abc import Iterator
from typing import NamedTuple

from gcbackend.compiler import build
from gcbackend.compiler.ranges import Range, Ranges
from gcbackend.compiler.spirv import Module, Opcode, StorageClass
from gcbackend.core.errors import ShaderError
from gcbackend.core.plan import Shader
from gcbackend.core.regions import BorderSize
from gcbackend.kernels.user.code import UserCode
from gcbackend.kernels.user.params import Param
from gcbackend.schedules.op import cached

# Mesa's software drivers end an invocation's loops after 65,535 turns in all. It computes up to 16
# elements, and has loops of ours too.
_MOST_TURNS = 2000
_PRIVATE = 6
_FROM_BITS = {"float": "uintBitsToFloat", "int": "int", "uint": "uint"}


class Survey(NamedTuple):
    """`offsets` and `channels` bound the arguments of `at`, and `turns` an element's loops."""

    offsets: tuple[tuple[Range, Range], ...]
    channels: tuple[Range, ...]
    turns: float
    # Statements that give the globals which the kernel changes their first values again.
    resets: tuple[str, ...]

    def is_safe(self, border: BorderSize, channels: int) -> bool:
        """Whether the kernel needs no checks as it runs."""
        allowed = (-border.top, border.bottom), (-border.left, border.right)
        pairs = [pair for read in self.offsets for pair in zip(read, allowed, strict=True)]
        pairs += [(read, (0, channels - 1)) for read in self.channels]
        is_inside = all(low <= read[0] and read[1] <= high for read, (low, high) in pairs)
        return is_inside and self.turns <= _MOST_TURNS


@cached
def survey(code: UserCode, params: tuple[Param, ...], channels: int = 1) -> Survey:
    """Raises ShaderError for a mistake in the GLSL. Only the bounds depend on `channels`."""
    snippets = code.declarations(params), code.preamble, code.body
    shader = Shader.variant("kernels/survey.comp", *snippets, COMPUTE=code.compute_type)
    ranges = Ranges(build(shader, "vulkan1.1").code, {"channel": (0, channels - 1)})
    plain, mixing = ranges.arguments("at(i1;i1;"), ranges.arguments("at(i1;i1;i1;")
    offsets = tuple((read[0], read[1]) for read in (plain, mixing) if read)
    resets = tuple(_resets(ranges, code))
    return Survey(offsets, tuple(mixing[2:]), ranges.turns("kernel_body("), resets)


def _resets(ranges: Ranges, code: UserCode) -> Iterator[str]:
    module = ranges.module

    def refusal(name: str, problem: str) -> ShaderError:
        message = f"the global '{name.removeprefix('user_')}' {problem}"
        return ShaderError(message, code.preamble.file, code.preamble.first_line)

    for variable, type_id, storage in module.variables:
        name, writes = module.name(variable), ranges.writes[variable]
        if storage == StorageClass.WORKGROUP:
            raise refusal(name, "is shared, but each element is computed by itself: drop 'shared'")
        # glslang initialises globals at the start of main.
        firsts = [write.value for write in writes if module.name(write.function) == "main"]
        if any(value not in module.definitions for value in firsts):
            raise refusal(name, "must start as a constant: set it in the body")
        if storage != _PRIVATE or len(writes) == len(firsts) or name in ("pos", "channel"):
            continue
        if name == "extent":
            yield "extent = launch_parameters.extent;"
        else:
            first = firsts[0] if firsts else ranges.initializers.get(variable)
            yield from _assignments(module, name, type_id, first)


def _assignments(module: Module, name: str, type_id: int, constant: int | None) -> Iterator[str]:
    """Scalar by scalar, since a struct's type may have no name. With no constant, to zero."""
    opcode, *operands = module.definitions[type_id]
    if opcode in (Opcode.BOOL, Opcode.INT, Opcode.FLOAT):
        convert = "bool" if opcode == Opcode.BOOL else _FROM_BITS[module.type_name(type_id)]
        yield f"{name} = {convert}({int(module.integer(constant)) if constant else 0}u);"
        return
    if opcode == Opcode.STRUCT:
        parts = [(f".{module.name((type_id, n))}", member) for n, member in enumerate(operands)]
    else:
        length = module.integer(operands[1]) if opcode == Opcode.ARRAY else operands[1]
        parts = [(f"[{n}]", operands[0]) for n in range(length)]
    values = module.definitions[constant][1:] if constant else ()
    for n, (selector, part) in enumerate(parts):
        yield from _assignments(module, name + selector, part, values[n] if values else None)

"""What a user's kernel can do, read from its SPIR-V, where no macro or include hides anything."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcbackend.compiler import build
from gcbackend.compiler.ranges import Range, Ranges
from gcbackend.compiler.spirv import Module, Opcode, StorageClass
from gcbackend.core.errors import ShaderError
from gcbackend.core.plan import Variant
from gcbackend.core.regions import BorderSize
from gcbackend.kernels.user.code import UserCode, renamed
from gcbackend.kernels.user.params import Param
from gcbackend.schedules.op import cached

# Mesa's software drivers end an invocation's loops after 65,535 turns in all. So many elements of
# so many turns each leave room for our own loops.
MOST_LOOPING_ELEMENTS = 16
_MOST_TURNS = 2000
_FROM_BITS = {"float": "uintBitsToFloat", "int": "int", "uint": "uint"}


class Survey(NamedTuple):
    """`offsets` and `channels` bound what each input is asked, and `turns` an element's loops."""

    offsets: tuple[tuple[Range, Range], ...]
    channels: tuple[tuple[Range, ...], ...]
    turns: float
    # Statements that give the globals which the kernel changes their first values again.
    resets: tuple[str, ...]

    def is_near(self, border: BorderSize) -> bool:
        """Whether its offsets stay within the border, and its loops are short."""
        allowed = (-border.top, border.bottom), (-border.left, border.right)
        pairs = (pair for read in self.offsets for pair in zip(read, allowed, strict=True))
        is_inside = all(low <= read[0] and read[1] <= high for read, (low, high) in pairs)
        return is_inside and self.turns <= _MOST_TURNS

    def has_channels(self, counts: Sequence[int]) -> bool:
        """Whether each input is asked only for channels below its count."""
        pairs = zip(self.channels, counts, strict=True)
        return all(low >= 0 and high < count for reads, count in pairs for low, high in reads)


@cached
def survey(code: UserCode, params: tuple[Param, ...], channels: int = 1) -> Survey:
    """Raises ShaderError for a mistake in the GLSL. The result's `channels` change only bounds."""
    snippets = code.readers(), code.declarations(params), code.preamble, code.body
    shader = Variant.of("kernels/survey.comp", *snippets, COMPUTE=code.compute_type)
    ranges = Ranges(build(shader, "vulkan1.1").code, {"channel": (0, channels - 1)})
    offsets, asked = [], []
    for name in map(renamed, code.inputs):
        plain, mixing = ranges.arguments(f"{name}(i1;i1;"), ranges.arguments(f"{name}(i1;i1;i1;")
        offsets += [(read[0], read[1]) for read in (plain, mixing) if read]
        asked.append((*mixing[2:], *[(0, channels - 1)] * bool(plain)))
    resets = tuple(_resets(ranges, code))
    return Survey(tuple(offsets), tuple(asked), ranges.turns("kernel_body("), resets)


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
        if storage != StorageClass.PRIVATE or len(writes) == len(firsts):
            continue
        if name == "extent":
            yield "extent = launch_parameters.extent;"
        elif name not in ("pos", "channel"):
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

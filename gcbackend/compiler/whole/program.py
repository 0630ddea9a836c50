"""From a whole shader's source to its program for each API."""

import copy
import os
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from gcbackend.compiler.flatten import INCLUDES, Flattened
from gcbackend.compiler.glslang import TargetEnv
from gcbackend.compiler.program import Program, built_once, compiled
from gcbackend.compiler.reflection import holds_parameters, reflect
from gcbackend.compiler.source import MAX_SOURCE_BYTES, TOO_LARGE
from gcbackend.compiler.spirv import HEADER_WORDS, Module, Opcode, assembled, instructions
from gcbackend.compiler.whole import glsl, interface, modules
from gcbackend.compiler.whole.accesses import within_bounds, written_variables
from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.core.integers import round_up
from gcbackend.core.plan import (
    PARAMETER_BYTES,
    VECTOR_BYTES,
    WORD_BYTES,
    Parameter,
    Snippet,
    Variant,
)

_UNNAMED = "<shader>"
# The word of a module's header that all its ids are below.
_ID_BOUND = 3


@dataclass(frozen=True, eq=False)
class WholeProgram(Program):
    """Its bindings count from 0 with no holes, and it is given its parameters already packed."""

    name: str
    buffers: tuple[interface.Buffer, ...]
    parameters: Mapping[str, interface.Parameter]
    # The parameters' bytes as the API lays them out, and as push constants.
    block_bytes: int
    pushed_bytes: int
    # The capabilities and extensions of its SPIR-V.
    needs: frozenset[str]

    @property
    def parameter_bytes(self) -> int:
        return self.pushed_bytes

    def block(self, values: Mapping[str, Any]) -> bytes:
        """From a value for each parameter."""
        block = bytearray(round_up(self.block_bytes, VECTOR_BYTES))
        for name, (kind, view) in self.parameters.items():
            what = f"parameter {name!r} ({kind})"
            view.array(block)[...] = interface.converted(values[name], view.dtype, view.shape, what)
        return bytes(block)

    def pack(self, parameters: Mapping[str, Parameter]) -> bytes:
        return cast(bytes, parameters["block"])


class WholeSource:
    """Every file is read here, so later edits change nothing."""

    def __init__(
        self,
        source: str | Path | bytes,
        defines: Mapping[str, int | str],
        folders: Sequence[Path],
        constants: Mapping[Any, Any],
    ) -> None:
        self.name = str(source) if isinstance(source, Path) else _UNNAMED
        self._constants = constants
        self._code: Flattened | bytes
        with self._naming_errors():
            if isinstance(main := _spirv_or_glsl(source), bytes):
                if defines or folders:
                    raise ValueError("SPIR-V takes no defines or include_dirs: give its GLSL")
                self._code = identity = modules.checked(main)
            else:
                shader = Variant(self.name, tuple(defines.items()))
                self._code = Flattened(main, shader, [*folders, INCLUDES])
                identity = self._code.text.encode(errors="replace")
        # Their text tells apart constants that are equal, such as 0.0 and -0.0.
        self._key = self.name, identity, repr(constants)

    def program(self, target: TargetEnv, on_compile: Callable[[], None]) -> WholeProgram:
        program = built_once(self._key, target, lambda: self._build(target, on_compile))
        return cast(WholeProgram, program)

    def _build(self, target: TargetEnv, on_compile: Callable[[], None]) -> WholeProgram:
        if isinstance(self._code, Flattened):
            source = copy.copy(self._code)
            source.text = glsl.with_parameter_block(source.text, target)
            spirv, code = compiled(source, target, on_compile=on_compile)
        elif target == "gles3.1":
            raise DeviceError(
                "OpenGL ES runs no SPIR-V: give '#version 310 es' text, or use Vulkan"
            )
        else:
            spirv = code = self._code
        with self._naming_errors():
            with _reading():
                module, body = Module(spirv), list(instructions(spirv))
            modules.specialise(body, module, self._constants)
            with _reading():
                spirv = assembled(array("I", spirv)[:HEADER_WORDS], body)
                return _program(self.name, spirv, code, target)

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except ShaderError as error:
            if error.file:
                raise
            raise ShaderError(error.message, self.name) from None


@contextmanager
def _reading() -> Iterator[None]:
    """With no validator at hand, damaged SPIR-V first shows as an error of our reader."""
    try:
        yield
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise ShaderError(f"this SPIR-V cannot be read: {error!r}") from None


def _spirv_or_glsl(source: str | Path | bytes) -> bytes | Path | Snippet:
    if isinstance(source, str):
        if "\n" not in source and os.path.isfile(source):
            raise ShaderError(f"a str is GLSL text: for the file, give Path({source!r})")
        return Snippet(_UNNAMED, source)
    if isinstance(source, Path):
        # A file that cannot be read is taken for GLSL, whose reader says why.
        with suppress(OSError), source.open("rb") as file:
            if modules.is_spirv(start := file.read(WORD_BYTES)):
                source = start + file.read(MAX_SOURCE_BYTES)
    if isinstance(source, bytes) and len(source) > MAX_SOURCE_BYTES:
        raise ShaderError(TOO_LARGE)
    return source


def _program(name: str, spirv: bytes, code: bytes, target: TargetEnv) -> WholeProgram:
    """On OpenGL ES, `code` is what runs, and the SPIR-V only describes it."""
    module, body = Module(spirv), list(instructions(spirv))
    _check_sizes(module)
    places = interface.buffer_places(module, target)
    numbers = {place: n for n, place in enumerate(sorted(set(places.values())))}
    reflection = reflect(spirv, target)
    bindings = [replace(x, set=0, binding=numbers[x.set, x.binding]) for x in reflection.bindings]
    written = written_variables(body, places)
    groups = ({variable for variable in places if places[variable] == x} for x in numbers)
    buffers = [interface.buffer_of(module, x, not written.isdisjoint(x)) for x in groups]
    blocks = (
        x for _, x, storage in module.variables if holds_parameters(module, x, storage, target)
    )
    block = next(blocks, 0)
    parameters = interface.parameters_of(module, block)
    block_bytes = max((view.extent[1] for _, view in parameters.values()), default=0)

    if target == "gles3.1":
        renumbering = {binding: number for (_, binding), number in numbers.items()}
        code = glsl.with_buffers_bound(code.decode(), renumbering).encode()
        # A uniform block pads its arrays. Count as Vulkan would, so that both have one limit.
        pushed_bytes, needs = module.extent(module.members(block)), frozenset[str]()
    else:
        header = array("I", spirv)[:HEADER_WORDS]
        modules.rebind(body, {variable: numbers[place] for variable, place in places.items()})
        body, header[_ID_BOUND] = within_bounds(body, module, places, header[_ID_BOUND])
        code = modules.checked(assembled(header, body))
        pushed_bytes, needs = block_bytes, modules.needs_of(body)
    if pushed_bytes > PARAMETER_BYTES:
        raise DeviceError(
            f"{name} has {pushed_bytes:,} bytes of parameters (push constants), but at most "
            f"{PARAMETER_BYTES} fit: pass the rest in a tensor"
        )
    reflection = replace(reflection, bindings=tuple(bindings))
    return WholeProgram(
        code, reflection, name, tuple(buffers), parameters, block_bytes, pushed_bytes, needs
    )


def _check_sizes(module: Module) -> None:
    """Neither glslang nor the validator checks the sizes that specialisation constants set."""
    sizes = list(module.local_size)
    for opcode, *operands in module.definitions.values():
        if opcode == Opcode.ARRAY:
            # A length that is too intricate to work out is left to the driver.
            with suppress(ShaderError):
                sizes.append(module.integer(operands[1]))
    if (least := min(array("i", array("I", sizes).tobytes()))) < 1:
        raise ShaderError(f"a workgroup or an array has a size of {least}")

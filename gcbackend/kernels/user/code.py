"""A user's GLSL: where it came from, what it reads, and how it is joined to ours."""

import contextlib
import inspect
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gcbackend.core.arguments import as_choice
from gcbackend.core.errors import ShaderError
from gcbackend.core.plan import Snippet
from gcbackend.core.regions import BorderSize
from gcbackend.kernels.user.inputs import ONE_INPUT
from gcbackend.kernels.user.params import KERNEL_NAMES, Param, initializers
from gcbackend.schedules.op import cached

COMPUTE_TYPES = {"float": "float32", "int": "int32", "uint": "uint32"}

_POSITION = {
    "H": re.compile(r"\b(pos|extent)\b(?!\s*\.\s*x\b)"),
    "W": re.compile(r"\b(pos|extent)\b(?!\s*\.\s*y\b)"),
    "C": re.compile(r"\bchannel\b"),
}
_HIDES_NAMES = re.compile(r"#\s*include|##|\bgl_")
_HIDES_CALLS = re.compile(r"#\s*include|##")
_LOOP = re.compile(r"\b(for|while)\b")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_LITERAL = re.compile(r"[\s(]*([-+]?)[\s(]*([1-9]\d*)[\s)]*")
_INNERMOST_GROUP = re.compile(r"\([^()]*\)|\{[^{}]*\}|\[[^][]*\]")
# A name after a type or a comma, in text whose bracketed groups have each become an @.
_DECLARED = re.compile(r"(?:\w@*\s|,)\s*(?!float\b|u?int\b|[iu]?vec\d)([A-Za-z_]\w*)(?=\s*[@=;,])")
_DIRECTIVE = re.compile(r"^\s*#.*", re.MULTILINE)
_MACRO_NAME = re.compile(r"\b(?!GL_|VULKAN\b|UNROLL\b)[A-Z]\w*")
_DEFINED = re.compile(r"#\s*define\s+(\w+)")
# A macro would also rename a swizzle. None of our names is one, or starts with an underscore.
_LEFT_ALONE = re.compile(r"[xyzw]{1,4}|[rgba]{1,4}|[stpq]{1,4}|_.*")


@dataclass(frozen=True)
class UserCode:
    body: Snippet
    preamble: Snippet
    compute_type: str
    inputs: tuple[str, ...]

    @cached_property
    def mixed(self) -> tuple[bool, ...]:
        """For each input, whether it is given a channel, or may be, behind a macro."""
        given = {call[1] for _, call, arguments in self._calls() if len(arguments) != 2}
        aliases = {x for x in self.inputs if re.search(rf"(?<![.\w]){x}\b(?!\s*\()", self.text)}
        is_hidden = bool(_HIDES_CALLS.search(self.text))
        return tuple(is_hidden or name in given | aliases for name in self.inputs)

    @property
    def mixes_channels(self) -> bool:
        return any(self.mixed)

    @cached_property
    def texts(self) -> tuple[str, str]:
        """The preamble and the body, without their comments."""
        return _without_comments(self.preamble.text), _without_comments(self.body.text)

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def macros(self) -> set[str]:
        """Those that the user defines, and any other name that could be one of ours."""
        return {*_MACRO_NAME.findall(self.text), *_DEFINED.findall(self.text)}

    def is_uniform(self, axis: str) -> bool:
        """Whether the text cannot tell where it is along the layout's axis of this letter."""
        if _HIDES_NAMES.search(self.text) or (axis == "C" and self.mixes_channels):
            return False
        return axis not in _POSITION or not _POSITION[axis].search(self.text)

    def names(self, params: Sequence[Param]) -> set[str]:
        """The user's own global names."""
        own = *_global_names(self.texts[0]), *(param.name for param in params), *self.inputs
        return set(own) - KERNEL_NAMES

    def is_short(self, most_characters: int) -> bool:
        """Whether a block can afford to repeat the body for several rows."""
        return len("".join(self.text.split())) <= most_characters and not _LOOP.search(self.text)

    def check(self, border: BorderSize, params: Sequence[Param]) -> None:
        """Refuse a literal offset beyond the border. survey.py sees to computed ones."""
        taken = dict.fromkeys(_global_names(self.texts[0]), "something in the preamble")
        taken |= dict.fromkeys((param.name for param in params), "a parameter")
        for name in self.inputs if self.inputs != ONE_INPUT else ():
            if name in taken:
                raise ValueError(f"{name!r} is the name of an input and of {taken[name]}")
        if not self.texts[1].strip():
            message = "the body is empty: it must return a value"
            raise ShaderError(message, self.body.file, self.body.first_line)
        limits = ("dy", -border.top, border.bottom), ("dx", -border.left, border.right)
        for snippet, call, arguments in self._calls():
            for (name, low, high), argument in zip(limits, arguments, strict=False):
                literal = _LITERAL.fullmatch(argument)
                if literal and not low <= int("".join(literal.groups())) <= high:
                    line = call.string.count("\n", 0, call.start())
                    raise ShaderError(
                        f"{call[1]}({','.join(arguments)}) reads beyond border_size: {name} must "
                        f"be from {low} to {high}, or border_size must grow",
                        snippet.file,
                        snippet.first_line + line,
                        snippet.text.split("\n")[line],
                    )

    def declarations(self, params: Sequence[Param]) -> Snippet:
        """What our shaders need before the user's text, whose names must not meet ours."""
        names = self.names(params)
        lines = [f"#undef {name}" for name in sorted(self.macros | names)]
        lines += [
            f"#define {name} {new}" for name in sorted(names) if (new := renamed(name)) != name
        ]
        lines.append(f"#define KERNEL_VALUE {self.compute_type}")
        lines += [f"{param.glsl_type} {param.name};" for param in params]
        settings = initializers(params, "kernel_word({})".format)
        lines += ["void load_kernel_params() {", *settings, "}"]
        return Snippet("declarations", "\n".join(lines))

    def readers(self) -> Snippet:
        """The functions by which the user's text reads its inputs."""
        lines = []
        for n, (name, is_mixed) in enumerate(zip(self.inputs, self.mixed, strict=True)):
            head = f"{self.compute_type} {renamed(name)}(int dy, int dx"
            lines.append(f"{head}) {{ return READ(SOURCE_{n}, dy, dx); }}")
            # Only a launch that the host has planned for it may read other channels.
            if is_mixed:
                lines.append(f"{head}, int c) {{ return READ_CHANNEL(SOURCE_{n}, dy, dx, c); }}")
        return Snippet("inputs", "\n".join(lines))

    def _calls(self) -> Iterator[tuple[Snippet, re.Match[str], list[str]]]:
        """Each read of an input: its snippet, its name and place, and its arguments."""
        for snippet, text in zip((self.preamble, self.body), self.texts, strict=True):
            for call in re.finditer(rf"\b({'|'.join(self.inputs)})\s*\(", text):
                yield snippet, call, _arguments(text, call.end())


def user_code(
    kernel_class: type, body: Any, preamble: Any, compute_type: Any, inputs: tuple[str, ...]
) -> UserCode:
    return UserCode(
        _as_snippet("body", body, kernel_class),
        _as_snippet("preamble", preamble, kernel_class),
        as_choice(compute_type, COMPUTE_TYPES, "compute_type"),
        inputs,
    )


def renamed(name: str) -> str:
    """One of the user's global names, as the shader has it."""
    return name if name in KERNEL_NAMES or _LEFT_ALONE.fullmatch(name) else f"user_{name}"


def _as_snippet(name: str, source: Any, kernel_class: type) -> Snippet:
    """A kernel's `body` or `preamble`, with the place where its author wrote it."""
    if isinstance(source, str):
        return _located(name, source, kernel_class)
    if not isinstance(source, os.PathLike):
        raise TypeError(
            f"{kernel_class.__name__}.{name} must be GLSL in a string or a Path, got {source!r}"
        )
    path = Path(source).absolute()
    try:
        return Snippet(name, path.read_text("utf-8-sig", "replace"), str(path))
    except OSError as error:
        raise ShaderError(f"cannot read the {name}: {error.strerror}", str(path)) from None


@cached
def _located(name: str, text: str, kernel_class: type) -> Snippet:
    """Text that stands word for word in its class keeps its Python file's line numbers."""
    owner = next((base for base in kernel_class.__mro__ if name in vars(base)), kernel_class)
    if text:
        with contextlib.suppress(OSError, TypeError, ValueError):
            lines, first_line = inspect.getsourcelines(owner)
            written = "".join(lines)
            line = first_line + written.count("\n", 0, written.index(text))
            return Snippet(name, text, inspect.getsourcefile(owner), line)
    return Snippet(name, text, f"<{owner.__name__}.{name}>")


def _without_comments(text: str) -> str:
    return _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), text)


def _arguments(text: str, start: int) -> list[str]:
    """Of the call whose opening parenthesis comes just before `start`."""
    arguments, depth = [""], 0
    for index in range(start, len(text)):
        character = text[index]
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            break
        if character == "," and depth == 0:
            arguments.append("")
        else:
            arguments[-1] += character
    return arguments


def _global_names(text: str) -> list[str]:
    """The functions, structs and variables that GLSL declares outside any brackets."""
    text, groups = _DIRECTIVE.sub("", text), 1
    while groups:
        text, groups = _INNERMOST_GROUP.subn("@", text)
    return _DECLARED.findall(text)

"""One GLSL file or snippet, read and freed of its comments."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from gcbackend.core.errors import ShaderError
from gcbackend.core.plan import Snippet

# Of one file, and of a shader with all its includes.
MAX_SOURCE_BYTES = 4 << 20
TOO_LARGE = f"the source is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB"

_NEWLINE = re.compile(r"\r\n?")
_STRING_OR_COMMENT = re.compile(r'"[^"\n]*"|//(?:\\\n|[^\n])*+|/\*.*?(?:\*/|(\Z))', re.DOTALL)
_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(.*)")


class Line(NamedTuple):
    """A line of code, and where its author would look for it."""

    code: str
    directive: str = ""
    argument: str = ""
    file: str | None = None
    number: int | None = None
    written: str | None = None

    def error(self, message: str) -> ShaderError:
        return ShaderError(message, self.file, self.number, self.written)


@dataclass(frozen=True)
class Source:
    """The lines that hold code. `path` is where the text's own includes are looked for first."""

    identity: str
    path: Path | None
    lines: tuple[Line, ...]

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                data = file.read(MAX_SOURCE_BYTES + 1)
        except OSError as error:
            raise ShaderError(f"cannot read the file: {error.strerror}", str(path)) from None
        if len(data) > MAX_SOURCE_BYTES:
            raise ShaderError(TOO_LARGE, str(path))
        lines = _split(data.decode("utf-8-sig", "replace"), str(path), 1)
        return cls(str(path.resolve()), path, lines)

    @classmethod
    def from_snippet(cls, snippet: Snippet) -> Self:
        file = snippet.file or snippet.name
        if len(snippet.text) > MAX_SOURCE_BYTES:
            raise ShaderError(TOO_LARGE, file)
        lines = _split(snippet.text.removeprefix("\ufeff"), file, snippet.first_line)
        return cls(snippet.name, Path(file) if Path(file).is_absolute() else None, lines)


@lru_cache(maxsize=64)
def _split(text: str, file: str, first_line: int) -> tuple[Line, ...]:
    text = _NEWLINE.sub("\n", text)

    def error(message: str, position: int) -> ShaderError:
        return ShaderError(message, file, first_line + text.count("\n", 0, position))

    def blank(match: re.Match[str]) -> str:
        if match[1] is not None:
            raise error("this comment is never closed", match.start())
        # Continuations keep the count of lines, and a directive around the comment in one piece.
        return match[0] if match[0][0] == '"' else " " + "\\\n" * match[0].count("\n")

    if "\0" in text:
        raise error("this is binary data, not GLSL text in UTF-8", text.index("\0"))
    lines: list[Line] = []
    pairs = zip(_STRING_OR_COMMENT.sub(blank, text).split("\n"), text.split("\n"), strict=True)
    for number, (code, written) in enumerate(pairs, first_line):
        if lines and lines[-1].code.endswith("\\"):
            lines.append(Line(code, "", "", file, number, written))
        elif code.strip(" \t\\"):
            directive, argument = found.groups() if (found := _DIRECTIVE.match(code)) else ("", "")
            lines.append(Line(code, directive, argument.strip(), file, number, written))
    return tuple(lines)

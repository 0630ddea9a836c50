"""One GLSL file or snippet, read and freed of its comments."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

from gcbackend.core.errors import ShaderError
from gcbackend.core.plan import Snippet

# Of one file, and of a shader with all its includes.
MAX_SOURCE_BYTES = 4 << 20
TOO_LARGE = f"the source is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB"

# How a directive changes the number of open conditions.
NESTING = {"if": 1, "ifdef": 1, "ifndef": 1, "endif": -1}

STRING = r'"(?:\\[\s\S]|[^"\\\n])*+"'

_NEWLINE = re.compile(r"\r\n?")
_STRING_OR_COMMENT = re.compile(STRING + r"|//(?:\\\n|[^\n])*+|/\*.*?(?:\*/|(\Z))", re.DOTALL)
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
    """A text's lines of code. Its own includes are looked for beside `path` first."""

    # The same for every path to one file.
    identity: str
    path: Path | None
    size: int
    lines: Sequence[Line]
    guard: str | None

    @classmethod
    def from_file(cls, path: Path) -> Self:
        try:
            with path.open("rb") as file:
                status, data = os.fstat(file.fileno()), file.read(MAX_SOURCE_BYTES + 1)
        except OSError as error:
            raise ShaderError(f"cannot read the file: {error.strerror}", str(path)) from None
        if len(data) > MAX_SOURCE_BYTES:
            raise ShaderError(TOO_LARGE, str(path))
        parsed = _parse(data.decode("utf-8-sig", "replace"), str(path), 1)
        # On Windows, some network and cloud drives number every file 0.
        identity = f"{status.st_dev}:{status.st_ino}" if status.st_ino else os.path.realpath(path)
        return cls(identity, path, len(data), *parsed)

    @classmethod
    def from_snippet(cls, snippet: Snippet) -> Self:
        file = snippet.file or snippet.name
        if len(snippet.text) > MAX_SOURCE_BYTES:
            raise ShaderError(TOO_LARGE, file)
        parsed = _parse(snippet.text.removeprefix("\ufeff"), file, snippet.first_line)
        path = Path(file) if snippet.file and os.path.isfile(file) else None
        return cls(snippet.name, path, len(snippet.text), *parsed)


@lru_cache(maxsize=128)
def _parse(text: str, file: str, first_line: int) -> tuple[Sequence[Line], str | None]:
    lines = _split(_NEWLINE.sub("\n", text), file, first_line)
    return lines, _guard(lines)


def _split(text: str, file: str, first_line: int) -> list[Line]:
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
    return lines


def _guard(lines: Sequence[Line]) -> str | None:
    """The macro of an include guard around all of the lines."""
    if [line.directive for line in lines[:2]] != ["ifndef", "define"]:
        return None
    if lines[1].argument.split()[:1] != [lines[0].argument]:
        return None
    depths = accumulate(NESTING.get(line.directive, 0) for line in lines)
    for line, depth in zip(lines[:-1], depths, strict=False):
        if depth == 0 or (depth == 1 and line.directive in ("else", "elif")):
            return None
    return lines[0].argument

"""Join a shader, its defines and its includes into one text that remembers where lines came from.

Conditions are left to glslang. So an include that fails becomes an `#error`, which counts only if
its branch is taken.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from gcbackend.compiler.source import MAX_SOURCE_BYTES, NESTING, TOO_LARGE, Line, Source
from gcbackend.core.errors import ShaderError
from gcbackend.core.plan import Snippet, Variant

_PACKAGE = Path(__file__).parent.parent
# Inside the package when it is installed, and beside it in a checkout.
SHADERS = _PACKAGE / "shaders" if (_PACKAGE / "shaders").is_dir() else _PACKAGE.parent / "shaders"
INCLUDES = SHADERS / "include"

_MAX_INCLUDE_DEPTH = 64
_INCLUDED_NAME = re.compile(r'"([^"]+)"|<([^>]+)>')
_MACRO_NAME = re.compile(r"[A-Za-z_]\w*(\([\w, ]*\))?", re.ASCII)
_ESCAPES_ITS_LINE = re.compile(r"[\r\n\0]|/\*|\\$")
_FLATTENED_EXTENSIONS = ("GL_GOOGLE_include_directive", "GL_GOOGLE_cpp_style_line_directive")


class Flattened:
    """The text of a shader that starts from `main`. `files` lists all that went into it."""

    def __init__(
        self, main: Path | Snippet, shader: Variant, folders: Sequence[Path] = (INCLUDES,)
    ) -> None:
        self._snippets = {snippet.name: snippet for snippet in shader.snippets}
        self._folders = folders
        self._seen_guards: set[str] = set()
        self._failed_includes: dict[int, str] = {}
        self._snippet_spans: list[range] = []
        self._size = 0
        self.files: list[Path] = []

        if isinstance(main, Path):
            self.name, source = str(main), Source.from_file(main)
        else:
            self.name, source = main.name, Source.from_snippet(main)
        if not source.lines or source.lines[0].directive != "version":
            first = source.lines[0] if source.lines else Line("", file=self.name, number=1)
            raise first.error("a shader must begin with #version, such as '#version 310 es'")
        self.version = source.lines[0]
        self._lines = [self.version, *(_define(*define) for define in shader.defines)]
        self._expand(source, (), conditional=False)
        self.text = "".join(f"{line.code}\n" for line in self._lines)

    def error(self, message: str, number: int | None) -> ShaderError:
        """An error at a line of the flattened text, told in terms of the sources."""
        if not number:
            return ShaderError(message, self.name)
        index = min(number, len(self._lines)) - 1
        # An unfinished snippet is noticed just outside it, in lines that its author cannot see.
        for span in self._snippet_spans:
            cut_short = index == span.stop and "syntax error" in message
            if cut_short or (index == span.start - 1 and "does not return" in message):
                index = span[-1]
        return self._lines[index].error(self._failed_includes.get(index, message))

    def _expand(self, source: Source, includers: tuple[str, ...], conditional: bool) -> None:
        if source.path and source.path not in self.files:
            self.files.append(source.path)
        guard = source.guard
        if guard in self._seen_guards or (guard and source.identity in includers):
            return
        if guard and not conditional:
            self._seen_guards.add(guard)
        self._size += source.size
        if self._size > MAX_SOURCE_BYTES:
            raise ShaderError(f"with its includes, {TOO_LARGE}", self.name)
        depth = -1 if guard else 0
        for line in source.lines:
            if not line.directive:
                self._lines.append(line)
                continue
            depth += NESTING.get(line.directive, 0)
            if line.directive == "undef":
                self._seen_guards.discard(line.argument)
            if line.directive == "include":
                chain = (*includers, source.identity)
                self._include(line, source, chain, conditional or depth > 0)
            elif line is not self.version and not _is_about_files(line):
                self._lines.append(line)

    def _include(
        self, line: Line, includer: Source, chain: tuple[str, ...], conditional: bool
    ) -> None:
        if not (match := _INCLUDED_NAME.fullmatch(line.argument)):
            return self._fail(line, '#include takes a name, as "name" or <name>')
        name = match[1] or match[2]
        folders = self._folders
        if match[1] and includer.path:
            folders = [includer.path.parent, *folders]
        if not (source := self._find(name, folders)):
            searched = ", ".join(map(str, folders))
            return self._fail(line, f"cannot find the include '{name}' in {searched}")
        if source.identity in chain and not source.guard:
            return self._fail(line, f"cyclic include: '{name}' ends up including itself")
        if len(chain) > _MAX_INCLUDE_DEPTH:
            return self._fail(line, f"includes are nested more than {_MAX_INCLUDE_DEPTH} deep")
        start = len(self._lines)
        self._expand(source, chain, conditional)
        if name in self._snippets and (span := range(start, len(self._lines))):
            self._snippet_spans.append(span)
        return None

    def _find(self, name: str, folders: Sequence[Path]) -> Source | None:
        if name in self._snippets:
            return Source.from_snippet(self._snippets[name])
        paths = (folder / name for folder in folders)
        return next((Source.from_file(path) for path in paths if os.path.isfile(path)), None)

    def _fail(self, line: Line, message: str) -> None:
        self._failed_includes[len(self._lines)] = message
        self._lines.append(line._replace(code="#error include"))


def _define(name: str, value: int | str) -> Line:
    if not _MACRO_NAME.fullmatch(name):
        raise ShaderError(f"cannot define {name!r}: a macro's name must be an identifier")
    if _ESCAPES_ITS_LINE.search(str(value)):
        raise ShaderError(f"cannot define {name} as {value!r}: use one line, with no comment")
    code = f"#define {name} {value}"
    return Line(code, written=code)


def _is_about_files(line: Line) -> bool:
    """Such a directive means nothing in the joined text."""
    return line.directive == "line" or (
        line.directive == "extension" and line.argument.startswith(_FLATTENED_EXTENSIONS)
    )

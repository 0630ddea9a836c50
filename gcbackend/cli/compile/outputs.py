"""The forms that compiled code is written in, and writing them all or not at all."""

import json
import os
import re
import secrets
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gcbackend.compiler import TargetEnv

STANDARD_OUTPUT = Path("-")

_MAKE_SPECIAL = re.compile(r"(\\*)([ \t#]|:(?![\\/]))")


def suffix(target: TargetEnv, form: str) -> str:
    return (".spv" if target == "vulkan1.1" else ".glsl") + (".h" if form == "c" else "")


def c_array(code: bytes, target: TargetEnv, name: str, destination: Path) -> bytes:
    """A declaration; for a `.inc` file, only the braced list that `glslc -mfmt=c` writes."""
    if target == "vulkan1.1":
        element, per_line = "uint32_t", 8
        numbers = [f"0x{word:08x}," for (word,) in struct.iter_unpack("=I", code)]
    else:
        element, per_line = "char", 16
        numbers = [f"0x{byte:02x}," for byte in code + b"\0"]
    rows = (" ".join(numbers[at : at + per_line]) for at in range(0, len(numbers), per_line))
    braces = "{\n" + "".join(f"    {row}\n" for row in rows) + "}"
    if destination.suffix == ".inc":
        return f"{braces}\n".encode()
    identifier = re.sub(r"\W|^(?=\d)", "_", name + suffix(target, "bin"), flags=re.ASCII)
    return f"#include <stdint.h>\n\nstatic const {element} {identifier}[] = {braces};\n".encode()


def depfile(rules: Iterable[tuple[Path, Sequence[Path]]]) -> bytes:
    """Each output with the files that it was made from, in the syntax Make and Ninja share."""

    def escaped(path: Path) -> str:
        return _MAKE_SPECIAL.sub(r"\1\1\\\2", str(path)).replace("$", "$$")

    lines = (f"{escaped(made)}: {' '.join(map(escaped, read))}\n" for made, read in rules)
    return os.fsencode("".join(lines))


def as_json(value: object) -> bytes:
    return (json.dumps(value, indent=2, allow_nan=False) + "\n").encode()


def write_all(files: Sequence[tuple[Path, bytes]], sources: Iterable[Path]) -> None:
    """Replace the files only once every one of them has been written under another name."""
    streams = [(path, data) for path, data in files if _is_stream(path)]
    regular = _distinct([file for file in files if file not in streams], sources)
    with ExitStack() as cleanup:
        drafts = {path: _draft(path, data, cleanup) for path, data in regular.items()}
        for path, data in streams:
            if path == STANDARD_OUTPUT:
                sys.stdout.buffer.write(data)
            else:
                path.write_bytes(data)
        for path, draft in drafts.items():
            with _writing(path):
                draft.replace(path)


def _is_stream(path: Path) -> bool:
    return path == STANDARD_OUTPUT or path.is_char_device() or path.is_fifo()


def _distinct(files: Sequence[tuple[Path, bytes]], sources: Iterable[Path]) -> Mapping[Path, bytes]:
    """The files by their real paths, if none would overwrite another or a source."""
    read = {source.resolve() for source in sources}
    distinct: dict[Path, bytes] = {}
    for path, data in files:
        if path.is_dir():
            raise ValueError(f"{path} is a folder: name a file")
        if path.resolve() in read:
            raise ValueError(f"{path} is a source: choose another output")
        if distinct.setdefault(path.resolve(), data) != data:
            raise ValueError(f"two results would both be written to {path}")
    return distinct


def _draft(path: Path, data: bytes, cleanup: ExitStack) -> Path:
    # Not tempfile, whose files ignore the umask.
    draft = path.with_name(f".gcbackend-{secrets.token_hex(8)}")
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        cleanup.callback(draft.unlink, missing_ok=True)
        draft.write_bytes(data)
        if path.exists():
            # Windows refuses even this if the file is open, so we learn it before replacing any.
            path.replace(path)
    return draft


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Errors name the output, and not its draft."""
    try:
        yield
    except OSError as error:
        may_be_open = sys.platform == "win32" and isinstance(error, PermissionError)
        hint = "; if another program has it open, close it there" if may_be_open else ""
        raise OSError(f"cannot write {path}: {error.strerror}{hint}") from None

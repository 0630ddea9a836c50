"""What is asked of glslang, in whichever form it is installed."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self, get_args

TargetEnv = Literal["vulkan1.1", "gles3.1"]
TARGET_ENVS: tuple[TargetEnv, ...] = get_args(TargetEnv)

# glslang writes `ERROR: file:line: message`, and glslc `file:line: error: message`.
_ERROR = re.compile(r"^(?:ERROR: (?:[^:\n]+:(\d+): )?|[^:\n]+:(?:(\d+):)? error: )(.*)", re.M)
_UNSUPPORTED = re.compile(r"extension not supported: (\w+)")


class RejectedError(Exception):
    """A fault in a text. `line` counts in the text that the compiler was given."""

    def __init__(
        self, message: str, line: int | None = None, extensions: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.line = line
        # Those that the compiler lacks. One that is only enabled fails later, where it is used.
        self.extensions = extensions

    @classmethod
    def from_log(cls, log: bytes) -> Self:
        """The first error in a compiler's log."""
        text = log.decode(errors="replace")
        match = _ERROR.search(text)
        message = match[3] if match else text or "the compiler failed and gave no reason"
        message = " ".join(message.split()).removeprefix("'' : ")
        # The parser's words for its own stack, which has a fixed size.
        message = message.replace("memory exhausted", "this is nested too deeply")
        line = int(match[1] or match[2] or 0) if match else None
        return cls(message, line, sorted(set(_UNSUPPORTED.findall(text))))


class Glslang(ABC):
    """A compiler of compute shaders. Both methods raise `RejectedError` for a faulty text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        status = path.stat()
        # Tells versions apart without loading or running anything.
        self.identity = f"{path.name} {status.st_size} {status.st_mtime_ns}"

    def __str__(self) -> str:
        return str(self.path)

    @abstractmethod
    def spirv(self, text: str, target: TargetEnv, optimize: bool = False) -> bytes:
        """SPIR-V for Vulkan; or for OpenGL, which serves only for reflection."""

    @abstractmethod
    def checked_glsl(self, text: str) -> str:
        """The preprocessed text, line for line, once it has passed as GLSL ES."""

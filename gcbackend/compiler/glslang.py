"""What is asked of glslang, in whichever form it is installed."""

import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Literal, get_args

Target = Literal["vulkan1.1", "gles3.1"]
TARGETS: tuple[Target, ...] = get_args(Target)

# glslang writes `ERROR: file:line: message`, and glslc `file:line: error: message`.
_ERROR = re.compile(r"^(?:ERROR: (?:[^:\n]+:(\d+): )?|[^:\n]+:(?:(\d+):)? error: )(.*)", re.M)


class RejectedError(Exception):
    """The first error in a compiler's log. `line` counts in the text that it was given."""

    def __init__(self, log: str) -> None:
        match = _ERROR.search(log)
        self.line = int(match[1] or match[2] or 0) if match else None
        message = match[3] if match else log or "the compiler failed and gave no reason"
        super().__init__(" ".join(message.split()).removeprefix("'' : "))


class Glslang(ABC):
    """A compiler of compute shaders. Both methods raise `RejectedError` for a faulty text."""

    def __init__(self, path: Path) -> None:
        self.path = path
        status = path.stat()
        # Tells versions apart without loading or running anything.
        self.identity = f"{path.name} {status.st_size} {status.st_mtime_ns}"

    @abstractmethod
    def spirv(self, text: str, target: Target, optimize: bool = False) -> bytes:
        """SPIR-V for Vulkan; or for OpenGL, which serves only for reflection."""

    @abstractmethod
    def checked_glsl(self, text: str) -> str:
        """The preprocessed text, line for line, once it has passed as GLSL ES."""

"""The errors that have no built-in equivalent."""

_LONGEST_QUOTE = 200


class DeviceError(RuntimeError):
    """A device is missing or lost, or cannot do what was asked of it."""


class ShaderError(RuntimeError):
    """GLSL did not compile. Reads as `file:line: message`, followed by the source line."""

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        source_line: str | None = None,
    ) -> None:
        super().__init__(message, file, line, source_line)
        self.message = message
        self.file = file
        self.line = line
        self.source_line = source_line

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        heading = f"{place}: {self.message}" if place else self.message
        if not self.source_line:
            return heading
        line = self.source_line.strip()
        if len(line) > _LONGEST_QUOTE:
            line = f"{line[:_LONGEST_QUOTE]}..."
        return f"{heading}\n    {line}"


class RefusedShaderError(ShaderError):
    """A driver would not build a valid shader. Nothing was queued, and the device is as it was."""

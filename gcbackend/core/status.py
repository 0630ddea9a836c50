"""The verdict of a kernel's `validate`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Status:
    """True when the arguments are accepted; otherwise `message` says why not."""

    message: str = ""

    def __bool__(self) -> bool:
        return not self.message

"""What a move does to each element on its way: transform.glsl."""

from typing import NamedTuple, Self

from gcbackend.core.box import DEST, SOURCE, Box
from gcbackend.core.plan import Shader, Snippet
from gcbackend.schedules.copy.conversion import Conversion
from gcbackend.schedules.legacy import Port, Steps


class Transform(NamedTuple):
    """A conversion, then steps. With neither, the elements are bytes."""

    conversion: Conversion | None = None
    steps: tuple[Steps, ...] = ()

    @classmethod
    def between(cls, source: Port, dest: Port, conversion: Conversion | None = None) -> Self:
        return cls(conversion, tuple(port.steps for port in (source, dest) if port.steps))

    @property
    def is_plain(self) -> bool:
        return not (self.conversion or self.steps)

    @property
    def items(self) -> tuple[int, int]:
        """The bytes of an element on each side."""
        sizes = [info.dtype.itemsize for info in self.conversion[:2]] if self.conversion else []
        sizes += [dtype.itemsize for steps in self.steps for dtype in (steps.source, steps.result)]
        return (sizes[0], sizes[-1]) if sizes else (1, 1)

    @property
    def resizes(self) -> bool:
        return self.items[SOURCE] != self.items[DEST]

    def in_source(self, dest_bytes: int) -> int:
        """The bytes of the source that so many of the destination come from."""
        return dest_bytes * self.items[SOURCE] // self.items[DEST]

    def elements(self, box: Box) -> Box:
        """A box with the fewest axes, whose items are the elements."""
        return box.narrowed(self.items[DEST]).fused()

    def shader(self, path: str, *snippets: Snippet, **defines: int | str) -> Shader:
        return Shader.variant(
            path,
            *snippets,
            *([] if self.is_plain else [self._snippet()]),
            TRANSFORMS=not self.is_plain,
            SOURCE_ITEM=self.items[SOURCE],
            DEST_ITEM=self.items[DEST],
            **(self.conversion.defines() if self.conversion else {}),
            **defines,
        )

    def _snippet(self) -> Snippet:
        functions, value = "", "bits"
        for number, steps in enumerate(self.steps):
            functions += steps.snippet(f"steps_{number}").text
            value = f"steps_{number}({value}, 0u)"
        return Snippet("steps", f"{functions}uint stepped(uint bits) {{ return {value}; }}\n")


PLAIN = Transform()

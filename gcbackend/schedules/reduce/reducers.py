"""What a reduction computes. `shaders/reduce/reducers.glsl` is the other half."""

from enum import IntEnum
from typing import NamedTuple

from gcbackend.core.numbers import DType, dtype_code


class Kind(IntEnum):
    SUM = 0
    MEAN = 1
    PRODUCT = 2
    MAX = 3
    MIN = 4
    ARGMAX = 5
    ARGMIN = 6
    VARIANCE = 7
    DEVIATION = 8


class Reducer(NamedTuple):
    """Elements of `dtype` become states, which are combined, and at last become a `result`."""

    kind: Kind
    dtype: DType
    result: DType
    # Of a mean or a variance.
    divisor: float = 1.0
    # Whether a launch reads an earlier one's states, and whether it leaves states for a later one.
    from_states: bool = False
    to_states: bool = False

    @property
    def seeks_position(self) -> bool:
        return self.kind in (Kind.ARGMAX, Kind.ARGMIN)

    @property
    def in_floats(self) -> bool:
        """Whether states are rounded. A mean of 64-bit integers is, since their sum could wrap."""
        if self.kind == Kind.MEAN:
            return self.dtype.kind == "f" or self.dtype.itemsize == 8
        return self.result.kind == "f" and self.kind not in (Kind.MAX, Kind.MIN)

    @property
    def state_bytes(self) -> int:
        """Between launches."""
        if self.kind in (Kind.SUM, Kind.MEAN):
            return 4 if self.in_floats else 8
        if self.kind in (Kind.VARIANCE, Kind.DEVIATION):
            return 16
        if self.kind == Kind.PRODUCT:
            return 8
        return max(self.dtype.itemsize, 4) << self.seeks_position

    @property
    def dest_bytes(self) -> int:
        return self.state_bytes if self.to_states else self.result.itemsize

    def short_length(self) -> int:
        """How many elements a state of 32 bits can stand for, if it would otherwise have 64.

        The bits that a narrow element leaves free hold the carries of a sum, or a position.
        """
        is_exact_sum = self.kind in (Kind.SUM, Kind.MEAN) and not self.in_floats
        if self.from_states or not (is_exact_sum or self.seeks_position):
            return 0
        if self.kind == Kind.SUM and self.result.itemsize <= 4:
            # The result wraps anyway.
            return 1 << 62
        return 1 << 32 - 8 * self.dtype.itemsize if self.dtype.itemsize <= 2 else 0

    def defines(self) -> dict[str, int]:
        return {
            "KIND": self.kind,
            "DTYPE": dtype_code(self.dtype),
            "RESULT_DTYPE": dtype_code(self.result),
            "IN_FLOATS": self.in_floats,
            "FROM_STATES": self.from_states,
            "TO_STATES": self.to_states,
            "DEST_BYTES": self.dest_bytes,
        }

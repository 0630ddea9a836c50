"""Rounding of sizes and offsets."""


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


def round_down(value: int, multiple: int) -> int:
    return value - value % multiple


def divisor(value: int) -> tuple[int, int]:
    """The multiplier and shift with which the shaders' `divide` divides by `value`."""
    shift = (value - 1).bit_length()
    return (1 << 32) * ((1 << shift) - value) // value + 1, shift

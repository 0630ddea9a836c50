"""Rounding of sizes and offsets."""


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return value + -value % multiple


def round_down(value: int, multiple: int) -> int:
    return value - value % multiple


def power_of_two_up(value: int) -> int:
    """The smallest that is at least `value`, which is positive."""
    return 1 << (value - 1).bit_length()


def power_of_two_down(value: int) -> int:
    """The largest that is at most `value`, or else 1."""
    return 1 << max(value.bit_length() - 1, 0)


def divisor(value: int) -> tuple[int, int]:
    """The multiplier and shift with which the shaders' `divide` divides by `value`."""
    shift = (value - 1).bit_length()
    return (1 << 32) * ((1 << shift) - value) // value + 1, shift

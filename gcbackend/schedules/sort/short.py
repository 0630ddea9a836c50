"""Lines that fit a tile are sorted in shared memory, in one pass."""

from gcbackend.core.integers import ceil_div, divisor, power_of_two_up, round_up
from gcbackend.core.plan import Parameter
from gcbackend.schedules.sort.lines import SPLIT_BITS, Lines, Sorter, Tile, spans


def is_short(sorter: Sorter, length: int) -> bool:
    return length <= min(_tile_for(sorter, length).slots, sorter.capacity)


def plan_short(sorter: Sorter, source: Lines, dest: Lines) -> None:
    """The destination's lines may be shorter, and then get the first elements."""
    length, tile = source.length, _tile_for(sorter, source.length)
    compares = length <= sorter.builder.tuning.sort.longest_compared
    line_slots = length if compares else round_up(length, tile.items)
    tile_lines = tile.slots // line_slots
    parameters: dict[str, Parameter] = {
        "line_slots": line_slots,
        "tile_lines": tile_lines,
        "by_line_slots": divisor(line_slots),
    }
    steps = sorter.key_bits // SPLIT_BITS
    for lines in spans(source.line_count, sorter.capacity // length):
        read, written = (each.within(lines, range(length)) for each in (source, dest))
        groups = ceil_div(len(lines), tile_lines)
        sorter.launch("short", tile, read, written, parameters, groups, steps, COMPARES=compares)


def _tile_for(sorter: Sorter, length: int) -> Tile:
    """The usual one, or else the smallest that holds a line, or else the largest."""
    tuning = sorter.builder.tuning.sort
    needed = power_of_two_up(ceil_div(length, tuning.items))
    wanted = min(max(needed, tuning.group_size), tuning.largest_group)
    return Tile.for_sorting(wanted, sorter.builder)

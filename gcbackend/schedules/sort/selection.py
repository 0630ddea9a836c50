"""Shortens lines of which only the first elements are wanted: each chunk keeps its own first."""

from typing import NamedTuple

from gcbackend.core.integers import ceil_div, power_of_two_up, round_down, round_up
from gcbackend.core.plan import WORD_BYTES
from gcbackend.schedules.builder import largest_group
from gcbackend.schedules.sort.lines import DIGIT_BITS, INDEX, Lines, Sorter, Tile, spans, temporary

# A tile is some hundreds of loop iterations, of which some drivers allow 32,768.
_MOST_CHUNK_TILES = 32


class Selection(NamedTuple):
    tile: Tile
    chunk_length: int
    kept: int

    @staticmethod
    def choose(sorter: Sorter, line_count: int, length: int, kept: int) -> "Selection | None":
        """None where sorting these lines would be quicker."""
        tuning, words = sorter.builder.tuning.sort, ceil_div(sorter.dtype.itemsize, WORD_BYTES)
        group_size = largest_group(tuning.group_size, sorter.builder.limits)
        needed = power_of_two_up(ceil_div(length, group_size))
        items = max(min(needed, tuning.most_selected_items // words), tuning.fewest_selected_items)
        tile = Tile(group_size, items)

        usual = round_up(kept * tuning.usual_shrinkage, tile.slots)
        chunk_length = min(usual, length, sorter.capacity, _MOST_CHUNK_TILES * tile.slots)
        is_quick = (
            chunk_length <= tuning.few_chunk_tiles * tile.slots
            or line_count * ceil_div(length, chunk_length) >= tuning.enough_chunks
        )
        pays = length > tuning.shortest_selected and chunk_length >= kept * tuning.least_shrinkage
        return Selection(tile, chunk_length, kept) if pays and is_quick else None

    def plan(self, sorter: Sorter, source: Lines) -> Lines:
        """The shorter lines, in temporaries. Elements keep their order, so ties do too."""
        builder, chunk_length = sorter.builder, self.chunk_length
        shape = source.line_count, self._kept_of(source.length)
        indices = temporary(builder, INDEX, shape) if sorter.has_indices else None
        dest = Lines(temporary(builder, sorter.dtype, shape), indices)
        page = round_down(sorter.capacity, chunk_length)
        page = source.length if source.length <= sorter.capacity else page
        steps = (1 + sorter.key_bits // DIGIT_BITS) * ceil_div(chunk_length, self.tile.slots)
        defines = {"DIGIT_BITS": DIGIT_BITS, "COPIES": builder.tuning.sort.tally_copies}
        for lines in spans(source.line_count, sorter.capacity // source.length):
            for positions in spans(source.length, page):
                kept = range(self._kept_of(positions.start), self._kept_of(positions.stop))
                read, written = source.within(lines, positions), dest.within(lines, kept)
                chunks = ceil_div(len(positions), chunk_length)
                own = {"line_chunks": chunks, "chunk_length": chunk_length, "kept": self.kept}
                groups = len(lines) * chunks
                sorter.launch(
                    "select", self.tile, read, written, own, groups, steps, None, **defines
                )
        return dest

    def _kept_of(self, length: int) -> int:
        chunks, rest = divmod(length, self.chunk_length)
        return chunks * self.kept + min(rest, self.kept)

"""The thresholds of the stencil schedule."""

from typing import NamedTuple

from gcbackend.core.tuning.gpu import H100, Gpu

# Under GLES, Mesa leaves a longer loop rolled, and the array that it indexes in memory.
_MOST_UNROLLED_TURNS = 32


class BlockRows(NamedTuple):
    """The rows of a block whose halo is held in registers whole, or streamed a row at a time.

    Neither is above 8, and 0 rules that way out.
    """

    held: int
    streamed: int = 0


class SortingTile(NamedTuple):
    """The medians that share a network, and the rows of a block of such tiles."""

    rows: int
    columns: int
    block_rows: int
    # See shaders/median/exchange.glsl.
    by_sums: bool = False


class StencilTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # Blocks across a strip, at most. Narrow ones share more rows, wide ones read longer runs.
        self.strip_blocks = gpu.subgroup_size
        # Shifted rows of fewer blocks take strips half as wide, so that fewer groups meet a row's
        # end, where stores are atomic.
        self.short_row_blocks = 16 * self.strip_blocks

        # What fits an invocation's registers beside its sums: words of all its rows, more if they
        # have no halo to the left or right; or elements of one row at a time.
        self.most_held_words = 100 * gpu.registers // H100.registers
        self.most_column_words = 152 * gpu.registers // H100.registers
        self.most_row_elements = min(144, gpu.registers)
        # A longer row is taken in stretches of so many elements. Some drivers end long loops, and
        # so there is a limit to all that a block reads.
        self.most_stretch_elements = 2 * self.most_row_elements // 3
        self.most_stretched_reads = 1 << 13
        # The source's bytes for one vector of results. With 64, as from floats to bytes, even the
        # shortest stretch is too much for a GPU with few registers.
        self.most_stretched_bytes = 32 if gpu.has_few_registers else 64
        # Where registers are few, the totals count too: they take at most 3/8, and with the rows
        # they leave some for addresses and weights.
        self.has_few_registers = gpu.has_few_registers
        self.most_total_words = min(3 * gpu.registers // 8, _MOST_UNROLLED_TURNS)
        self.most_block_words = gpu.registers - 18
        if gpu.has_few_registers:
            self.most_held_words = min(self.most_held_words, _MOST_UNROLLED_TURNS)
            self.most_column_words = min(self.most_column_words, _MOST_UNROLLED_TURNS)
            # Intel's GLES compiler spills on longer ones.
            self.most_stretch_elements = min(self.most_stretch_elements, 36)
        # The cells of the largest window whose code is all unrolled. More would spill registers.
        self.most_unrolled_cells = 49
        # A search for a median of bytes takes blocks, and so beats a network that cannot.
        self.largest_byte_network = 25 if gpu.has_few_registers or gpu.compiles_slowly else 49
        # Tiles of medians take registers, and a time to compile that only so many bytes repay.
        is_modest = gpu.has_few_registers or gpu.compiles_slowly
        self.smallest_tiled_median_bytes = 1 << 62 if is_modest else 4 * gpu.compile_bytes
        # From here on, picking a shifted row out of vectors costs less than loading each word.
        self.long_span_words = 10

        # Each of these is another shader to compile, which only so large an image repays: blocks,
        # tall blocks, and blocks that know the rows' pitch.
        self.smallest_blocked_bytes = gpu.compile_bytes // 1024
        self.smallest_tall_elements = gpu.compile_bytes
        self.smallest_skewed_bytes = 16 * gpu.compile_bytes
        # A longer epilogue, in instructions, keeps blocks short. Quantising exactly is this long.
        self.long_epilogue = 48
        self.short_block = BlockRows(1, 2)

        # Tiles take separable windows with a side in this range. Beyond it their code is too long.
        self.largest_untiled_side = 3
        self.largest_tiled_side = 63
        # With these, a tile takes 8.5 KiB of shared memory. The rows are those of one round.
        self.tile_threads = min(gpu.group_size, 128)
        self.round_rows = 4
        # Tiles overlap by a window's margins, which may take this share of their width.
        self.most_tile_margins = 1 / 3
        # Longer pixels take tiles under any window, and fill in every border as they load.
        self.most_short_channels = 4
        # Under a taller one, a tile of bytes takes its columns in a loop.
        self.tallest_unrolled_window = 21
        # Under these sides it has its rounds written out, which takes registers and time to
        # compile. Smaller windows wait for memory anyway, and larger ones have too much code.
        self.unrolled_round_sides = range(0) if is_modest else range(7, 18)

        # One pass over a separable window costs more with each row, and beyond these two are
        # faster: for sums, for sums of more than 32 bits, and for minima and maxima.
        self.largest_one_pass_sum = 15
        self.tallest_one_pass_wide_sum = 3
        self.largest_one_pass_extremum = 9
        # Temporaries stay small, yet each launch is long: between two passes, and for staging.
        self.band_bytes = 18 * gpu.launch_bytes
        self.staging_bytes = 2 * gpu.launch_bytes
        # For all the temporaries of a volume's passes. It leaves room for a staged operand.
        self.volume_band_bytes = self.band_bytes // 2
        # Those suit a halo of up to so many elements. Under a longer one they would be mostly halo.
        self.short_reach = 16

        # The instructions that a prologue may repeat: for each element, about what its trip through
        # memory is worth, or for all of a small image, what a launch is.
        self.most_repeated_cost = 128
        self.launch_cost = 16 * gpu.launch_bytes

        # For a formula that is written for one element, and so is repeated for each of a block's.
        self.short_formula_rows = BlockRows(4)
        self.long_formula_rows = BlockRows(1)
        self.short_formula_characters = 300
        self.long_sum_rows = 4 if gpu.registers >= 64 else 1
        # A block's rows share their gradients, each of which takes registers.
        self.canny_rows = BlockRows(1 if is_modest else 2)
        # Diameters. A block that holds all its rows has code for each cell of the disc, and one
        # that streams them, for each cell of a row.
        self.largest_held_bilateral = 3 if gpu.has_few_registers else 5
        self.largest_streamed_bilateral = 31

    def grown(self, nbytes: int, reach: int, most: int) -> int:
        """The size of a temporary, which grows with a long halo as far as `most`."""
        return max(nbytes, min(nbytes * (reach // self.short_reach), most))

    def tile_rows(self, itemsize: int, height: int, sums_floats: bool) -> tuple[int, ...]:
        """The best first. Taller tiles load fewer rows twice, but fewer of them run at once."""
        shorter = (8, 4, 2, 1)
        if itemsize > 1:
            return shorter
        # A tall window's rows and weights crowd the registers. Under the tallest, sharing the
        # rows counts for more again.
        return (12 if sums_floats and 32 < height < 56 else 16, *shorter)

    def reduction_rows(self, height: int, width: int, separable: bool) -> BlockRows:
        """For a sum, a minimum or a maximum. Taller blocks share more, and compile slower."""
        if height == 1:
            return BlockRows(4 if width <= 7 else 2, 1)
        if separable and width == 1:
            return BlockRows(4 if height <= 7 else 8, 8)
        if separable:
            return BlockRows(4 if max(height, width) <= 9 else 0, 8)
        cells = height * width
        held = 4 if cells <= 25 else 2 if cells <= self.most_unrolled_cells else 0
        return BlockRows(held, 2 if width <= 7 else 1)

    def sorting_tile(self, cells: int, is_bytes: bool, nbytes: int) -> SortingTile:
        """A network takes much code for each cell. A larger tile shares more of its steps."""
        if nbytes < self.smallest_tiled_median_bytes or (cells <= 9 and not is_bytes):
            return SortingTile(1, 2, 2 if cells <= 9 and not self.has_few_registers else 1)
        return SortingTile(1, 8, 4, True) if cells <= 9 else SortingTile(2, 4, 2, is_bytes)

"""The thresholds of the sort schedule. A workgroup holds a tile, and an invocation some items."""

from math import isqrt

from gcbackend.core.tuning.gpu import MIB, Gpu


class SortTuning:
    def __init__(self, gpu: Gpu) -> None:
        # The loops over items are unrolled, so each costs both registers and code.
        is_modest = gpu.has_few_registers or gpu.compiles_slowly
        # Odd, and just above a power of two, so that lines of such a length fill most of a tile.
        self.items = 5 if gpu.registers < 64 else 9 if is_modest else 17
        # The larger its tile, the longer the runs that a radix pass stores.
        self.radix_group = 2 * gpu.group_size
        # A line that fits a tile is read and written once, which is worth a large workgroup.
        self.group_size, self.largest_group = gpu.group_size, 4 * gpu.group_size
        # Comparing an element with so many others costs about as much as splitting by its digits.
        self.longest_compared = 32
        # Of each count in shared memory, so that equal digits do not all wait for one word.
        self.tally_copies = 4

        # A selection holds only keys. These are powers of two, up to the 32 flags of a word.
        self.fewest_selected_items = 4
        self.most_selected_items = 4 if gpu.registers < 64 else 8 if is_modest else 32
        # A shorter line would leave most of a selecting workgroup idle.
        self.shortest_selected = self.fewest_selected_items * gpu.group_size
        # How many times longer than what it keeps a chunk should be, and must be to pay.
        self.usual_shrinkage, self.least_shrinkage = 8, 4
        # A workgroup goes through its chunk a tile at a time. With more tiles than these, a sort
        # is quicker unless there are enough chunks to keep the GPU busy.
        self.few_chunk_tiles, self.enough_chunks = 4, gpu.cores // 3

        # A round of `nms` compares every two of its tiles. These make some four workgroups for each
        # core: more would be wasted once enough boxes are kept, and fewer would mean more launches.
        self.nms_round_tiles = min(max(isqrt(8 * gpu.cores), 8), 64)
        # The 16-byte loads that an invocation has in flight while it decides what is kept.
        self.nms_loads = 4 if is_modest else 8
        # For the images of a batch that are worked on together.
        self.nms_scratch_bytes = 64 * MIB

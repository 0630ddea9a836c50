"""The thresholds of medians over volumes and under wide windows."""

from gcbackend.core.tuning.gpu import Gpu


class MedianTuning:
    def __init__(self, gpu: Gpu) -> None:
        self._registers = gpu.registers
        self._is_modest = gpu.has_few_registers or gpu.compiles_slowly
        # A padded band, and as much again for its results. Each launch is then long.
        self.band_bytes = 9 * gpu.launch_bytes // 2

        self.network_group_size = gpu.group_size
        # See exchange.glsl. It takes more registers, and a CPU has no units for float16.
        self.exchanges_by_sums = not self._is_modest
        # Under more cells a network would spill registers, and a histogram takes over. Only that of
        # bytes always slides, and is soon as quick.
        self.largest_byte_network = gpu.registers // 2
        self.largest_network = self.largest_byte_network if self._is_modest else gpu.registers
        # A longer network than this takes long to compile, which only so large a tensor repays.
        self.short_network = 27
        self.smallest_long_network_bytes = 1 << 62 if gpu.compiles_slowly else 4 * gpu.compile_bytes

        # With each team's histograms in a bank of their own, no invocations of a subgroup collide.
        self.most_teams = gpu.shared_memory_banks
        # A workgroup's histograms. One with few registers cannot keep a core busy by itself.
        self.histogram_bytes = gpu.shared_bytes_per_core // (4 if gpu.has_few_registers else 1)
        # Histograms fill a core's shared memory, so it takes large teams to keep the core busy.
        # A CPU gains nothing by them, and pays for each member at every barrier.
        self.histogram_group_size = 1 if gpu.compiles_slowly else 2 * gpu.group_size
        # A histogram slides down so many times the window's height, which repays filling it,
        # unless that leaves a launch too few workgroups.
        self.heights_slid, self.fewest_rows_slid = 4, 32
        self.fewest_histogram_groups = 16 if gpu.compiles_slowly else 4 * gpu.cores

    def most_stencil_cells(self, channels: int, itemsize: int, nbytes: int) -> int:
        """An image's median under more repays a padded copy, and leaves the stencil schedule."""
        if channels == 1 or self._is_modest or nbytes < self.smallest_long_network_bytes:
            return 49
        # A stencil's block has few pixels of each channel, and cannot hold rows of wide ones.
        return 25 if channels * itemsize <= 12 else 24

    def takes_network(self, cells: int, itemsize: int, nbytes: int) -> bool:
        is_repaid = cells <= self.short_network or nbytes >= self.smallest_long_network_bytes
        largest = self.largest_byte_network if itemsize == 1 else self.largest_network
        return is_repaid and cells <= largest

    def network_results(self, cells: int) -> int:
        """The medians that an invocation finds together. More share more, in more registers."""
        if self._is_modest:
            return 2
        return 4 if 3 * cells > 2 * self._registers else 8

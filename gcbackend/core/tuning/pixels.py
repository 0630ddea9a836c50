"""The thresholds of the pixels schedule."""

from gcbackend.core.tuning.gpu import Gpu


class PixelsTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # Runs are another shader to compile, which only so large a result repays.
        self.smallest_run_bytes = gpu.compile_bytes // 1024
        # The words of its sources that an invocation holds, beside its results and its addresses.
        self.most_held_words = gpu.registers // 2
        # A short formula is repeated for up to 16 pixels of RGB, where registers allow.
        self.most_short_elements = 16 if gpu.has_few_registers else 48
        # Whether a run of several units is stored through shared memory, in whole sectors.
        self.relays = gpu.has_shared_memory
        # A view whose pixels lie more times their size apart is copied first, as a transposition.
        self.widest_spacing = 4

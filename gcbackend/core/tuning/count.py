"""The thresholds of histograms, and of finding and writing elements by mask or index."""

from typing import NamedTuple

from gcbackend.core.plan import WORD_BYTES
from gcbackend.core.tuning.gpu import Gpu


class CountTuning:
    def __init__(self, gpu: Gpu) -> None:
        self.group_size = gpu.group_size
        # The loads that an invocation makes before it uses the first.
        self.loads_in_flight = 2 if gpu.has_few_registers else 4
        self.histogram = HistogramTuning(gpu)
        # Each workgroup that finds true elements adds up the counts of all those before it.
        self.most_mask_groups = 8 * gpu.cores
        # A scatter settles repeated indices in a word for each position, so many at a time.
        self.most_claims = 16 * gpu.launch_bytes // WORD_BYTES
        # Tiles are equalised in bands, whose temporaries take this much or twice the image.
        self.band_bytes = 18 * gpu.launch_bytes


class Workgroups(NamedTuple):
    """Their invocations, their words of shared memory, and about how many make a wave."""

    size: int
    counters: int
    per_wave: int


class HistogramTuning:
    def __init__(self, gpu: Gpu) -> None:
        # With a replica of the counters in each bank, no two invocations of a subgroup collide,
        # whatever the values.
        self.most_replicas = gpu.shared_memory_banks
        # Every workgroup ends with an atomic for each bin, so there are few.
        self.small = Workgroups(gpu.group_size, counters=2048, per_wave=4 * gpu.cores)
        # Replicas for 256 values take most of a core's shared memory, so the workgroup that has
        # them must fill the core by itself. With few registers it cannot, and takes a quarter.
        sharers = 4 if gpu.has_few_registers else 1
        counters = min(256 * self.most_replicas, gpu.shared_bytes_per_core // WORD_BYTES // sharers)
        self.large = Workgroups(
            8 * gpu.group_size // sharers, max(counters, self.small.counters), sharers * gpu.cores
        )
        # Many lines do not share the cores out evenly, so their workgroups come in several waves.
        self.most_waves = 4
        # Shorter lines and smaller tensors would leave most of a large workgroup idle.
        self.shortest_large_line_bytes = gpu.launch_bytes // 16
        # Shorter lines than this share a workgroup.
        self.shortest_own_line = 8 * gpu.group_size
        # A replica must be cleared and summed, which takes so many elements a counter to repay.
        self.elements_a_counter = 4
        # In shorter runs, most of a vector would be masked.
        self.shortest_vector_run_bytes = 48

"""Made-up GPUs. Their thresholds are so low that small tensors reach every strategy."""

from dataclasses import replace

from gcbackend.core.tuning import H100, Tuning

# An H100 for which every tensor is large. Its shaders are those that a real one runs.
_SMALL = replace(
    H100,
    cores=2,
    shared_bytes_per_core=16 << 10,
    l1_cache_bytes=32 << 10,
    l2_cache_bytes=256 << 10,
    launch_bytes=16 << 10,
    compile_bytes=4 << 10,
)
_NARROW = replace(
    _SMALL,
    subgroup_size=8,
    group_size=64,
    registers=64,
    shared_memory_banks=16,
    sector_bytes=64,
    cache_line_bytes=64,
    instructions_per_byte=4,
)
_WIDE = replace(_SMALL, subgroup_size=64, group_size=256, registers=128, sector_bytes=64)

TUNINGS = {"lowered": Tuning(_SMALL), "narrow": Tuning(_NARROW), "wide": Tuning(_WIDE)}
# Even two cores would want more work for a sweep than small programs have.
TUNINGS["lowered"].resample.smallest_swept_bytes = 8 << 10
TUNINGS["lowered"].resample.fewest_sweepers = 16
# It stages the same patches as a real one.
TUNINGS["lowered"].sample.footprint_bytes = Tuning(H100).sample.footprint_bytes

"""A row of facts for each family of GPU, as of a modest member of it.

Only NVIDIA's has been timed. The others' registers are those at which their compilers stop
spilling, and their sizes come from the makers' descriptions.
"""

from dataclasses import replace

from gcbackend.core.tuning.gpu import H100, KIB, MIB, Gpu

# For a GPU that is not known: the least that any of the others has.
_GENERIC = Gpu(
    cores=4,
    subgroup_size=16,
    group_size=64,
    # Mali and VideoCore have 64, of which their compilers need some for addresses.
    registers=56,
    shared_memory_banks=16,
    shared_bytes_per_core=16 * KIB,
    sector_bytes=64,
    cache_line_bytes=64,
    l1_cache_bytes=16 * KIB,
    l2_cache_bytes=256 * KIB,
    instructions_per_byte=10,
    launch_bytes=MIB,
    compile_bytes=MIB,
    watchdog_seconds=0.25,
)

GPUS = {
    "nvidia": H100,
    "amd": replace(
        _GENERIC,
        cores=8,
        subgroup_size=64,
        group_size=128,
        # There are 256, but with more a core runs too few waves to hide latency.
        registers=64,
        shared_memory_banks=32,
        shared_bytes_per_core=64 * KIB,
        l2_cache_bytes=MIB,
        watchdog_seconds=2.0,
    ),
    "intel": replace(
        _GENERIC,
        cores=6,
        registers=96,
        group_size=128,
        shared_bytes_per_core=64 * KIB,
        l1_cache_bytes=64 * KIB,
        l2_cache_bytes=2 * MIB,
        watchdog_seconds=0.64,
    ),
    "adreno": replace(
        _GENERIC,
        cores=2,
        subgroup_size=64,
        group_size=128,
        registers=96,
        shared_bytes_per_core=32 * KIB,
    ),
    "mali": replace(_GENERIC, has_shared_memory=False, watchdog_seconds=0.5),
    "apple": replace(
        _GENERIC,
        cores=8,
        subgroup_size=32,
        group_size=128,
        registers=96,
        shared_memory_banks=32,
        shared_bytes_per_core=32 * KIB,
        cache_line_bytes=128,
        l2_cache_bytes=MIB,
        watchdog_seconds=2.0,
    ),
    "videocore": replace(
        _GENERIC, has_shared_memory=False, l2_cache_bytes=128 * KIB, watchdog_seconds=0.5
    ),
    "generic": _GENERIC,
}

"""The values that a fact may have outside the rows: from a driver, or from `gcbackend tune`."""

from dataclasses import asdict, fields

from gcbackend.core.tuning.gpu import KIB, MIB, Gpu
from gcbackend.core.tuning.rows import GPUS

# Timing cannot judge these: they trade speed for safety, and for a quick first call.
FIXED = ("watchdog_seconds", "compile_bytes", "compiles_slowly")

# Beside those that the rows have. Facts that matter to most plans come first.
_VALUES = {
    "registers": (32, 48, 64, 96, 128, 192, 255),
    "group_size": (64, 128, 256),
    "subgroup_size": (4, 8, 16, 32, 64, 128),
    "sector_bytes": (32, 64),
    "cache_line_bytes": (64, 128),
    # Temporaries grow with this, so it stops at the largest that a row has.
    "launch_bytes": (256 * KIB, MIB, 4 * MIB),
    "l1_cache_bytes": (16 * KIB, 32 * KIB, 64 * KIB, 128 * KIB, 256 * KIB),
    "l2_cache_bytes": (256 * KIB, MIB, 4 * MIB, 16 * MIB),
    "cores": (2, 8, 32, 64),
    "instructions_per_byte": (4, 10, 20),
}

CHOICES: dict[str, list[int]] = {
    name: sorted({*_VALUES.get(name, ()), *(getattr(gpu, name) for gpu in GPUS.values())})
    for name in (*_VALUES, *(field.name for field in fields(Gpu)))
    if name not in FIXED
}


def tunable_facts(gpu: Gpu) -> dict[str, int]:
    return {name: value for name, value in asdict(gpu).items() if name in CHOICES}


def is_plausible(gpu: Gpu) -> bool:
    """Whether the schedules were made for such facts."""
    return (
        all(
            type(value) is type(CHOICES[name][0]) and value in CHOICES[name]
            for name, value in tunable_facts(gpu).items()
        )
        and gpu.subgroup_size <= gpu.group_size
    )

"""The facts of a GPU from which the schedules' thresholds follow."""

from dataclasses import dataclass

KIB, MIB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Gpu:
    cores: int
    subgroup_size: int
    # The invocations of a workgroup that has no reason to be larger.
    group_size: int
    # The 32-bit registers that an invocation can use without spilling.
    registers: int
    shared_memory_banks: int
    # What the workgroups on one core share between them.
    shared_bytes_per_core: int
    # The least that is read from memory, or written to it.
    sector_bytes: int
    cache_line_bytes: int
    l1_cache_bytes: int
    l2_cache_bytes: int
    # What it runs in the time that it takes to move a byte.
    instructions_per_byte: int
    # What it moves in the time that a launch takes to start.
    launch_bytes: int
    # With less data, a specialised shader takes longer to compile than it will ever save.
    compile_bytes: int
    # False where shared memory is ordinary cached memory, so that staging in it gains nothing.
    has_shared_memory: bool = True
    # The driver ends a submit that takes longer.
    watchdog_seconds: float = 2.0
    # True where the time to compile grows much faster than a shader's length, as on a CPU.
    compiles_slowly: bool = False

    @property
    def has_few_registers(self) -> bool:
        """Whether nothing should be kept in them only to save loading it again."""
        return self.registers < 128


# Under Vulkan, which leaves most of its shared memory to the L1 cache.
H100 = Gpu(
    cores=132,
    subgroup_size=32,
    group_size=128,
    registers=255,
    shared_memory_banks=32,
    shared_bytes_per_core=48 * KIB,
    sector_bytes=32,
    cache_line_bytes=128,
    l1_cache_bytes=256 * KIB,
    l2_cache_bytes=50 * MIB,
    instructions_per_byte=10,
    launch_bytes=4 * MIB,
    compile_bytes=MIB,
)

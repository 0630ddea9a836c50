"""The C++ extension in `native/`. Addresses are the pool's; `waits` asks for a barrier."""

from collections.abc import Sequence
from typing import TypedDict

from gcbackend.runtime.backend import Bytes

class Facts(TypedDict):
    name: str
    type: str
    identity: bytes
    vendor_id: int
    device_id: int
    cache_uuid: bytes
    # A VkDriverId, or 0 if the driver does not say.
    driver_id: int
    driver_name: str
    driver_info: str
    api_version: int
    driver_version: int
    subgroup_size: int
    # The bytes of each heap that may hold tensors.
    heaps: list[int]
    allocation_bytes: int
    binding_bytes: int
    group_count: int
    invocations: int
    shared_bytes: int
    bindings: int
    offset_alignment: int
    float16: bool
    cooperative_matrices: bool
    # The float widths for which a shader may ask for that rounding, and whether for all or none.
    nearest_even_widths: list[int]
    widths_round_alike: bool
    # Whether it may ask to keep float32's signed zeros, infinities and NaNs.
    preserves_specials: bool

class PhysicalDevice:
    def describe(self) -> Facts: ...
    def exporter(self) -> Exporter: ...
    def open(self) -> Context: ...

class Exporter:
    def allocate(self, nbytes: int, /) -> int:
        """A file descriptor for new device memory."""

class Context:
    @property
    def lost(self) -> bool: ...
    @property
    def timestamp_bits(self) -> int: ...
    @property
    def maps_blocks(self) -> bool:
        """Whether the host can reach some blocks directly."""
    @property
    def staging_is_ordinary(self) -> bool:
        """Whether the host may use staging memory like its own: it is cached and coherent."""
    def capabilities(self) -> list[str]:
        """What shaders may use, by SPIR-V's names."""
    def new_staging(self, nbytes: int, /) -> Buffer: ...
    def build_pipeline(self, spirv: bytes, bindings: int, saved: bytes, /) -> Pipeline:
        """`saved` is empty, or the `cache_data` of the same device and driver."""
    def new_queue(self, most_work: int, /) -> Queue: ...

class Buffer:
    @property
    def last_use(self) -> int:
        """The ticket of the last batch that touches it."""
    @property
    def address(self) -> int:
        """Where the host finds it, or 0."""
    @property
    def host_writes(self) -> bool:
        """Whether the host can write it directly."""
    @property
    def host_reads(self) -> bool:
        """Whether it can also read it, as quickly as it reads staging memory."""
    @property
    def memory_bytes(self) -> int:
        """The size of its allocation, which an importer must be told."""
    def export(self) -> int:
        """A new file descriptor for a block that may be imported."""
    def write(self, start: int, data: Bytes, /) -> None: ...
    def read(self, start: int, into: Bytes, /) -> None: ...

class Pipeline:
    def cache_data(self) -> bytes: ...

class Recipe:
    def __init__(self, work: int, /) -> None: ...
    def add(
        self,
        pipeline: Pipeline,
        parameters: bytes,
        groups: int | Sequence[int],
        bindings: Sequence[tuple[int, int, int]],
        waits: bool,
        /,
    ) -> None: ...

class Queue:
    @property
    def dispatches(self) -> int: ...
    @property
    def submits(self) -> int: ...
    def create_block(self, number: int, nbytes: int, /) -> None: ...
    def export_blocks(self, most_bytes: int, /) -> bool:
        """Let another API import new blocks up to this size. False if the device cannot."""
    def make_exportable(self, number: int, /) -> None:
        """Replace a larger block by one that may be imported, and so lose its contents."""
    def destroy_block(self, number: int, /) -> None: ...
    def block(self, address: int, /) -> Buffer: ...
    def run(self, recipe: Recipe, addresses: list[int], waits: bool, /) -> None: ...
    def clear(self, target: int, nbytes: int, waits: bool, /) -> None: ...
    def upload(
        self, staging: Buffer, start: int, target: int, nbytes: int, waits: bool, /
    ) -> None: ...
    def download(
        self, source: int, staging: Buffer, start: int, nbytes: int, waits: bool, /
    ) -> None: ...
    def run_timed(self, recipe: Recipe, addresses: list[int], /) -> None: ...
    def read_times(self) -> list[float]: ...
    def finished(self, ticket: int, /) -> bool: ...
    def wait(self, ticket: int, /) -> None: ...
    def synchronize(self) -> None: ...

def copy(target: int, source: int, nbytes: int, /) -> None:
    """Copy between two addresses in host memory, on several cores."""

def find_adapters(loader: str, /) -> list[PhysicalDevice]: ...
def inject_fault(countdown: int, result: int, /) -> int:
    """Make a later call to the driver fail. Returns what was left of the previous countdown."""

"""gcbackend as a contender."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

import gcbackend as gcb
from gcbackend.cli.bench.cases import Case
from gcbackend.cli.bench.clocks import Clocks
from gcbackend.cli.bench.contender import Contender, Function
from gcbackend.cli.bench.operations import OPERATIONS
from gcbackend.core.plan import Plan, Variant
from gcbackend.runtime.device import Rank
from gcbackend.runtime.gpu import GpuBackend


class Ours(Contender):
    def __init__(self, device: gcb.Device) -> None:
        self.device = device
        self.description = f"{device.name} ({device.spec})"
        self._clocks = _clocks_of(device) if device._adapter._rank < Rank.SOFTWARE else None

    def upload(self, array: NDArray[Any]) -> gcb.Tensor:
        return gcb.asarray(array, device=self.device)

    def pin(self, array: NDArray[Any]) -> NDArray[Any]:
        pinned = gcb.host_array(array.shape, array.dtype, device=self.device)
        pinned[...] = array
        return pinned

    def function(self, case: Case) -> Function:
        return OPERATIONS[case.op].function(case, self.device)

    def wait(self, result: Any) -> None:
        self.device.synchronize()

    def warm_up(self) -> None:
        if self._clocks:
            self._clocks.raise_to_full()

    def empty_submit(self) -> Function | None:
        """A call that hands the driver no work, which leaves the cost of submitting and waiting."""
        backend, nothing = self.device._backend, Plan(())
        return (lambda: backend.run(nothing, ())) if isinstance(backend, GpuBackend) else None

    @contextmanager
    def shaders_built(self) -> Iterator[set[Variant]]:
        """Those that the block needs, which is what it would compile with empty caches."""
        backend = self.device._backend
        if not isinstance(backend, GpuBackend):
            yield set()
            return
        backend.built = set()
        try:
            yield backend.built
        finally:
            backend.built = None


def _clocks_of(device: gcb.Device) -> Clocks:
    image = gcb.zeros((4096, 4096), "uint8", device=device)

    def probe() -> None:
        for _ in range(4):
            gcb.median(image, 5)
        device.synchronize()

    # Compiling must not use up the first warm-up.
    probe()
    return Clocks(probe)

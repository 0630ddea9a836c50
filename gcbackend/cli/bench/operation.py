"""All that bench knows of one op, apart from how the peers write it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from numpy.typing import DTypeLike

import gcbackend as gcb
from gcbackend.cli.bench.cases import Array, Case
from gcbackend.cli.bench.check import Expected
from gcbackend.cli.bench.contender import Function
from gcbackend.cli.bench.host import Host


def noise(case: Case, host: Host) -> list[Array]:
    return [host.noise(case.shape, case.dtype)]


def every_byte(case: Case, *inputs: Array) -> int:
    return sum(x.nbytes for x in inputs)


def result_array(
    case: Case, shape: tuple[int, ...], dtype: DTypeLike, device: gcb.Device
) -> Array | None:
    """The `out` of every download in a pinned case. Other cases make a new array each time."""
    return gcb.host_array(shape, dtype, device=device) if case.pinned else None


def torch_with_cuda() -> Any:
    with suppress(ImportError):
        import torch

        if torch.cuda.is_available():
            return torch
    raise ImportError("it needs PyTorch with CUDA")


@dataclass(frozen=True, kw_only=True)
class Operation(ABC):
    # Takes the case and its inputs. It is a definition in NumPy, with none of the library's code.
    oracle: Callable[..., Expected | list[Expected]]
    # What its cases have beside the common keys.
    keys: tuple[str, ...] = ()
    # Raises ValueError for a case whose keys do not fit together.
    validate: Callable[[Case], None] = lambda case: None
    inputs: Callable[[Case, Host], list[Array]] = noise
    # Takes the case and its inputs.
    bytes_read: Callable[..., int] = every_byte
    # True if the function takes NumPy arrays, so that their upload is timed too.
    starts_on_host: bool = False

    @abstractmethod
    def function(self, case: Case, device: gcb.Device) -> Function:
        """The case as a user of gcbackend writes it."""


@dataclass(frozen=True)
class SingleCall(Operation):
    """It should be bound by the memory's bandwidth. `call` takes the case and its inputs."""

    call: Callable[..., Any]

    def function(self, case: Case, device: gcb.Device) -> Function:
        return partial(self.call, case)


@dataclass(frozen=True)
class Pipeline(Operation):
    """Its time is more than one kernel's bandwidth, so it is compared in milliseconds."""

    build: Callable[[Case, gcb.Device], Function]

    def function(self, case: Case, device: gcb.Device) -> Function:
        return self.build(case, device)

"""What all kernel objects share."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from gcbackend.core.info import TensorInfo
from gcbackend.core.status import Status
from gcbackend.tensors.tensor import Tensor

_Configuration = TypeVar("_Configuration")


class Kernel:
    """Configure once, run many times. `validate` checks the same arguments with no device."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def _configured(self, configuration: _Configuration | None) -> _Configuration:
        if configuration is None:
            raise RuntimeError(f"{self.name} is not configured: call configure first")
        return configuration

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError(f"a {self.name} cannot be copied: make another and configure it")


def status_of(build: Callable[[], object]) -> Status:
    """The verdict on arguments, from the code that `configure` runs on them."""
    try:
        build()
    except (ValueError, TypeError, IndexError) as error:
        return Status(str(error))
    return Status()


def info_of(operand: Tensor | TensorInfo, name: str) -> TensorInfo:
    if isinstance(operand, Tensor):
        return operand.info
    if not isinstance(operand, TensorInfo):
        raise TypeError(
            f"{name} must be a Tensor, or a TensorInfo to validate; got {type(operand).__name__}"
        )
    return operand


def require_tensor(operand: Any, name: str) -> Tensor:
    if not isinstance(operand, Tensor):
        raise TypeError(f"{name} must be a Tensor, got {type(operand).__name__}; see asarray")
    return operand

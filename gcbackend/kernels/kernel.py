"""What all kernel objects share."""

import sys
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

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuse what would have no effect. A subclass's own methods may keep what they like."""
        if name.startswith("_") or self._is_settable(name) or _is_called_by(self):
            return super().__setattr__(name, value)
        raise AttributeError(f"setting {self.name}.{name} would have no effect: {self._advice()}")

    def _is_settable(self, name: str) -> bool:
        return hasattr(type(self), name)

    def _advice(self) -> str:
        return "give it to configure"

    def _configured(self, configuration: _Configuration | None) -> _Configuration:
        if configuration is None:
            raise RuntimeError(f"{self.name} is not configured: call configure first")
        return configuration

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError(f"a {self.name} cannot be copied: make another and configure it")


def _is_called_by(kernel: Kernel) -> bool:
    """Whether the assignment that is under way stands in one of the kernel's methods."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_name == "__setattr__":
        frame = frame.f_back
    return frame.f_locals.get("self") is kernel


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

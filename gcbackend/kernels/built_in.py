"""The base of the library's own simple kernels."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

from gcbackend.core.info import TensorInfo
from gcbackend.core.regions import ValidRegion
from gcbackend.kernels.simple import DEFINITION, SimpleKernel
from gcbackend.kernels.user.inputs import ONE_INPUT, check_count
from gcbackend.kernels.user.params import Params
from gcbackend.schedules.op import Op
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.tensor import Tensor


class BuiltInKernel(SimpleKernel):
    """It runs one of the operators on one input, so a user's GLSL and parameters mean nothing."""

    def __new__(cls, /, *arguments: Any, **settings: Any) -> Self:
        kernel = super().__new__(cls)
        vars(kernel)["params"] = Params({}, {})
        return kernel

    @abstractmethod
    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        """As `_op_for`. The source's valid region is among the options."""

    @abstractmethod
    def _values(self, operation: Op, x: Tensor, options: ImageOptions) -> Sequence[Tensor]:
        """The op's inputs that follow x: the kernel's tensors, and `as_input` of its arrays."""

    def _is_settable(self, name: str) -> bool:
        return name not in (*DEFINITION, "inputs", "channels") and super()._is_settable(name)

    def _inputs_and_channels(self) -> tuple[tuple[str, ...], int | None]:
        return ONE_INPUT, None

    def _op_for(
        self,
        sources: tuple[TensorInfo, ...],
        regions: Sequence[ValidRegion | None],
        dest: TensorInfo | None,
        options: ImageOptions,
    ) -> Op:
        check_count(self.name, ONE_INPUT, len(sources))
        if regions[0] is not None:
            options = options._replace(valid_region=regions[0])
        return self._operation(sources[0], dest, options)

    def _ready_to_run(
        self, operation: Op, images: tuple[Tensor, ...], options: ImageOptions
    ) -> tuple[Op, Sequence[Tensor]]:
        return operation, (*images, *self._values(operation, images[0], options))

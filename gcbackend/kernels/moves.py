"""Kernel objects that move data."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_axis, as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.status import Status
from gcbackend.kernels.kernel import Kernel, info_of, require_tensor, status_of
from gcbackend.runtime.profiling import kernel_event
from gcbackend.schedules.copy import gathering, joining, splitting, strided
from gcbackend.schedules.copy.conversion import Request, check_same_quantization
from gcbackend.schedules.op import Op
from gcbackend.tensors.calls import check_matches
from gcbackend.tensors.execute import common_device, execute
from gcbackend.tensors.gathers import apply_checked
from gcbackend.tensors.storage import any_share_elements, check_writeable, guard
from gcbackend.tensors.tensor import Tensor

_Described = Tensor | TensorInfo

_NHWC_TO_NCHW = (0, 3, 1, 2)


class _Move(Kernel):
    _run: Callable[[], object] | None = None

    @kernel_event
    def run(self) -> None:
        """Queue the move on the configured tensors, as they are by then."""
        guard(lambda: self._run)
        self._configured(self._run)()

    def _bind(self, operation: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        sources = [require_tensor(tensor, "an input") for tensor in inputs]
        dests = [require_tensor(tensor, "an output") for tensor in outputs]
        common_device(sources + dests)
        for dest in dests:
            check_writeable(dest, "an output")
        if any_share_elements(dests):
            raise ValueError("two outputs share their storage; each needs elements of its own")
        self._run = partial(execute, operation, sources, dests)


class Gather(_Move):
    """`gather` into an existing output, requantised to its quantization.

    A rank-4 NCHW output, from an input of another rank, receives the (N, H, W, C) result permuted,
    in the same pass. An index out of range reads as zero and makes reading the output raise.
    """

    @classmethod
    def validate(
        cls, input: _Described, indices: _Described, output: _Described, axis: int = 0
    ) -> Status:
        return status_of(lambda: cls._operation(input, indices, output, axis))

    def configure(self, input: Tensor, indices: Tensor, output: Tensor, axis: int = 0) -> None:
        operation = self._operation(input, indices, output, axis)
        self._bind(operation, [input, indices], [output])
        self._run = partial(apply_checked, operation, input, indices, output)

    @staticmethod
    def _operation(input: Any, indices: Any, output: Any, axis: int) -> Op:
        x, result = info_of(input, "input"), info_of(output, "output")
        order = _NHWC_TO_NCHW if result.layout == "NCHW" and x.ndim != 4 else None
        arguments = info_of(indices, "indices"), as_integer(axis, "axis"), 0, "raise"
        operation = gathering.gather(x, *arguments, _request(x, result), order)
        check_matches(result, operation.outputs[0], "output")
        return operation


class Permute(_Move):
    """`permute` into an existing output."""

    @classmethod
    def validate(cls, input: _Described, output: _Described, axes: Sequence[int] | None) -> Status:
        return status_of(lambda: cls._operation(input, output, axes))

    def configure(self, input: Tensor, output: Tensor, axes: Sequence[int] | None) -> None:
        self._bind(self._operation(input, output, axes), [input], [output])

    @staticmethod
    def _operation(input: Any, output: Any, axes: Any) -> Op:
        operation = strided.permute(info_of(input, "input"), strided.as_axes(axes))
        _check_unconverted(info_of(output, "output"), operation.outputs[0], "output")
        return operation


class SplitV(_Move):
    """`split` into existing outputs, whose shapes give the sizes.

    `size_splits` and `num_splits` may be None, and must agree with the outputs otherwise.
    """

    @classmethod
    def validate(
        cls,
        input: _Described,
        size_splits: ArrayLike | TensorInfo | None,
        split_dim: int,
        outputs: Iterable[_Described],
        num_splits: int | None = None,
    ) -> Status:
        return status_of(lambda: cls._operation(input, size_splits, split_dim, outputs, num_splits))

    def configure(
        self,
        input: Tensor,
        size_splits: ArrayLike | None,
        split_dim: int,
        outputs: Iterable[Tensor],
        num_splits: int | None = None,
    ) -> None:
        outputs = list(outputs)
        operation = self._operation(input, size_splits, split_dim, outputs, num_splits)
        self._bind(operation, [input], outputs)

    @staticmethod
    def _operation(
        input: Any, size_splits: Any, split_dim: int, outputs: Any, num_splits: int | None
    ) -> Op:
        x, parts = info_of(input, "input"), [info_of(part, "an output") for part in outputs]
        axis = as_axis(split_dim, x.ndim, "split_dim")
        if num_splits is not None and as_integer(num_splits, "num_splits") != len(parts):
            raise ValueError(f"num_splits is {num_splits}, but there are {len(parts)} outputs")
        if any(part.ndim != x.ndim for part in parts):
            raise ValueError(f"each output must have the rank of the input, {x.shape}")
        sizes = tuple(part.shape[axis] for part in parts)
        if sum(sizes) != x.shape[axis]:
            raise ValueError(
                f"the outputs' lengths along split_dim, {sizes}, must add up to the input's, "
                f"{x.shape[axis]}"
            )
        operation = splitting.split(x, sizes, axis)
        for number, (part, result) in enumerate(zip(parts, operation.outputs, strict=True)):
            _check_unconverted(part, result, f"output {number}")
        if isinstance(size_splits, TensorInfo):
            agrees = size_splits.shape == (len(parts),) and size_splits.dtype.kind in "iu"
        else:
            given = sizes if size_splits is None else splitting.as_sizes(size_splits)
            agrees = splitting.part_lengths(given, x.shape[axis]) == sizes
        if not agrees:
            raise ValueError(f"size_splits is {size_splits}, but the outputs have sizes {sizes}")
        return operation


class Concatenate(_Move):
    """`concat` into an existing output, requantised to its quantization."""

    @classmethod
    def validate(cls, inputs: Iterable[_Described], output: _Described, axis: int = 0) -> Status:
        return status_of(lambda: cls._operation(inputs, output, axis))

    def configure(self, inputs: Iterable[Tensor], output: Tensor, axis: int = 0) -> None:
        inputs = list(inputs)
        self._bind(self._operation(inputs, output, axis), inputs, [output])

    @staticmethod
    def _operation(inputs: Any, output: Any, axis: int) -> Op:
        parts = joining.as_parts([info_of(part, "an input") for part in inputs])
        result = info_of(output, "output")
        operation = joining.concat(parts, as_integer(axis, "axis"), _request(parts[0], result))
        check_matches(result, operation.outputs[0], "output")
        return operation


def _request(source: TensorInfo, output: TensorInfo) -> Request:
    """A kernel has no `dtype=`, so its output's dtype stands for it."""
    return Request(dtype=output.dtype if source.quantization else None).into(source, output)


def _check_unconverted(given: TensorInfo, result: TensorInfo, name: str) -> None:
    check_matches(given, result, name)
    check_same_quantization(given, result, name)

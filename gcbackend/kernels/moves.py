"""Kernel objects that move data."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from gcbackend.core.arguments import as_axis, as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.status import Status
from gcbackend.kernels.kernel import Kernel, info_of, require_tensor, status_of
from gcbackend.ops.concat import as_parts, concat_op
from gcbackend.ops.gather import gather_op
from gcbackend.ops.permute import as_axes, permute_op
from gcbackend.ops.result_type import ResultType, check_same_quantization
from gcbackend.ops.split import as_sizes, part_lengths, split_op
from gcbackend.runtime.profiling import kernel_event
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

    def _bind(self, op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        sources = [require_tensor(tensor, "an input") for tensor in inputs]
        dests = [require_tensor(tensor, "an output") for tensor in outputs]
        common_device(sources + dests)
        for dest in dests:
            check_writeable(dest, "an output")
        if any_share_elements(dests):
            raise ValueError("two outputs share their storage; each needs elements of its own")
        self._run = partial(execute, op, sources, dests)


class Gather(_Move):
    """`gather` into an existing output, requantised to its quantization.

    A rank-4 NCHW output, from an input of another rank, receives the (N, H, W, C) result permuted,
    in the same pass. An index out of range reads as zero and makes reading the output raise.
    """

    @classmethod
    def validate(
        cls, input: _Described, indices: _Described, output: _Described, axis: int = 0
    ) -> Status:
        return status_of(lambda: cls._op(input, indices, output, axis))

    def configure(self, input: Tensor, indices: Tensor, output: Tensor, axis: int = 0) -> None:
        op = self._op(input, indices, output, axis)
        self._bind(op, [input, indices], [output])
        self._run = partial(apply_checked, op, input, indices, output)

    @staticmethod
    def _op(input: Any, indices: Any, output: Any, axis: int) -> Op:
        x, result = info_of(input, "input"), info_of(output, "output")
        order = _NHWC_TO_NCHW if result.layout == "NCHW" and x.ndim != 4 else None
        arguments = info_of(indices, "indices"), as_integer(axis, "axis"), 0, "raise"
        op = gather_op(x, *arguments, _result_type(x, result), order)
        check_matches(result, op.outputs[0], "output")
        return op


class Permute(_Move):
    """`permute` into an existing output."""

    @classmethod
    def validate(cls, input: _Described, output: _Described, axes: Sequence[int] | None) -> Status:
        return status_of(lambda: cls._op(input, output, axes))

    def configure(self, input: Tensor, output: Tensor, axes: Sequence[int] | None) -> None:
        self._bind(self._op(input, output, axes), [input], [output])

    @staticmethod
    def _op(input: Any, output: Any, axes: Any) -> Op:
        op = permute_op(info_of(input, "input"), as_axes(axes))
        _check_unconverted(info_of(output, "output"), op.outputs[0], "output")
        return op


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
        return status_of(lambda: cls._op(input, size_splits, split_dim, outputs, num_splits))

    def configure(
        self,
        input: Tensor,
        size_splits: ArrayLike | None,
        split_dim: int,
        outputs: Iterable[Tensor],
        num_splits: int | None = None,
    ) -> None:
        outputs = list(outputs)
        op = self._op(input, size_splits, split_dim, outputs, num_splits)
        self._bind(op, [input], outputs)

    @staticmethod
    def _op(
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
        op = split_op(x, sizes, axis)
        for number, (part, result) in enumerate(zip(parts, op.outputs, strict=True)):
            _check_unconverted(part, result, f"output {number}")
        if isinstance(size_splits, TensorInfo):
            agrees = size_splits.shape == (len(parts),) and size_splits.dtype.kind in "iu"
        else:
            given = sizes if size_splits is None else as_sizes(size_splits)
            agrees = part_lengths(given, x.shape[axis]) == sizes
        if not agrees:
            raise ValueError(f"size_splits is {size_splits}, but the outputs have sizes {sizes}")
        return op


class Concatenate(_Move):
    """`concat` into an existing output, requantised to its quantization."""

    @classmethod
    def validate(cls, inputs: Iterable[_Described], output: _Described, axis: int = 0) -> Status:
        return status_of(lambda: cls._op(inputs, output, axis))

    def configure(self, inputs: Iterable[Tensor], output: Tensor, axis: int = 0) -> None:
        inputs = list(inputs)
        self._bind(self._op(inputs, output, axis), inputs, [output])

    @staticmethod
    def _op(inputs: Any, output: Any, axis: int) -> Op:
        parts = as_parts([info_of(part, "an input") for part in inputs])
        result = info_of(output, "output")
        op = concat_op(parts, as_integer(axis, "axis"), _result_type(parts[0], result))
        check_matches(result, op.outputs[0], "output")
        return op


def _result_type(source: TensorInfo, output: TensorInfo) -> ResultType:
    """A kernel has no `dtype=`, so its output's dtype stands for it."""
    return ResultType(dtype=output.dtype if source.quantization else None).into(source, output)


def _check_unconverted(given: TensorInfo, result: TensorInfo, name: str) -> None:
    check_matches(given, result, name)
    check_same_quantization(given, result, name)

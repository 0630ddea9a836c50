"""The pointwise functions as kernel objects. They take any rank, and read no border."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.kernels.built_in import BuiltInKernel
from gcbackend.kernels.windows import window_of
from gcbackend.ops.activations import activation_op, activation_options
from gcbackend.ops.lookup import lookup_op
from gcbackend.ops.pointwise import OptionValue, holders_of, option_inputs
from gcbackend.ops.threshold import threshold_op, threshold_options
from gcbackend.schedules.images import Image
from gcbackend.schedules.map.pointwise import OutputWindow, Pointwise
from gcbackend.schedules.op import Op
from gcbackend.schedules.stencil.op import shrink
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.calls import quantization_of
from gcbackend.tensors.host import as_ndarray
from gcbackend.tensors.tensor import Tensor


class _PointwiseKernel(BuiltInKernel):
    """Each run reads the options that are tensors as they are then."""

    _numbers: Sequence[OptionValue] = ()

    def _values(self, operation: Op, x: Tensor, options: ImageOptions) -> Sequence[Tensor]:
        return option_inputs(cast(Pointwise, operation), self._numbers, x.device)

    def _option_tensors(self, constant: Any) -> Iterator[Tensor]:
        return (number for number in self._numbers if isinstance(number, Tensor))

    def _result_image(self, operation: Op, options: ImageOptions) -> Image | None:
        return _image(operation.inputs[0], options)

    def _output_window(self, source: TensorInfo, options: ImageOptions) -> OutputWindow | None:
        border = options.border_size if options.border == "undefined" else None
        if not (border and any(border) and (image := _image(source, options))):
            return None if options.window is None else OutputWindow(options.window)
        window = options.window or window_of(source, image, options)
        return OutputWindow(window, shrink(options.valid_region, source.shape, image, border))


class Activation(_PointwiseKernel):
    """`activation` as a kernel object. A quantised result has the output's quantization."""

    def __init__(
        self, name: str, *, a: ArrayLike | None = None, b: ArrayLike | None = None
    ) -> None:
        self._curve, self._numbers = name, activation_options(name, a, b)

    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        holders, window = holders_of(self._numbers), self._output_window(source, options)
        return activation_op(self.name, source, self._curve, holders, quantization_of(dest), window)


class Threshold(_PointwiseKernel):
    """`threshold` as a kernel object."""

    def __init__(
        self,
        lower: ArrayLike,
        upper: ArrayLike | None = None,
        *,
        true_value: ArrayLike = 255,
        false_value: ArrayLike = 0,
    ) -> None:
        self._numbers = threshold_options(lower, upper, true_value, false_value)
        self._is_strict = upper is None

    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        holders, window = holders_of(self._numbers), self._output_window(source, options)
        return threshold_op(source, self._is_strict, holders, quantization_of(dest), window)


class Lookup(_PointwiseKernel):
    """`lookup` as a kernel object. It keeps a snapshot of the table."""

    def __init__(self, table: ArrayLike) -> None:
        array = table.numpy() if isinstance(table, Tensor) else as_ndarray(table)
        info = table.info if isinstance(table, Tensor) else TensorInfo(array.shape, array.dtype)
        self._table, self._contents = info, array.astype(info.dtype).tobytes()

    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        window = self._output_window(source, options)
        return lookup_op(source, self._table, self._contents, quantization_of(dest), window)


def _image(source: TensorInfo, options: ImageOptions) -> Image | None:
    """None for a tensor that is no image, and need not be one."""
    try:
        return Image.of(source, options.layout, volumes=True)
    except ValueError:
        # An undefined border of some size must know which axes it shrinks.
        shrinks = options.border == "undefined" and any(options.border_size or ())
        if options.layout is None and not (shrinks and 2 <= source.ndim <= 4):
            return None
        raise

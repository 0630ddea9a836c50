"""The pointwise functions as kernel objects. They take any rank, and read no border."""

from numpy.typing import ArrayLike

from gcbackend.core.info import TensorInfo
from gcbackend.kernels.simple import SimpleKernel
from gcbackend.kernels.windows import window_of
from gcbackend.schedules.map.activations import Curve, activation
from gcbackend.schedules.map.lookup import Table, lookup
from gcbackend.schedules.map.pointwise import Part
from gcbackend.schedules.map.threshold import Rule, threshold
from gcbackend.schedules.op import Op
from gcbackend.schedules.stencil.op import shrink
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.calls import quantization_of
from gcbackend.tensors.host import host_array
from gcbackend.tensors.tensor import Tensor


class _PointwiseKernel(SimpleKernel):
    _any_rank = True

    def _part(self, source: TensorInfo, options: ImageOptions) -> Part | None:
        border = options.border_size if options.border == "undefined" else None
        if not (border and any(border) and (image := self._image(source, options))):
            return None if options.window is None else Part(options.window)
        window = options.window or window_of(source, image, options)
        return Part(window, shrink(options.valid_region, source.shape, image, border))


class Activation(_PointwiseKernel):
    """`activation` as a kernel object. A quantised result has the output's quantization."""

    def __init__(self, name: str, *, a: float | None = None, b: float | None = None) -> None:
        self._curve = Curve.of(name, a, b)

    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        quantization = quantization_of(dest)
        return activation(self.name, source, self._curve, quantization, self._part(source, options))


class Threshold(_PointwiseKernel):
    """`threshold` as a kernel object."""

    def __init__(
        self,
        lower: float,
        upper: float | None = None,
        *,
        true_value: float = 255,
        false_value: float = 0,
    ) -> None:
        self._rule = Rule.of(lower, upper, true_value, false_value)

    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        quantization = quantization_of(dest)
        return threshold(source, self._rule, quantization, self._part(source, options))


class Lookup(_PointwiseKernel):
    """`lookup` as a kernel object. It keeps a snapshot of the table."""

    def __init__(self, table: ArrayLike) -> None:
        array = table.numpy() if isinstance(table, Tensor) else host_array(table)
        info = table.info if isinstance(table, Tensor) else TensorInfo(array.shape, array.dtype)
        self._table = Table(info, array.astype(info.dtype).tobytes())

    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        quantization = quantization_of(dest)
        return lookup(source, self._table, quantization, self._part(source, options))

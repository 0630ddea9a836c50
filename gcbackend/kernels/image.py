"""How a kernel that computes an image is validated, configured, run and called."""

import copy
import dataclasses
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.errors import ShaderError
from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import DType, stored_zeros
from gcbackend.core.regions import BorderSize, ValidRegion, Window, part_of
from gcbackend.core.status import Status
from gcbackend.kernels.kernel import Kernel, info_of, require_tensor, status_of
from gcbackend.kernels.windows import border_name, border_size_of, window_of, window_step
from gcbackend.ops.pointwise import as_tensor_beside
from gcbackend.runtime.profiling import kernel_event
from gcbackend.schedules.images import Image
from gcbackend.schedules.op import Op
from gcbackend.schedules.stencil.op import Windowed
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.calls import apply, check_matches, quantization_of
from gcbackend.tensors.execute import common_device, execute
from gcbackend.tensors.gathers import execute_checked
from gcbackend.tensors.storage import check_writeable, guard, share_elements
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.transfers import clear


@dataclasses.dataclass(frozen=True, eq=False)
class _Configuration:
    inputs: tuple[Tensor, ...]
    output: Tensor
    options: ImageOptions
    window: Window
    # The kernel's own at the time, and the arguments from which the options and the window follow.
    border_size: BorderSize
    asked_size: BorderSize | None
    elements: int | None


class ImageKernel(Kernel):
    """The calls that users make. A subclass says what is computed, by the abstract methods."""

    border_size: BorderSize = BorderSize(0)

    _largest_border = 127
    _configuration: _Configuration | None = None
    _dtype: DType | None = None

    @classmethod
    def validate(
        cls,
        /,
        input: TensorInfo | Sequence[TensorInfo],
        output: TensorInfo,
        num_elems_processed_per_iteration: int | None = None,
        border_undefined: bool = False,
        border_size: BorderSize | None = None,
        *,
        border: str | None = None,
        constant: Tensor | ArrayLike | None = None,
        layout: str | None = None,
        **settings: Any,
    ) -> Status:
        """Whether `configure` would accept these arguments. `settings` are the constructor's."""

        def check() -> None:
            kernel = cls(**settings)
            options = kernel._image_options(border_undefined, border_size, border, constant, layout)
            sources = tuple(info_of(x, "input") for x in _as_sequence(input))
            dest = info_of(output, "output")
            kernel._checked_window(sources, dest, options, num_elems_processed_per_iteration)

        try:
            return status_of(check)
        except ShaderError as error:
            return Status(str(error))

    def configure(
        self,
        input: Tensor | Sequence[Tensor],
        output: Tensor,
        num_elems_processed_per_iteration: int | None = None,
        border_undefined: bool = False,
        border_size: BorderSize | None = None,
        *,
        border: str | None = None,
        constant: Tensor | ArrayLike | None = None,
        layout: str | None = None,
    ) -> None:
        """Choose the tensors and the border. Elements per iteration set only the window's step."""
        inputs = tuple(require_tensor(x, "input") for x in _as_sequence(input))
        common_device([*inputs, require_tensor(output, "output")])
        check_writeable(output, "output")
        constant = constant if isinstance(constant, Tensor) else copy.deepcopy(constant)
        options = self._image_options(border_undefined, border_size, border, constant, layout)
        step = num_elems_processed_per_iteration
        window = self._checked_window(_infos(inputs), output.info, options, step)
        self._configuration = _Configuration(
            inputs, output, options, window, self.border_size, border_size, step
        )

    @property
    def window(self) -> Window:
        """The output, less an undefined border."""
        return self._current_configuration().window

    @kernel_event
    def run(self, window: Iterable[Sequence[int]] | None = None) -> None:
        """Write the output, or only a part of `self.window`."""
        guard(lambda: (self._configuration, self.border_size))
        chosen = self._current_configuration()
        images, output, options, whole = chosen.inputs, chosen.output, chosen.options, chosen.window
        part = part_of(whole, window)
        if part is not whole and [axis[:2] for axis in part] != [axis[:2] for axis in whole]:
            read = *images, *self._option_tensors(options.constant)
            if any(share_elements(tensor, output) for tensor in read):
                raise ValueError(
                    "the output overlaps an input or an option, so one part would change what "
                    "the next reads: run the whole window, or configure another output"
                )
            options = options._replace(window=part)
        operation, inputs = self._op_and_inputs(images, output._info, options, "output")
        if len(operation.outputs) > 1:
            execute_checked(operation, inputs, output)
        else:
            execute(operation, inputs, (output,))

    @kernel_event
    def __call__(
        self,
        x: Tensor | ArrayLike,
        *others: Tensor | ArrayLike,
        border: str | None = None,
        constant: Tensor | ArrayLike | None = None,
        layout: str | None = None,
        dtype: DTypeLike | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        """Apply the kernel as a function. A user's kernel stores `dtype`, by default x's."""
        images: tuple[Any, ...] = (x, *others)
        if others or not (isinstance(x, Tensor) and (out is None or isinstance(out, Tensor))):
            # First, or a list of the inputs would be taken for one array.
            self._check_count(len(images))
            beside = *images, *self._option_tensors(constant)
            images = tuple(as_tensor_beside(each, beside, out) for each in images)
        dest = None if out is None else out._info
        options = self._image_options(False, None, border, constant, layout)
        if dtype is not None:
            shape = self._result_shape(_infos(images), layout)
            dest = TensorInfo(shape, as_dtype(dtype), quantization_of(dest))
        name = "out" if dtype is None else "the request"
        operation, inputs = self._op_and_inputs(images, dest, options, name)
        if len(operation.outputs) > 1:
            return _apply_checked(operation, inputs, out)
        return apply(operation, *inputs, out=out)

    @abstractmethod
    def _op_for(
        self,
        sources: tuple[TensorInfo, ...],
        regions: Sequence[ValidRegion | None],
        dest: TensorInfo | None,
        options: ImageOptions,
    ) -> Op:
        """The op for images with these valid regions. With no `dest`, the result is inferred.

        `validate` calls this with no device, so it raises for all that is wrong, and runs nothing.
        """

    @abstractmethod
    def _ready_to_run(
        self, operation: Op, images: tuple[Tensor, ...], options: ImageOptions
    ) -> tuple[Op, Sequence[Tensor]]:
        """The op as the images' device runs it, and all its inputs. Each run asks again."""

    @abstractmethod
    def _option_tensors(self, constant: Any) -> Iterator[Tensor]:
        """The user's own tensors that a run reads, other than the images."""

    @abstractmethod
    def _check_count(self, count: int) -> None:
        """Refuse another number of images than the kernel takes."""

    @abstractmethod
    def _result_shape(self, sources: tuple[TensorInfo, ...], layout: str | None) -> tuple[int, ...]:
        """As `_op_for` would infer it."""

    def _result_image(self, operation: Op, options: ImageOptions) -> Image | None:
        return cast(Windowed, operation).image

    def _result_dtype(self, dest: TensorInfo | None) -> DType | None:
        """Of a kernel that can store any: the constructor's, else the output's."""
        return dest.dtype if dest and self._dtype is None else self._dtype

    def _image_options(
        self, undefined: bool, size: Any, border: str | None, constant: Any, layout: str | None
    ) -> ImageOptions:
        border = border_name(border, undefined, constant)
        size = border_size_of(self.name, self.border_size, size, self._largest_border)
        return ImageOptions(border, constant, layout, size)

    def _op_and_inputs(
        self,
        images: tuple[Tensor, ...],
        dest: TensorInfo | None,
        options: ImageOptions,
        dest_name: str,
    ) -> tuple[Op, Sequence[Tensor]]:
        # A plain loop, since comprehensions would slow a small call.
        sources, regions = [], []
        for x in images:
            sources.append(x._info)
            regions.append(x._region)
        operation = self._op_for(tuple(sources), regions, dest, options)
        if dest is not None:
            check_matches(dest, operation.outputs[0], dest_name)
        return self._ready_to_run(operation, images, options)

    def _current_configuration(self) -> _Configuration:
        """It follows a `border_size` that has changed since `configure`."""
        chosen = self._configured(self._configuration)
        if chosen.border_size is not self.border_size:
            size = border_size_of(
                self.name, self.border_size, chosen.asked_size, self._largest_border
            )
            options = chosen.options._replace(border_size=size)
            infos = _infos(chosen.inputs), chosen.output.info
            window = self._checked_window(*infos, options, chosen.elements)
            chosen = self._configuration = dataclasses.replace(
                chosen, options=options, window=window, border_size=self.border_size
            )
        return chosen

    def _checked_window(
        self,
        sources: tuple[TensorInfo, ...],
        dest: TensorInfo,
        options: ImageOptions,
        elements: int | None,
    ) -> Window:
        operation = self._op_for(sources, [None] * len(sources), dest, options)
        check_matches(dest, operation.outputs[0], "output")
        step = window_step(elements, sources[0])
        slices = operation.formula.depth_halo if isinstance(operation, Windowed) else (0, 0)
        return window_of(dest, self._result_image(operation, options), options, step, slices)


def _as_sequence(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else (given,)


def _infos(tensors: Sequence[Tensor]) -> tuple[TensorInfo, ...]:
    return tuple(x._info for x in tensors)


def _apply_checked(operation: Op, inputs: Sequence[Tensor], out: Tensor | None) -> Tensor:
    """As `apply`, for an op whose second output is an error flag."""
    if out is None:
        out = Tensor(operation.outputs[0], inputs[0]._device)
        if operation.partial and out.quantization:
            out[...] = stored_zeros(out.info)
        elif operation.partial:
            clear(out)
    else:
        check_matches(out._info, operation.outputs[0], "out")
        check_writeable(out, "out")
    execute_checked(operation, inputs, out)
    return out

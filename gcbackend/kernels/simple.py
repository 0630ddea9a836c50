"""The base of every kernel that computes one image from others of its size."""

import copy
import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gcbackend.core.errors import ShaderError
from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.numbers import DType
from gcbackend.core.regions import BorderSize, ValidRegion, Window, part_of
from gcbackend.core.status import Status
from gcbackend.kernels.kernel import Kernel, info_of, require_tensor, status_of
from gcbackend.kernels.user.code import UserCode, user_code
from gcbackend.kernels.user.formula import UserFormula
from gcbackend.kernels.user.inputs import ONE_INPUT, as_channels, as_input_names
from gcbackend.kernels.user.lineup import constant_inputs, line_up, pixel_op
from gcbackend.kernels.user.op import apply_checked, on_gpu, on_reference_device
from gcbackend.kernels.user.params import Params, UnlessParameter
from gcbackend.kernels.windows import border_name, border_size_of, window_of, window_step
from gcbackend.ops.filtering import filter_op
from gcbackend.ops.pointwise import as_tensor_beside
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import kernel_event
from gcbackend.schedules.images import Image
from gcbackend.schedules.op import Op
from gcbackend.schedules.stencil.op import Windowed
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.calls import (
    apply,
    check_matches,
    quantization_of,
)
from gcbackend.tensors.execute import common_device, execute
from gcbackend.tensors.gathers import execute_checked
from gcbackend.tensors.storage import check_writeable, guard, share_elements
from gcbackend.tensors.tensor import Tensor

# The attributes that make a user's kernel. Each use of the kernel reads them.
_DEFINITION = ("body", "preamble", "border_size", "params", "compute_type", "reference")
_SIGNATURE = ("inputs", "channels")


@dataclasses.dataclass(frozen=True, eq=False)
class _Configuration:
    inputs: tuple[Tensor, ...]
    output: Tensor
    options: ImageOptions
    window: Window
    # The kernel's own at the time, and the arguments from which the options and the window follow.
    border_size: BorderSize
    signature: object
    asked_size: BorderSize | None
    elements: int | None


class SimpleKernel(Kernel):
    """A formula over each element's neighbourhood. A subclass gives the formula alone:

        class Sharpen(SimpleKernel):
            border_size = BorderSize(1)
            params = {"gain": 1.0}
            body = "return at(0,0) + gain * (2.0 * at(0,0) - at(0,-1) - at(0,1));"

    `inputs` names the images, if there are more than `at`, and `channels` gives the result another
    number of them than the first has. Call an instance on the images, or `configure` it once and
    `run` it many times. The constructor takes values for `params`, and the result's `dtype`. An
    optional method, `reference(self, *inputs, **params)`, serves the reference device.
    """

    # GLSL ES 3.10: the inside of a function that returns one result, and what it may call.
    body: str | os.PathLike[str] | None = None
    preamble: str | os.PathLike[str] = ""
    border_size: BorderSize = BorderSize(0)
    params: Any = {}  # noqa: RUF012 (a class's defaults; each instance has its own)
    compute_type: str = "float"
    inputs: Sequence[str] = cast(Any, UnlessParameter("inputs", ONE_INPUT))
    channels: int | None = cast(Any, UnlessParameter("channels", None))

    # Whether a tensor that is no image will do.
    _any_rank = False
    _is_built_in = False
    _configuration: _Configuration | None = None
    _dtype: DType | None = None
    # Remembers the last result, so that a file is read once for each kernel.
    _read_code: Callable[..., UserCode]

    def __new__(cls, /, *arguments: Any, **settings: Any) -> Self:
        # Here, so that a subclass's constructor need not call ours.
        kernel = super().__new__(cls)
        kernel._is_built_in = cls._operation is not SimpleKernel._operation
        vars(kernel)["params"] = Params({}, {}) if kernel._is_built_in else dict(cls.params)
        kernel._read_code = _code_reader(cls)
        for name, default in cls.params.items():
            if _has_value(cls, name) and not np.array_equal(getattr(cls, name), default):
                raise TypeError(f"{cls.__name__}.{name} would have no effect: put it in params")
        return kernel

    def __init__(self, /, *, dtype: DTypeLike | None = None, **params: Any) -> None:
        self._dtype = None if dtype is None else as_dtype(dtype)
        # Values that are already checked have lost their NumPy types.
        types = type(self).params if isinstance(self.params, Params) else {}
        self.params = Params({**self.params, **types}, {**self.params, **params})

    def __getattr__(self, name: str) -> Any:
        if name in self.params:
            return self.params[name]
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in _DEFINITION and name in self.params:
            params = vars(self)["params"] = self._checked_params()
            params[name] = value
            # A value in the class would otherwise be what is read back.
            if _has_value(type(self), name):
                vars(self)[name] = params.data[name]
            return
        super().__setattr__(name, value)
        if name in ("body", "preamble"):
            self._read_code = _code_reader(type(self))

    def _is_settable(self, name: str) -> bool:
        is_own = name in _DEFINITION + _SIGNATURE
        return not self._is_built_in if is_own else super()._is_settable(name)

    def _advice(self) -> str:
        advice = "give it to the constructor, to configure or to the call"
        return advice + (f"; the parameters are {', '.join(self.params)}" if self.params else "")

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
            inputs, output, options, window, self.border_size, self._signature(), border_size, step
        )

    @property
    def window(self) -> Window:
        """The output, less an undefined border."""
        return self._current_configuration().window

    @kernel_event
    def run(self, window: Iterable[Sequence[int]] | None = None) -> None:
        """Write the output, or only a part of `self.window`."""
        guard(lambda: (self._configuration, self.border_size, self._signature()))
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
        operation, inputs = self._prepared(images, output._info, options)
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
        if others:
            beside = x, *others, *self._option_tensors(constant)
            images = tuple(as_tensor_beside(each, beside, out) for each in (x, *others))
        else:
            images = (as_tensor_beside(x, self._option_tensors(constant), out),)
        dest = None if out is None else out._info
        options = self._image_options(False, None, border, constant, layout)
        if dtype is not None:
            shape = self._result_shape(_infos(images), layout)
            dest = TensorInfo(shape, as_dtype(dtype), quantization_of(dest))
        name = "out" if dtype is None else "the request"
        operation, inputs = self._prepared(images, dest, options, name)
        if len(operation.outputs) > 1:
            return apply_checked(operation, inputs, out)
        return apply(operation, *inputs, out=out)

    def _prepared(
        self,
        images: tuple[Tensor, ...],
        dest: TensorInfo | None,
        options: ImageOptions,
        dest_name: str = "output",
    ) -> tuple[Op, Sequence[Tensor]]:
        """The op, ready for the images' device, and all its inputs."""
        first, sources = images[0], _infos(images)
        operation = self._any_operation(sources, dest, options, [x._region for x in images])
        if dest is not None:
            check_matches(dest, operation.outputs[0], dest_name)
        if self._is_built_in:
            return operation, (first, *self._values(operation, first, options))
        stencil, params = cast(Windowed, operation), self._checked_params()
        inputs = *images, *constant_inputs(stencil, images, options)
        words = [params._input(first._device)] if params else []
        return self._for_device(stencil, first._device), (*inputs, *words)

    def _any_operation(
        self,
        sources: tuple[TensorInfo, ...],
        dest: TensorInfo | None,
        options: ImageOptions,
        regions: Sequence[ValidRegion | None] = (),
    ) -> Op:
        if self._has_one_shape(sources):
            if regions and regions[0] is not None:
                options = options._replace(valid_region=regions[0])
            return self._operation(sources[0], dest, options)
        formula = self._user_formula(options)
        return pixel_op(formula, sources, dest, options, self._result_dtype(dest), regions)

    def _operation(self, source: TensorInfo, dest: TensorInfo | None, options: ImageOptions) -> Op:
        """What a built-in subclass overrides, with `_values`. With no `dest`, it is inferred.

        `validate` calls this with no device, so it raises for all that is wrong, and runs nothing.
        """
        formula = self._user_formula(options)
        return filter_op(formula, source, dest, options, self._result_dtype(dest))

    def _values(self, operation: Op, x: Tensor, options: ImageOptions) -> Sequence[Tensor]:
        """The inputs of a built-in's op that follow x, as `operation.inputs` describes them.

        Each run asks again. A subclass gives its tensors, and `as_input` of its host arrays.
        """
        return ()

    def _option_tensors(self, constant: Any) -> Iterator[Tensor]:
        """The user's own tensors from which `_values` makes its inputs."""
        for value in constant, *self.params.values():
            if isinstance(value, Tensor):
                yield value

    def _signature(self) -> tuple[tuple[str, ...], int | None]:
        """The names of the inputs, and the result's channels if the kernel sets them."""
        if self._is_built_in:
            return ONE_INPUT, None
        names = ONE_INPUT if "inputs" in self.params else as_input_names(self.inputs)
        return names, None if "channels" in self.params else as_channels(self.channels)

    def _has_one_shape(self, sources: Sequence[TensorInfo]) -> bool:
        """Whether it is a filter, from `at` to a result like it. Checks the count of inputs."""
        names, channels = self._signature()
        if len(sources) != len(names):
            raise TypeError(
                f"{self.name} takes {len(names)} input{'s' * (len(names) > 1)} "
                f"({', '.join(names)}), got {len(sources)}"
            )
        return names == ONE_INPUT and channels is None

    def _result_shape(self, sources: tuple[TensorInfo, ...], layout: str | None) -> tuple[int, ...]:
        if self._has_one_shape(sources):
            return sources[0].shape
        return line_up(*self._signature(), sources, layout).shape

    def _user_formula(self, options: ImageOptions) -> UserFormula:
        guard(self._definition)
        (names, channels), halo = self._signature(), options.border_size or self.border_size
        code = self._read_code(self.body, self.preamble, self.compute_type, names)
        return UserFormula(self.name, code, halo, self._checked_params()._types, channels)

    def _definition(self) -> object:
        """All that a trace of a user's kernel depends on."""
        (names, channels), params = self._signature(), self._checked_params()
        code = self._read_code(self.body, self.preamble, self.compute_type, names)
        return code, channels, self.border_size, params._types, params._state()

    def _for_device(self, stencil: Windowed, device: Device) -> Op:
        """A user's kernel, ready to run. Only here is its GLSL compiled, so not by `validate`."""
        if device.kind != "reference":
            return on_gpu(stencil)
        guard(lambda: getattr(self, "reference", None))
        return on_reference_device(stencil, getattr(self, "reference", None))

    def _current_configuration(self) -> _Configuration:
        """It follows a `border_size`, `inputs` or `channels` that has changed since `configure`."""
        chosen, signature = self._configured(self._configuration), self._signature()
        if chosen.border_size is not self.border_size or chosen.signature != signature:
            size = border_size_of(self.name, self.border_size, chosen.asked_size)
            options = chosen.options._replace(border_size=size)
            infos = _infos(chosen.inputs), chosen.output.info
            chosen = self._configuration = dataclasses.replace(
                chosen,
                options=options,
                window=self._checked_window(*infos, options, chosen.elements),
                border_size=self.border_size,
                signature=signature,
            )
        return chosen

    def _checked_params(self) -> Params:
        """A subclass's constructor may have left them a plain dict."""
        if isinstance(self.params, Params):
            return self.params
        params = Params({**self.params, **type(self).params}, {})
        params.update(self.params)
        return params

    def _result_dtype(self, dest: TensorInfo | None) -> DType | None:
        """Of a kernel that can store any: the constructor's, else the output's."""
        return dest.dtype if dest and self._dtype is None else self._dtype

    def _image_options(
        self, undefined: bool, size: Any, border: str | None, constant: Any, layout: str | None
    ) -> ImageOptions:
        border = border_name(border, undefined, constant)
        return ImageOptions(
            border, constant, layout, border_size_of(self.name, self.border_size, size)
        )

    def _checked_window(
        self,
        sources: tuple[TensorInfo, ...],
        dest: TensorInfo,
        options: ImageOptions,
        elements: int | None,
    ) -> Window:
        is_filter = self._has_one_shape(sources)
        source, step = sources[0], window_step(elements, sources[0])
        if is_filter and dest.shape != source.shape:
            raise ValueError(f"output has shape {dest.shape}, but the input has {source.shape}")
        operation = self._any_operation(sources, dest, options)
        check_matches(dest, operation.outputs[0], "output")
        image = self._image(source, options) if is_filter else cast(Windowed, operation).image
        return window_of(dest, image, options, step)

    def _image(self, source: TensorInfo, options: ImageOptions) -> Image | None:
        try:
            return Image.of(source, options.layout)
        except ValueError:
            # An undefined border of some size must know which axes it shrinks.
            shrinks = options.border == "undefined" and any(options.border_size or ())
            if (
                self._any_rank
                and options.layout is None
                and not (shrinks and 2 <= source.ndim <= 4)
            ):
                return None
            raise


def _as_sequence(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else (given,)


def _infos(tensors: Sequence[Tensor]) -> tuple[TensorInfo, ...]:
    return tuple([x._info for x in tensors])


def _code_reader(kind: type) -> Callable[..., UserCode]:
    return functools.lru_cache(maxsize=1)(functools.partial(user_code, kind))


def _has_value(kind: type, name: Any) -> bool:
    """Whether the class has a number, or several, by the name of a parameter."""
    value = getattr(kind, name, None) if isinstance(name, str) and name not in _DEFINITION else None
    return isinstance(value, int | float | tuple | list | np.generic | np.ndarray)

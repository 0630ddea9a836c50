"""The class that users derive their kernels from: its attributes, and the op that they make."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.core.info import TensorInfo, as_dtype
from gcbackend.core.regions import BorderSize, ValidRegion
from gcbackend.kernels.image import ImageKernel
from gcbackend.kernels.user.code import UserCode, user_code
from gcbackend.kernels.user.formula import UserFormula
from gcbackend.kernels.user.inputs import ONE_INPUT, as_channels, as_input_names, check_count
from gcbackend.kernels.user.lineup import constant_inputs, line_up, pixel_op
from gcbackend.kernels.user.op import on_gpu, on_reference_device
from gcbackend.kernels.user.params import Params, UnlessParameter
from gcbackend.ops.filtering import filter_op
from gcbackend.schedules.op import Op, cached
from gcbackend.schedules.stencil.op import Windowed
from gcbackend.schedules.stencil.options import ImageOptions
from gcbackend.tensors.storage import guard
from gcbackend.tensors.tensor import Tensor

# The attributes that make a user's kernel. Each use of the kernel reads them.
DEFINITION = ("body", "preamble", "border_size", "params", "compute_type", "reference")

_formula_of = cached(UserFormula)


class SimpleKernel(ImageKernel):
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
    # These two may be the names of parameters instead.
    inputs: Sequence[str] = cast(Any, UnlessParameter("inputs", ONE_INPUT))
    channels: int | None = cast(Any, UnlessParameter("channels", None))

    # Remembers the last result, so that a file is read once for each kernel.
    _read_code: Callable[..., UserCode]

    def __new__(cls, /, *arguments: Any, **settings: Any) -> Self:
        # Here, so that a subclass's constructor need not call ours.
        kernel = super().__new__(cls)
        vars(kernel)["params"] = dict(cls.params)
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
        if name not in DEFINITION and name in self.params:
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
        return name in DEFINITION or super()._is_settable(name)

    def _advice(self) -> str:
        advice = "give it to the constructor, to configure or to the call"
        return advice + (f"; the parameters are {', '.join(self.params)}" if self.params else "")

    def _op_for(
        self,
        sources: tuple[TensorInfo, ...],
        regions: Sequence[ValidRegion | None],
        dest: TensorInfo | None,
        options: ImageOptions,
    ) -> Op:
        guard(self._definition)
        names, channels = self._inputs_and_channels()
        check_count(self.name, names, len(sources))
        code = self._read_code(self.body, self.preamble, self.compute_type, names)
        halo, types = options.border_size or self.border_size, self._checked_params()._types
        formula = _formula_of(self.name, code, halo, types, channels)
        dtype = self._result_dtype(dest)
        if not formula.is_filter:
            return pixel_op(formula, sources, dest, options, dtype, regions)
        if regions[0] is not None:
            options = options._replace(valid_region=regions[0])
        return filter_op(formula, sources[0], dest, options, dtype)

    def _ready_to_run(
        self, operation: Op, images: tuple[Tensor, ...], options: ImageOptions
    ) -> tuple[Op, Sequence[Tensor]]:
        """Only here is the GLSL compiled, so not by `validate`."""
        stencil, device = cast(Windowed, operation), images[0]._device
        inputs = [*images, *constant_inputs(stencil, images, options)]
        if params := self._checked_params():
            inputs.append(params._input(device))
        if device.kind != "reference":
            return on_gpu(stencil), inputs
        guard(lambda: getattr(self, "reference", None))
        return on_reference_device(stencil, getattr(self, "reference", None)), inputs

    def _option_tensors(self, constant: Any) -> Iterator[Tensor]:
        for value in constant, *self.params.values():
            if isinstance(value, Tensor):
                yield value

    def _result_shape(self, sources: tuple[TensorInfo, ...], layout: str | None) -> tuple[int, ...]:
        names, channels = self._inputs_and_channels()
        check_count(self.name, names, len(sources))
        return line_up(names, channels, sources, layout).shape if channels else sources[0].shape

    def _check_count(self, count: int) -> None:
        check_count(self.name, self._inputs_and_channels()[0], count)

    def _inputs_and_channels(self) -> tuple[tuple[str, ...], int | None]:
        """The names of the inputs, and the result's channels if the kernel sets them."""
        params = self.params
        names = ONE_INPUT if "inputs" in params else as_input_names(self.inputs)
        return names, None if "channels" in params else as_channels(self.channels)

    def _definition(self) -> object:
        """All that a trace of the kernel depends on."""
        (names, channels), params = self._inputs_and_channels(), self._checked_params()
        code = self._read_code(self.body, self.preamble, self.compute_type, names)
        return code, channels, self.border_size, params._types, params._state()

    def _checked_params(self) -> Params:
        """A subclass's constructor may have left them a plain dict."""
        if isinstance(self.params, Params):
            return self.params
        params = Params({**self.params, **type(self).params}, {})
        params.update(self.params)
        return params


def _code_reader(kind: type) -> Callable[..., UserCode]:
    return functools.lru_cache(maxsize=1)(functools.partial(user_code, kind))


def _has_value(kind: type, name: Any) -> bool:
    """Whether the class has a number, or several, by the name of a parameter."""
    value = getattr(kind, name, None) if isinstance(name, str) and name not in DEFINITION else None
    if value is ONE_INPUT:
        return False
    return isinstance(value, int | float | tuple | list | np.generic | np.ndarray)

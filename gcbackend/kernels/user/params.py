"""The parameters of a user's kernel. Their values reach the shader as data, never as text."""

import itertools
import math
import re
from collections import UserDict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.arguments import as_array, check_plain
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType
from gcbackend.ops.cast import cast
from gcbackend.ops.concat import concat
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.tensors.storage import TRACER, view_of
from gcbackend.tensors.tensor import Tensor
from gcbackend.tensors.values import as_input

WORD = np.dtype(np.uint32)
# What a kernel's GLSL finds declared.
KERNEL_NAMES = frozenset({"at", "pos", "extent", "channel"})

_SHAPES = (), (2,), (3,), (4,), (2, 2), (3, 3), (4, 4)
_NAME = re.compile(r"[A-Za-z_]\w{0,255}", re.ASCII)
# The keywords of GLSL ES 3.10 and of Vulkan's GLSL, and the words that they keep for later.
_RESERVED = re.compile(
    r"""gl_\w* | GL_\w* | \w*__\w* | main | defined | dtype
    | kernel_word | kernel_body | load_kernel_params | reset_kernel_globals | KERNEL_VALUE
    | [biudhf]?vec[234] | d?mat[234](x[234])?
    | [iu]?(sampler|image|texture)([123]D|Cube|Buffer|External)\w* | sampler(Shadow)?
    | [iu]?subpassInput(MS)?
    | active|asm|atomic_uint|attribute|bool|break|buffer|case|cast|centroid|class|coherent|common
    | const|continue|default|discard|do|double|else|enum|extern|external|false|filter|fixed|flat
    | float|for|goto|half|highp|if|in|inline|inout|input|int|interface|invariant|layout|long|lowp
    | mediump|namespace|noinline|noperspective|out|output|partition|patch|precise|precision|public
    | readonly|resource|restrict|return|sample|shared|short|sizeof|smooth|static|struct|subroutine
    | superp|switch|template|this|true|typedef|uint|uniform|union|unsigned|using|varying|void
    | volatile|while|writeonly""",
    re.VERBOSE,
)


class _Kind(NamedTuple):
    scalar: str
    vector: str
    # How a shader reads one from a word.
    read: str
    # The NumPy kinds that a value may have.
    accepts: str
    # What its word holds.
    dtype: DType


_KINDS = {
    "b": _Kind("bool", "bvec", "bool", "b", WORD),
    "i": _Kind("int", "ivec", "int", "biu", np.dtype(np.int32)),
    "u": _Kind("uint", "uvec", "uint", "biu", WORD),
    "f": _Kind("float", "vec", "uintBitsToFloat", "biuf", np.dtype(np.float32)),
}


def check_name(name: Any, what: str) -> None:
    """Refuse a name for a parameter or an input that cannot be declared beside ours."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError(f"{what}'s name must be a GLSL identifier, got {name!r}")
    if name in KERNEL_NAMES or _RESERVED.fullmatch(name):
        raise ValueError(f"{what}'s name cannot be {name!r}, which is reserved: choose another")


class Param(NamedTuple):
    """A name and a type: a NumPy kind, and the shape of a scalar, a vector or a matrix."""

    name: str
    kind: str
    shape: tuple[int, ...]

    @classmethod
    def declare(cls, name: Any, default: Any) -> "Param":
        check_name(name, "a parameter")
        array = default if isinstance(default, Tensor) else as_array(default, f"parameter {name!r}")
        if array.dtype.kind not in _KINDS or array.shape not in _SHAPES:
            raise TypeError(
                f"parameter {name!r} must default to a bool, an int, a float, 2 to 4 of them, or a "
                f"square matrix of side 2 to 4; got {default!r}"
            )
        # GLSL's only matrices are of floats.
        return cls(name, "f" if array.ndim == 2 else array.dtype.kind, array.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def glsl_type(self) -> str:
        kind = _KINDS[self.kind]
        if not self.shape:
            return kind.scalar
        return f"{kind.vector if len(self.shape) == 1 else 'mat'}{self.shape[0]}"

    def checked(self, value: Any) -> Any:
        """A value of this type, as a Python number or tuples of them. A tensor is not read."""
        array = value if isinstance(value, Tensor) else as_array(value, f"parameter {self.name!r}")
        if array.dtype.kind not in _KINDS[self.kind].accepts or array.shape != self.shape:
            raise TypeError(
                f"parameter {self.name!r} has its default's type, {self.glsl_type}; got {value!r}"
            )
        if isinstance(array, Tensor):
            check_plain(array, f"parameter {self.name!r}")
            return array
        converted = array.astype({"b": "?", "i": "i4", "u": "u4", "f": "f8"}[self.kind])
        if self.kind in "iu" and not np.array_equal(converted, array):
            raise ValueError(f"parameter {self.name!r} is a 32-bit {self.glsl_type}, got {value!r}")
        return _as_tuples(converted.tolist())

    def words(self, value: Any) -> Array:
        """Of a checked value on the host."""
        with np.errstate(over="ignore"):
            return np.array(value, _KINDS[self.kind].dtype).ravel().view(WORD)

    def tensor_words(self, value: Tensor) -> Tensor:
        dtype = _KINDS[self.kind].dtype
        value = (value if value.dtype == dtype else cast(value, dtype)).reshape(-1)
        return value._seen_as(TensorInfo(value.shape, WORD), view_of(value)._replace(dtype=WORD))


class Params(UserDict[str, Any]):
    """A kernel's `params`. The names and their types are fixed, and the values may change."""

    def __init__(self, defaults: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        self._declared = {name: Param.declare(name, v) for name, v in defaults.items()}
        self._types = tuple(self._declared.values())
        self._packed: list[Array | Param] | None = None
        # Tensors that a trace made. They stand apart, so that `jit` sees no change of state.
        self._traced: dict[str, Tensor] = {}
        super().__init__({**defaults, **values})

    def __getitem__(self, name: str) -> Any:
        return self._traced[name] if name in self._traced and TRACER.get() else self.data[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._declared:
            known = ", ".join(map(repr, self._declared)) or "none"
            raise UnknownParameterError(f"there is no parameter {name!r}; the kernel has {known}")
        value, self._packed = self._declared[name].checked(value), None
        if isinstance(value, Tensor) and not isinstance(value._memory, Memory):
            self._traced[name] = value
            self.data.setdefault(name, value)
        else:
            self._traced.pop(name, None)
            self.data[name] = value

    def __delitem__(self, name: str) -> None:
        raise TypeError(f"parameter {name!r} can be set but not removed")

    def __ior__(self, values: Any) -> Self:  # type: ignore[override, misc]
        self.update(values)
        return self

    def _input(self, device: Device) -> Tensor:
        """The words of all the values, in the order in which `initializers` reads them."""
        if self._traced and not TRACER.get():
            raise TypeError(
                f"parameter {next(iter(self._traced))!r} was last set inside a jitted function, "
                "to a tensor that lasts for that call only: set it again"
            )
        parts = [
            as_input(run, device)
            if isinstance(run, np.ndarray)
            else run.tensor_words(self[run.name])
            for run in self._runs()
        ]
        return parts[0] if len(parts) == 1 else concat(parts)

    def _state(self) -> list[Hashable]:
        """All that a trace depends on."""
        return [
            run.tobytes() if isinstance(run, np.ndarray) else self._identity(run.name)
            for run in self._runs()
        ]

    def _runs(self) -> list[Array | Param]:
        """The words of neighbours on the host, and between them those whose values are tensors."""
        if self._packed is None:
            runs: list[Array | Param] = []
            for on_device, group in itertools.groupby(self._types, self._is_tensor):
                run = list(group)
                runs += run if on_device else [np.concatenate([x.words(self[x.name]) for x in run])]
            self._packed = runs
        return self._packed

    def _is_tensor(self, param: Param) -> bool:
        return param.name in self._traced or isinstance(self[param.name], Tensor)

    def _identity(self, name: str) -> Hashable:
        """None for a tensor that a trace made, since each of its calls makes that again."""
        return None if name in self._traced else (self[name]._memory, view_of(self[name]))


class UnlessParameter:
    """The default of a kernel's attribute, whose name may be given to a parameter instead."""

    def __init__(self, name: str, default: Any) -> None:
        self._name, self._default = name, default

    def __get__(self, kernel: Any, kind: type) -> Any:
        is_parameter = kernel is not None and self._name in kernel.params
        return kernel.params[self._name] if is_parameter else self._default


class UnknownParameterError(TypeError, ValueError):
    """Wrong as a constructor's keyword, and as a key of `params`."""


def initializers(params: Sequence[Param], word: Callable[[int], str]) -> Iterator[str]:
    """GLSL that sets each parameter. `word` gives the expression for one of the words."""
    words = itertools.count()
    for param in params:
        read = _KINDS[param.kind].read
        # A matrix's words come row by row, and GLSL takes them column by column.
        order = np.reshape([next(words) for _ in range(param.size)], param.shape).T.flat
        parts = (f"{read}({word(int(index))})" for index in order)
        yield f"{param.name} = {param.glsl_type}({', '.join(parts)});"


def values_of(params: Sequence[Param], words: Array) -> dict[str, Any]:
    """What some words hold: numbers, tuples for vectors, and arrays for matrices."""
    values: dict[str, Any] = {}
    for param in params:
        own, words = np.split(words, [param.size])
        array = own.astype(bool) if param.kind == "b" else own.view(_KINDS[param.kind].dtype)
        array = array.reshape(param.shape)
        values[param.name] = array.copy() if array.ndim == 2 else _as_tuples(array.tolist())
    return values


def _as_tuples(numbers: Any) -> Any:
    return tuple(map(_as_tuples, numbers)) if isinstance(numbers, list) else numbers

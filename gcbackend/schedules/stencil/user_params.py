"""The parameters of a user's kernel. Their values reach the shader as data, never as text."""

import itertools
import re
from collections import UserDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from gcbackend.core.arguments import as_array
from gcbackend.schedules.stencil.formula import float_bits

# What a kernel's GLSL finds declared.
KERNEL_NAMES = frozenset({"at", "pos", "extent", "channel"})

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


_KINDS = {
    "b": _Kind("bool", "bvec", "bool", "b"),
    "i": _Kind("int", "ivec", "int", "biu"),
    "u": _Kind("uint", "uvec", "uint", "biu"),
    "f": _Kind("float", "vec", "uintBitsToFloat", "biuf"),
}


class Parameter(NamedTuple):
    """A name and a type: a NumPy kind, and the length of a vector, or 0 for a scalar."""

    name: str
    kind: str
    length: int

    @classmethod
    def declare(cls, name: Any, default: Any) -> "Parameter":
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise ValueError(f"a parameter's name must be a GLSL identifier, got {name!r}")
        if name in KERNEL_NAMES or _RESERVED.fullmatch(name):
            raise ValueError(f"the parameter name {name!r} is reserved: choose another")
        array = as_array(default, f"parameter {name!r}")
        if array.dtype.kind not in _KINDS or array.shape not in ((), (2,), (3,), (4,)):
            raise TypeError(
                f"parameter {name!r} must default to a bool, an int, a float, or 2 to 4 of them; "
                f"got {default!r}"
            )
        return cls(name, array.dtype.kind, array.size if array.ndim else 0)

    @property
    def glsl_type(self) -> str:
        kind = _KINDS[self.kind]
        return f"{kind.vector}{self.length}" if self.length else kind.scalar

    def checked(self, value: Any) -> Any:
        """A value of this type, as a Python number or a tuple of them."""
        array = as_array(value, f"parameter {self.name!r}")
        shape = (self.length,) if self.length else ()
        if array.dtype.kind not in _KINDS[self.kind].accepts or array.shape != shape:
            raise TypeError(
                f"parameter {self.name!r} has its default's type, {self.glsl_type}; got {value!r}"
            )
        converted = array.astype({"b": "?", "i": "i4", "u": "u4", "f": "f8"}[self.kind])
        if self.kind in "iu" and not np.array_equal(converted, array):
            raise ValueError(f"parameter {self.name!r} is a 32-bit {self.glsl_type}, got {value!r}")
        return tuple(converted.tolist()) if self.length else converted.item()


class Settings(NamedTuple):
    """The state of a kernel's `params`, with the words that `assignments` reads."""

    params: tuple[Parameter, ...]
    words: tuple[int, ...]
    # Whether one was set after the kernel was made, and so is likely to be set again.
    vary: bool


class Params(UserDict[str, Any]):
    """A kernel's `params`. The names and their types are fixed, and the values may change."""

    def __init__(self, defaults: Mapping[str, Any], values: Mapping[str, Any]) -> None:
        self._declared = {name: Parameter.declare(name, v) for name, v in defaults.items()}
        self._settings: Settings | None = None
        super().__init__({**defaults, **values})
        self._vary = False

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._declared:
            known = ", ".join(map(repr, self._declared)) or "none"
            raise UnknownParameterError(f"there is no parameter {name!r}; the kernel has {known}")
        self.data[name] = self._declared[name].checked(value)
        self._settings, self._vary = None, True

    def __delitem__(self, name: str) -> None:
        raise TypeError(f"parameter {name!r} can be set but not removed")

    def __ior__(self, values: Any) -> Self:  # type: ignore[override, misc]
        self.update(values)
        return self

    def _packed(self) -> Settings:
        if self._settings is None:
            words: list[int] = []
            for name, param in self._declared.items():
                values = self[name] if param.length else (self[name],)
                words += map(float_bits if param.kind == "f" else int, values)
            self._settings = Settings(tuple(self._declared.values()), tuple(words), self._vary)
        return self._settings


class UnknownParameterError(TypeError, ValueError):
    """Wrong as a constructor's keyword, and as a key of `params`."""


def assignments(params: Sequence[Parameter], word: Callable[[int], str]) -> Iterator[str]:
    """GLSL that sets each parameter. `word` gives the expression for one of the words."""
    words = itertools.count()
    for param in params:
        read = _KINDS[param.kind].read
        parts = (f"{read}({word(next(words))})" for _ in range(param.length or 1))
        yield f"{param.name} = {param.glsl_type}({', '.join(parts)});"

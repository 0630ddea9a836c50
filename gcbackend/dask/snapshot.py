"""Pickles a function together with the present value of everything that it reads.

Pickle names what can be imported, so a module's globals would be read when the copy is called. Here
that holds only for libraries, and the user's own code goes by value.
"""

import functools
import importlib
import io
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from cloudpickle.cloudpickle import _dynamic_class_reduce

from gcbackend.dask.aliases import reduced_to_view, shared_memories
from gcbackend.dask.places import Place
from gcbackend.graph.jit import Jitted, jit
from gcbackend.graph.libraries import is_own
from gcbackend.kernels.simple import SimpleKernel
from gcbackend.runtime.backend import Memory
from gcbackend.runtime.device import Device
from gcbackend.tensors.tensor import Tensor

_CACHED_FUNCTION: Any = type(functools.cache(len))


def snapshot(fn: Any) -> bytes:
    names: set[str] = set()
    while True:
        known, pickler = len(names), _Pickler(file := io.BytesIO(), names)
        pickler.dump(fn)
        # A module may have been met before some function that reads from it.
        if not pickler.met_module or len(names) == known:
            break
    if shared := shared_memories(pickler.tensors):
        _Pickler(file := io.BytesIO(), names, shared).dump(fn)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """`names` gathers those that the user's functions mention, and `tensors` all that it meets."""

    def __init__(
        self, file: io.BytesIO, names: set[str], shared: dict[Memory, Tensor] | None = None
    ) -> None:
        super().__init__(file)
        self._names, self._shared, self.met_module = names, shared or {}, False
        self.tensors: list[Tensor] = []

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, SimpleKernel):
            # Kernels refuse to be copied, because of their configuration. A call needs none.
            left_out = ("_configuration", "_read_code")
            state = {name: value for name, value in vars(obj).items() if name not in left_out}
            return _blank_kernel, (type(obj),), state
        if isinstance(obj, Tensor):
            self.tensors.append(obj)
            if (whole := self._shared.get(obj._memory, obj)) is not obj:
                return reduced_to_view(obj, whole)
        if isinstance(obj, Device):
            return Place.open, (Place.of(obj),)
        if isinstance(obj, Jitted):
            return jit, (obj._fn,)
        if isinstance(obj, ModuleType) and is_own(obj):
            self.met_module = True
            read = {name: value for name, value in vars(obj).items() if name in self._names}
            return _ModuleCopy, (obj.__name__,), read
        if isinstance(obj, _CACHED_FUNCTION) and is_own(obj.__wrapped__):
            return _cached, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, FunctionType) and is_own(obj):
            self._names.update(_names_in(obj.__code__))
            return self._dynamic_function_reduce(obj)
        if isinstance(obj, CodeType) and obj.co_filename:
            # cloudpickle drops the file's name, which tracebacks need.
            return _from_file, (obj.replace(co_filename=""), obj.co_filename)
        if isinstance(obj, type) and is_own(obj):
            # With its tracking ID, loading would overwrite the original class's attributes.
            make, (*arguments, _, extra), *rest = _dynamic_class_reduce(obj)
            return make, (*arguments, None, extra), *rest
        return super().reducer_override(obj)


class _ModuleCopy:
    """Holds some of a module's attributes, and imports it for any other."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(self.__name__), name)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _from_file(code: CodeType, name: str) -> CodeType:
    return code.replace(co_filename=name)


def _blank_kernel(kind: type[SimpleKernel]) -> SimpleKernel:
    return kind.__new__(kind)


def _cached(fn: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(fn)

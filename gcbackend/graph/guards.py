"""The check that each call makes before a replay: is everything as the trace found it?

It is generated as straight-line Python, which costs a few tens of nanoseconds for each value. It
finds each value afresh from the function and its arguments, so it keeps none of them alive.
"""

import operator
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcbackend.tensors.host import for_numpy
from gcbackend.tensors.tensor import Tensor

# From the roots to the captured tensors that are there now, or to None if the trace is stale.
Guard = Callable[[Sequence[Any]], list[Tensor] | None]

MISSING: Any = object()

_EXACT = frozenset([type(None), bool, int, str, bytes, range, type(...)])
# Up to this size, copying an array to compare it is quicker than a call that compares it in place.
_COPIED_BYTES = 4096


class Found(NamedTuple):
    """A value, and the variable that has it in the check."""

    value: Any
    name: str


class GuardWriter:
    """In its templates, `{}` stands for a `Found`, or for any other value as a constant."""

    def __init__(self, roots: Sequence[Any]) -> None:
        self.roots = Found(roots, "roots")
        self._lines: list[str] = []
        self._constants: dict[str, Any] = {}

    def find(self, value: Any, template: str, *operands: Any) -> Found:
        found = Found(value, f"v{len(self._lines)}")
        self._lines.append(f"{found.name} = {self._filled(template, operands)}")
        return found

    def require(self, template: str, *operands: Any) -> None:
        self._lines.append(f"if not ({self._filled(template, operands)}): return None")

    def require_equal(self, found: Found) -> None:
        is_equal = _is_equal if is_plain(found.value) else operator.eq
        self.require("{0} is {1} or {2}({0}, {1})", found, found.value, is_equal)

    def require_equal_items(self, found: Found, items: Iterable[Any]) -> None:
        self.require("{}({}, {})", has_items, found, tuple(items))

    def require_identical(self, found: Found, may_hold: bool) -> None:
        """Without a weak reference, only holding an object keeps its id from being reused."""
        if type(found.value).__weakrefoffset__:
            self.require("{0} is {1}() is not None", found, weakref.ref(found.value))
        elif may_hold:
            self.require("{} is {}", found, found.value)
        else:
            self.require("id({}) == {}", found, id(found.value))

    def require_contents(self, found: Found, array: np.ndarray[Any, Any]) -> None:
        """Its type is checked already."""
        if type(found.value) is np.ndarray and array.nbytes <= _COPIED_BYTES:
            template = "{0}.shape == {1} and {0}.dtype == {2} and {0}.tobytes() == {3}"
            self.require(template, found, *_form(array), array.tobytes())
        else:
            self.require("{}({}, {}, {})", _has_contents, found, _form(array), array.tobytes())

    def require_description(self, found: Found) -> None:
        template = "({0}._info, {0}._device, {0}._region, {0}._view, {0}._writeable) == {1}"
        x = found.value
        self.require(template, found, (x._info, x._device, x._region, x._view, x._writeable))
        if x._view:
            self.require("{}._memory.nbytes == {}", found, x._memory.nbytes)

    def require_aliasing(self, tensors: Sequence[Found]) -> None:
        """Those that share memory still do, and the others are still different tensors."""
        firsts: dict[Any, Found] = {}
        for found in tensors:
            if (first := firsts.setdefault(found.value._memory, found)) is not found:
                self.require("{}._memory is {}._memory", found, first)
        if len(tensors) > 1:
            self.require("len({{" + "id({})," * len(tensors) + "}}) == {}", *tensors, len(tensors))

    def finish(self, tensors: Sequence[Found]) -> Guard:
        lines = [*self._lines, f"return [{', '.join(found.name for found in tensors)}]"]
        body = "".join(f"  {line}\n" for line in lines)
        # What can no longer be read has changed. The function itself will say why.
        source = f"def guard(roots):\n try:\n{body} except Exception:\n  return None"
        names = dict(self._constants)
        exec(compile(source, "<jit guard>", "exec"), names)
        guard: Guard = names.pop("guard")
        return guard

    def _filled(self, template: str, operands: Sequence[Any]) -> str:
        return template.format(*(x.name if type(x) is Found else self._named(x) for x in operands))

    def _named(self, constant: Any) -> str:
        name = f"c{len(self._constants)}"
        self._constants[name] = constant
        return name


def is_plain(value: Any) -> bool:
    """Whether it is immutable all through, so that an equal one can take its place."""
    kind = type(value)
    if kind in (tuple, frozenset):
        return all(map(is_plain, value))
    if kind is slice:
        return is_plain((value.start, value.stop, value.step))
    is_number = kind in (float, complex) or issubclass(kind, np.number | np.bool_ | np.dtype)
    return is_number or kind in _EXACT or value is MISSING


def _is_equal(new: Any, old: Any) -> bool:
    if new is old or type(new) is not type(old):
        return bool(new is old)
    if type(old) is tuple:
        return has_items(new, old)
    if isinstance(old, float | complex | np.inexact):
        # By its bits, since 0.0 equals -0.0 and no NaN equals itself.
        return np.asarray(new).tobytes() == np.asarray(old).tobytes()
    return is_plain(old) and bool(new == old)


def has_items(new: Any, old: Sequence[Any]) -> bool:
    if len(new) != len(old):
        return False
    return all(map(operator.is_, new, old)) or all(map(_is_equal, new, old))


def _form(array: np.ndarray[Any, Any]) -> tuple[Any, ...]:
    return array.shape, array.dtype


def _has_contents(new: Any, form: tuple[Any, ...], contents: bytes) -> bool:
    array = np.asanyarray(for_numpy(new))
    if _form(array) != form:
        return False
    if type(array) is np.ndarray and array.flags.c_contiguous and array.dtype.kind in "biuf":
        # This compares in place, where `==` would need a copy.
        return contents.startswith(array.data)
    return bool(array.tobytes() == contents)

"""Finds, before a trace, the Python state that a function can reach from itself and its arguments.

It follows the paths of `reads.py` through real objects, and goes on into the functions that it
meets. Where a path ends in a read, the value *escapes*: all its items are watched, and each of its
attributes that any of those functions names. Watching too much costs a trace, never a wrong value.
"""

import array
import contextvars
import functools
import importlib.util
import operator
import pickle
import random
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from types import (
    BuiltinFunctionType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

import numpy as np

from gcbackend.graph.arguments import compares_by_identity, is_array
from gcbackend.graph.guards import MISSING, Found, Guard, GuardWriter, is_plain
from gcbackend.graph.journal import Journal
from gcbackend.graph.libraries import is_own, tensors_inside
from gcbackend.graph.reads import WHOLE, Accessor, Path, Use, attribute, reads_of
from gcbackend.graph.trace import is_traced
from gcbackend.tensors.host import for_numpy
from gcbackend.tensors.tensor import Tensor

_CONTAINERS = (dict, list, tuple, set, frozenset, deque)
_BUFFERS = (np.ndarray, np.void, bytearray, memoryview, array.array)
_BOUND = (MethodType, BuiltinFunctionType, MethodWrapperType)
# A container's methods that read nothing from it.
_ADDERS = {"append", "appendleft", "extend", "add"}
_DESCRIPTION = {"shape", "dtype", "ndim", "size", "nbytes"}
_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_NOT_IMPLIED = {*_CONSTRUCTORS, "__del__", "__eq__", "__hash__", "__repr__", "__setstate__"}
# Where libraries' wrappers keep what they call.
_WRAPPED = (
    "__wrapped__",
    "func",
    "args",
    "keywords",
    "fget",
    "fset",
    "pyfunc",
    "dispatcher",
    "registry",
)
# A library's property may make a new object at each read, and that object another.
_MOST_COMPUTED = 4


class Watch:
    """`tensors` are the captured tensors whose places others of their description may take."""

    def __init__(self, roots: Sequence[Any]) -> None:
        self.journal, self._writer = Journal(), GuardWriter(roots)
        self._tasks: deque[Callable[[], None]] = deque()
        self._done: set[Hashable] = set()
        self._objects: dict[int, Found] = {}
        self._places: dict[Hashable, Found] = {}
        self._depths: dict[str, int] = {}
        self._absent: dict[str, tuple[Found, set[str]]] = {}
        self._escaped: list[Found] = []
        self._attributes: dict[Path, None] = {}
        self._reflects = False
        self._tensors: list[Found] = []
        # Memory that a library's object refers to, and goes on using whatever is rebound.
        self._held: set[Any] = set()
        for number, root in enumerate(roots):
            self._follow(self._writer.find(root, "{}[{}]", self._writer.roots, number), WHOLE)
        while self._tasks:
            self._tasks.popleft()()
        for names, absent in self._absent.values():
            self._writer.require("{}.keys().isdisjoint({})", names, frozenset(absent))
        self._writer.require_aliasing(self._tensors)
        self.tensors: list[Tensor] = []
        for found in self._tensors:
            if found.value._memory in self._held or is_traced(found.value):
                self._writer.require_identical(found, may_hold=False)
            else:
                self.tensors.append(found.value)

    def guard(self, tensors: Sequence[Tensor]) -> Guard:
        """It gives whichever tensors are in the places of these."""
        return self._writer.finish([self._objects[id(tensor)] for tensor in tensors])

    def _is_new(self, *key: Hashable) -> bool:
        is_new = key not in self._done
        self._done.add(key)
        return is_new

    def _follow(self, found: Found, path: Path) -> None:
        if self._is_new("path", found.name, path):
            self._tasks.append(lambda: self._walk(found, path))

    def _walk(self, found: Found, path: Path) -> None:
        is_counter = type(found.value) is int or found.value is MISSING
        if path == Path((), Use.COUNT) and is_counter:
            return
        found = self._checked(found)
        kind = type(found.value)
        if is_plain(found.value) or issubclass(kind, Tensor):
            return
        if not path.steps:
            if path.use is not Use.WRITE or issubclass(kind, _CONTAINERS + _BUFFERS):
                self._escape(found)
        elif path.steps[0].kind == "attribute":
            self._attribute(found, path.steps[0].key, path.rest)
        else:
            self._item(found, path.steps[0], path.rest)

    def _checked(self, found: Found) -> Found:
        """Have the guard check what the value is, and give the first place where it was found."""
        value, kind, writer = found.value, type(found.value), self._writer
        if not self._is_new("checked", found.name):
            return self._objects.get(id(value), found)
        if is_plain(value):
            writer.require_equal(found)
            return found
        if (first := self._objects.setdefault(id(value), found)) is not found:
            writer.require("{} is {}", found, first)
        elif kind is BuiltinFunctionType and isinstance(value.__self__, ModuleType | None):
            writer.require("{} is {}", found, value)
        elif issubclass(kind, FunctionType | ModuleType | type):
            writer.require_identical(found, may_hold=True)
        else:
            writer.require("type({}) is {}", found, kind)
            if issubclass(kind, Tensor):
                writer.require_description(found)
                self._tensors.append(found)
        return first

    def _place(self, owner: Found, value: Any, template: str, *operands: Any) -> Found:
        """The template has the owner first."""
        key = owner.name, template, *operands
        if key not in self._places:
            found = self._places[key] = self._writer.find(value, template, owner, *operands)
            self._depths[found.name] = self._depths.get(owner.name, 0)
        return self._places[key]

    def _member(self, owner: Found, name: str) -> Found:
        value = getattr(owner.value, name, MISSING)
        if value is MISSING:
            return self._place(owner, value, "getattr({}, {}, {})", name, MISSING)
        if name.isidentifier() and name.startswith("__"):
            # The usual ones are read fastest by name.
            return self._place(owner, value, "{}." + name)
        return self._place(owner, value, "getattr({}, {})", name)

    def _entry(self, names: Found, key: Any, path: Path) -> None:
        """An item of a dict, which may be that of an object's attributes or a module's."""
        if self._is_new("entry", id(names.value), key):
            self.journal.note_item(names.value, key)
        value = dict.get(names.value, key, MISSING)
        self._follow(self._place(names, value, "dict.get({}, {}, {})", key, MISSING), path)

    def _computed(
        self, owner: Found, read: Callable[[Any, Any], Any], key: Any, path: Path
    ) -> bool:
        """Follow what a library's code gives for an attribute or an item, if it gives anything."""
        depth = self._depths.get(owner.name, 0) + 1
        try:
            value = read(owner.value, key)
        except Exception:
            return False
        if depth <= _MOST_COMPUTED:
            found = self._place(owner, value, "{1}({0}, {2})", read, key)
            self._depths[found.name] = depth
            self._follow(found, path)
        return True

    def _item(self, found: Found, step: Accessor, rest: Path) -> None:
        value, kind = found.value, type(found.value)
        is_read = step.kind == "item" and rest.use is Use.READ
        if issubclass(kind, dict) and kind.__getitem__ is dict.__getitem__ and not is_own(kind):
            self._entry(found, step.key, rest)
        elif kind in (list, tuple) and step.kind == "item" and type(step.key) is int:
            if self._is_new("contents", found.name):
                self.journal.note_contents(value)
            if not self._computed(found, kind.__getitem__, step.key, rest):
                self._escape(found)
        elif issubclass(kind, Mapping) and not is_own(kind) and rest.use is Use.READ:
            if self._is_new("contents", found.name):
                self.journal.note_contents(value)
            self._computed(found, _get, step.key, rest)
        elif kind is np.ndarray and is_read:
            if not self._computed(found, kind.__getitem__, step.key, WHOLE):
                self._escape(found)
        else:
            self._escape(found)
            if step.kind == "get":
                self._attribute(found, "get", WHOLE)
            elif not is_own(kind) and not isinstance(value, Collection):
                self._computed(found, operator.getitem, step.key, rest)

    def _attribute(self, found: Found, name: str, rest: Path) -> None:
        value, kind = found.value, type(found.value)
        if issubclass(kind, ModuleType):
            self._entry(self._member(found, "__dict__"), name, rest)
            return
        if issubclass(kind, type):
            self._class_attribute(value, name, rest, None)
            return
        if issubclass(kind, _CONTAINERS + _BUFFERS) and not is_own(kind):
            if issubclass(kind, np.ndarray) and name in _DESCRIPTION:
                self._computed(found, getattr, name, WHOLE)
            elif name not in _ADDERS and hasattr(kind, name):
                self._escape(found)
            if not hasattr(value, "__dict__"):
                return
        owner = next((each for each in kind.__mro__ if name in vars(each)), None)
        definition = vars(owner)[name] if owner else MISSING
        self._class_attribute(kind, name, rest, found)
        hooks = ["__getattribute__", *(["__setattr__"] if rest.use is not Use.READ else [])]
        if type(definition) is MemberDescriptorType:
            self.journal.note_attribute(value, name)
            self._follow(self._member(found, name), rest)
        elif _has_dict(kind) and name in vars(value):
            self._entry(self._member(found, "__dict__"), name, rest)
        else:
            self._note_absent(found, name, rest)
            if owner is None:
                hooks.append("__getattr__")
                is_hooked = any("__getattr__" in vars(each) for each in _own_classes(kind))
                if not is_hooked and self._computed(found, getattr, name, rest):
                    self.journal.note_attribute(value, name)
            elif not is_own(owner) and not callable(definition):
                self._computed(found, getattr, name, rest)
            elif not is_own(owner) and name not in _ADDERS:
                self._escape(found)
        for hook in hooks:
            self._class_attribute(kind, hook, WHOLE, found)

    def _note_absent(self, found: Found, name: str, rest: Path) -> None:
        """The instance has no attribute of this name, but may be given one."""
        if _has_dict(type(found.value)) and self._is_new("absent", found.name, name, rest.use):
            names = self._member(found, "__dict__")
            self.journal.note_item(names.value, name)
            if rest != Path((), Use.COUNT):
                self._absent.setdefault(names.name, (names, set()))[1].add(name)

    def _class_attribute(self, kind: type, name: str, rest: Path, instance: Found | None) -> None:
        """Every class's definition counts, since `super()` reaches those that are hidden."""
        for each in _own_classes(kind):
            definition = vars(each).get(name, MISSING)
            if rest.use is not Use.READ and self._is_new("class", id(each), name):
                self.journal.note_attribute(each, name)
            if definition is MISSING and (instance or rest.use is Use.READ):
                continue
            if type(definition) is MemberDescriptorType:
                continue
            if (key := ("class", id(each), name)) not in self._places:
                template = "{}.__dict__.get({}, {})"
                self._places[key] = self._writer.find(definition, template, each, name, MISSING)
            found = self._places[key]
            if type(definition) in (classmethod, staticmethod):
                self._follow(self._member(self._checked(found), "__func__"), WHOLE)
                if type(definition) is classmethod:
                    self._escape(self._class(kind))
            elif not hasattr(type(definition), "__get__"):
                self._follow(found, rest)
            elif instance:
                self._bind(found, instance)
            else:
                self._follow(found, WHOLE)

    def _class(self, kind: type) -> Found:
        if (key := ("class", id(kind))) not in self._places:
            self._places[key] = self._writer.find(kind, "{}", kind)
        return self._checked(self._places[key])

    def _bind(self, method: Found, instance: Found) -> None:
        """A method reads only some of its instance, unless it hands `self` on."""
        if is_plain(method.value) or not self._is_new("bound", method.name, instance.name):
            return
        method, value = self._checked(method), method.value
        if type(value) is FunctionType and is_own(value):
            self._follow(method, WHOLE)
            for path in reads_of(value.__code__).receiver:
                self._follow(instance, path)
        elif isinstance(value, property):
            for name in "fget", "fset":
                self._bind(self._member(method, name), instance)
        elif type(value) is functools.cached_property:
            self._bind(self._member(method, "func"), instance)
        elif not is_own(type(value)) and hasattr(value, "__wrapped__"):
            self._bind(self._member(method, "__wrapped__"), instance)
        else:
            self._follow(method, WHOLE)
            self._follow(instance, WHOLE)

    def _escape(self, found: Found) -> None:
        if not self._is_new("escaped", found.name):
            return
        value, kind = found.value, type(found.value)
        if kind is FunctionType:
            self._function(found)
        elif kind is MethodType:
            self._bind(self._member(found, "__func__"), self._member(found, "__self__"))
        elif issubclass(kind, _BOUND):
            self._builtin(found)
        elif issubclass(kind, ModuleType | type):
            if is_own(value):
                self._open(found)
            if issubclass(kind, type):
                # An instance that the function makes runs these too.
                for name in *_CONSTRUCTORS, *_implied_methods(value):
                    self._class_attribute(value, name, WHOLE, None)
        else:
            self._object(found)

    def _builtin(self, found: Found) -> None:
        if not isinstance(found.value.__self__, ModuleType | None):
            self._follow(self._member(found, "__name__"), WHOLE)
            self._follow(self._member(found, "__self__"), attribute(found.value.__name__))

    def _object(self, found: Found) -> None:
        value, kind = found.value, type(found.value)
        has_contents = self._contents(found)
        if is_own(kind):
            if compares_by_identity(kind):
                self._writer.require_identical(found, may_hold=False)
            elif issubclass(kind, int | float | complex):
                self._writer.require_equal(found)
            for name in _implied_methods(kind):
                self._class_attribute(kind, name, WHOLE, found)
            self._open(self._class(kind))
        elif not has_contents:
            self._library_object(found)
        if kind.__dictoffset__ or not has_contents or is_own(kind):
            self._open(found)
        if any(each.__module__.startswith("gcbackend.kernels") for each in kind.__mro__):
            self._hold(value)

    def _library_object(self, found: Found) -> None:
        value, kind = found.value, type(found.value)
        if kind is weakref.ref:
            self._follow(self._place(found, value(), "{}()"), WHOLE)
            return
        if kind is contextvars.ContextVar:
            self._follow(self._place(found, value.get(MISSING), "{}.get({})", MISSING), WHOLE)
        if kind is random.Random or kind.__module__.startswith("numpy.random."):
            self._follow(self._place(found, pickle.dumps(value), "{1}({0})", pickle.dumps), WHOLE)
        elif issubclass(kind, Iterator) and kind.__module__ in ("builtins", "itertools"):
            # Nothing shows how far it has got.
            self._writer.require("False")
        wrapped = [name for name in _WRAPPED if hasattr(value, name)] if _wraps(value) else []
        for name in wrapped:
            self._follow(self._member(found, name), WHOLE)
        if kind is functools.partial or kind.__module__ == "gcbackend.graph.jit":
            return
        if compares_by_identity(kind):
            self._writer.require_identical(found, may_hold=True)
        elif _is_hashable(value):
            self._writer.require_equal(found)
        elif kind.__dictoffset__:
            # Like a `SimpleNamespace`, it is no more than its attributes.
            return
        self._hold(value)

    def _hold(self, holder: Any) -> None:
        self._held.update(getattr(tensor, "_memory", None) for tensor in tensors_inside(holder))

    def _contents(self, found: Found) -> bool:
        """Watch all the items, if it has any."""
        value, kind, writer = found.value, type(found.value), self._writer
        if issubclass(kind, _BUFFERS) or (not is_own(kind) and is_array(value)):
            with suppress(TypeError, ValueError, RuntimeError, BufferError):
                contents = np.asanyarray(for_numpy(value))
                if contents.dtype == object:
                    listed = self._place(found, contents.tolist(), "{1}({0}).tolist()", np.asarray)
                    self._follow(listed, WHOLE)
                else:
                    writer.require_contents(found, contents)
                    self.journal.note_contents(value)
                return True
        is_collection = issubclass(kind, Collection) and not is_own(kind)
        if not (issubclass(kind, _CONTAINERS) or is_collection or _is_library_mapping(kind)):
            return False
        if issubclass(kind, str | bytes):
            writer.require_equal(found)
            return True
        self.journal.note_contents(value)
        parts = [found]
        if issubclass(kind, Mapping):
            parts.append(self._place(found, value.values(), "{}.values()"))
        for part in parts:
            items = list(part.value)
            if all(map(is_plain, items)):
                writer.require_equal_items(part, items)
                continue
            listed = (
                part if type(part.value) in (list, tuple) else self._place(part, items, "[*{}]")
            )
            writer.require("len({}) == {}", listed, len(items))
            for number, item in enumerate(items):
                self._follow(self._place(listed, item, "{}[{}]", number), WHOLE)
        return True

    def _open(self, found: Found) -> None:
        """Any function may read its attributes."""
        if self._is_new("open", found.name):
            self._escaped.append(found)
            for path in self._attributes:
                self._follow(found, path)
            if self._reflects:
                self._reflect(found)

    def _reflect(self, found: Found) -> None:
        value = found.value
        is_namespace = issubclass(type(value), type | ModuleType)
        kind = value if issubclass(type(value), type) else type(value)
        names = [name for each in _own_classes(kind) for name in vars(each)]
        if (hasattr(value, "__dict__") and not callable(value)) or is_namespace or is_own(kind):
            own = list(getattr(value, "__dict__", ()))
            names += [name for name in own if is_own(kind) or not name.startswith("_")]
            if own or kind.__dictoffset__:
                self._writer.require("len({}.__dict__) == {}", found, len(own))
            if not is_namespace and hasattr(value, "__dict__"):
                self.journal.note_contents(vars(value))
        for name in names:
            if not name.startswith("__"):
                self._follow(found, attribute(name))

    def _function(self, found: Found) -> None:
        function = found.value
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if not is_own(function):
            # A library's decorator, or its function of functions, calls what it was given.
            for name in filter(vars(function).__contains__, _WRAPPED):
                self._follow(self._member(found, name), WHOLE)
            for number, (name, cell) in enumerate(cells.items()):
                with suppress(ValueError):
                    if callable(cell.cell_contents):
                        self._follow(self._cell(found, number, name), WHOLE)
            self._hold(function)
            return
        reads = reads_of(function.__code__)
        self._writer.require("{}.__code__ is {}", found, function.__code__)
        for name in "__defaults__", "__kwdefaults__":
            if getattr(function, name):
                self._follow(self._member(found, name), WHOLE)
        for number, name in enumerate(cells):
            for path in reads.variables.get(name, [] if name == "__class__" else [WHOLE]):
                self._follow(self._cell(found, number, name), path)
        self._globals(found)
        if vars(function):
            self._open(found)
        for path in reads.attributes:
            if path not in self._attributes:
                self._attributes[path] = None
                for each in self._escaped:
                    self._follow(each, path)
        if reads.reflects and not self._reflects:
            self._reflects = True
            for each in self._escaped:
                self._reflect(each)

    def _cell(self, function: Found, number: int, name: str) -> Found:
        cell = function.value.__closure__[number]
        if self._is_new("cell", id(cell)):
            self.journal.note_attribute(cell, "cell_contents", name)
        if (value := _contents_of(cell)) is MISSING:
            return self._place(function, value, "{1}({0}.__closure__[{2}])", _contents_of, number)
        return self._place(function, value, "{}.__closure__[{}].cell_contents", number)

    def _globals(self, function: Found) -> None:
        names, reads = function.value.__globals__, reads_of(function.value.__code__)
        if (key := ("globals", id(names))) not in self._places:
            self._places[key] = self._member(function, "__globals__")
        paths = dict(reads.globals)
        if reads.evaluates:
            paths |= {name: [WHOLE] for name in names if not name.startswith("__")}
        for name in paths:
            for path in paths[name]:
                self._entry(self._places[key], name, path)
        for name in reads.imports:
            with suppress(ImportError):
                name = importlib.util.resolve_name(name, names.get("__package__"))
            for each in dict.fromkeys([name, name.partition(".")[0]]):
                module = sys.modules.get(each)
                self._follow(self._writer.find(module, "{}.modules.get({})", sys, each), WHOLE)


def _own_classes(kind: type) -> list[type]:
    return [each for each in kind.__mro__ if is_own(each)]


def _implied_methods(kind: type) -> list[str]:
    """Those that run without being named: special ones, and those that a library's base calls."""
    bases = [each for each in kind.__mro__ if not is_own(each)]
    has_base = any(each.__module__ not in ("builtins", "abc", "typing") for each in bases)
    return [
        name
        for each in _own_classes(kind)
        for name, definition in vars(each).items()
        if (name.startswith("__") or has_base) and name not in _NOT_IMPLIED
        if _wraps(definition) and not isinstance(definition, type | GetSetDescriptorType)
    ]


def _wraps(value: Any) -> bool:
    return callable(value) or hasattr(type(value), "__get__")


def _is_library_mapping(kind: type) -> bool:
    """A subclass of `UserDict`, say, whose items are kept by code that is not looked into."""
    return issubclass(kind, Collection) and not any(
        "__len__" in vars(each) for each in _own_classes(kind)
    )


def _get(mapping: Mapping[Any, Any], key: Any) -> Any:
    return mapping.get(key, MISSING)


def _has_dict(kind: type) -> bool:
    return bool(kind.__dictoffset__) or issubclass(kind, threading.local)


def _is_hashable(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _contents_of(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING

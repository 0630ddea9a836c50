"""What a function's bytecode may read or rebind, as paths such as `config.sizes[0]`.

A path grows only through instructions that are known. Any other ends it with a read of the whole
value, so a new Python makes the answer coarser, and not wrong.
"""

import dis
import functools
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from types import CodeType
from typing import Any, NamedTuple


class Use(Enum):
    # The value goes where it cannot be followed, so any part of it may be read.
    READ = auto()
    WRITE = auto()
    # `+= 1`, whose result goes nowhere else.
    COUNT = auto()


class Accessor(NamedTuple):
    """`.key`, `[key]` or `.get(key)`."""

    kind: str
    key: Any


class Path(NamedTuple):
    steps: tuple[Accessor, ...] = ()
    use: Use = Use.READ

    @property
    def rest(self) -> "Path":
        return Path(self.steps[1:], self.use)


WHOLE = Path()

_FILLERS = {"EXTENDED_ARG", "NOP", "PRECALL", "MAKE_CELL", "LOAD_CLOSURE"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_ATTRIBUTE_STORES = {"STORE_ATTR", "DELETE_ATTR"}
_LOADS = {"LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST", "LOAD_FAST_CHECK"}
_STORES = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_DEREF", "DELETE_DEREF"}
# These reach attributes, and globals, whose names are not in the code.
_REFLECTION = {
    *("getattr", "hasattr", "setattr", "delattr", "vars", "dir", "attrgetter", "methodcaller"),
    *("__dict__", "__getattribute__", "__setattr__", "format", "format_map"),
    *("asdict", "astuple", "replace", "copy", "deepcopy", "dumps", "model_dump", "eval", "exec"),
}
_EVALUATION = {"globals", "eval", "exec"}


def attribute(name: str) -> Path:
    return Path((Accessor("attribute", name),))


class Reads:
    """Of one function, with those that are defined inside it."""

    def __init__(self, code: CodeType) -> None:
        self.globals: defaultdict[str, list[Path]] = defaultdict(list)
        # Local and free variables.
        self.variables: defaultdict[str, list[Path]] = defaultdict(list)
        # Every path from an attribute on, whichever object it is taken of.
        self.attributes: list[Path] = []
        # With a dot for each level of a relative import.
        self.imports: list[str] = []
        self.reflects = False
        for each in _with_nested(code):
            self._scan([op for op in dis.get_instructions(each) if op.opname not in _FILLERS])
        self.evaluates = not _EVALUATION.isdisjoint(self.globals)
        # The paths from `self`, if it is called as a method.
        self.receiver = [WHOLE]
        if code.co_argcount and {"super", "locals"}.isdisjoint(self.globals):
            self.receiver = self.variables[code.co_varnames[0]]

    def _scan(self, ops: list[dis.Instruction]) -> None:
        counted = set[int]()
        for at, op in enumerate(ops):
            if at in counted:
                continue
            name, names = op.argval, self.globals if op.opcode in dis.hasname else self.variables
            if op.opname in _LOADS and _counts(ops, at + 1, op.opname.replace("LOAD", "STORE")):
                is_same = ops[at + 3].argval == name
                names[name].append(Path((), Use.COUNT) if is_same else WHOLE)
                counted.update([at + 3] if is_same else [])
            elif op.opname in _LOADS:
                names[name] += _paths(ops, at + 1)
            elif op.opname in _STORES:
                names[name].append(Path((), Use.WRITE))
            elif op.opname in _ATTRIBUTE_LOADS | _ATTRIBUTE_STORES:
                is_update = _has(ops, at - 1, "COPY") and op.opname == "LOAD_ATTR"
                paths = _paths(ops, at - 1 if is_update and ops[at - 1].arg == 1 else at)
                self.attributes += paths
                if paths[0].use is Use.COUNT and is_update:
                    counted.add(at + 4)
            elif op.opname == "IMPORT_NAME":
                self.imports.append("." * ops[at - 2].argval + name)
            elif op.opcode in dis.hasname:
                self.globals[name].append(WHOLE)
                self.attributes.append(attribute(name))
            elif op.opname in ("LOAD_FAST_LOAD_FAST", "STORE_FAST_LOAD_FAST"):
                names[name[0]].append(WHOLE)
                names[name[1]] += _paths(ops, at + 1)
            elif op.opcode in dis.haslocal or op.opcode in dis.hasfree:
                for each in name if isinstance(name, tuple) else [name]:
                    names[each].append(WHOLE)
            self.attributes += map(attribute, _implied_by(op))
            if op.opcode in dis.hasname and name in _REFLECTION:
                spelled = _spelled_attribute(ops, at)
                self.attributes += [attribute(spelled)] if spelled else []
                self.reflects |= not spelled
            self.reflects |= op.opname == "MATCH_CLASS"


reads_of = functools.lru_cache(maxsize=1024)(Reads)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


def _has(ops: list[dis.Instruction], at: int, *opnames: str) -> bool:
    return tuple(op.opname for op in ops[at : at + len(opnames)]) == opnames


def _counts(ops: list[dis.Instruction], at: int, *store: str) -> bool:
    return _has(ops, at, "LOAD_CONST", "BINARY_OP", *store) and ops[at + 1].argrepr == "+="


def _ends_call(ops: list[dis.Instruction], at: int) -> bool:
    """Whether a constant here is the last argument, or the last before a simple default."""
    return any(_has(ops, at, "LOAD_CONST", *rest, "CALL") for rest in ([], ["LOAD_CONST"]))


def _paths(ops: list[dis.Instruction], at: int) -> list[Path]:
    """What the instructions from here on do with the value on top of the stack."""
    steps: tuple[Accessor, ...] = ()
    while True:
        op = ops[at]
        if op.opname in _ATTRIBUTE_LOADS and op.argval == "get" and _ends_call(ops, at + 1):
            return [Path((*steps, Accessor("get", ops[at + 1].argval)))]
        if op.opname in _ATTRIBUTE_LOADS:
            steps, at = (*steps, Accessor("attribute", op.argval)), at + 1
        elif _has(ops, at, "LOAD_CONST", "BINARY_SUBSCR"):
            steps, at = (*steps, Accessor("item", op.argval)), at + 2
        else:
            break
    if op.opname in _ATTRIBUTE_STORES:
        return [Path((*steps, Accessor("attribute", op.argval)), Use.WRITE)]
    if _has(ops, at, "LOAD_CONST", "STORE_SUBSCR"):
        return [Path((*steps, Accessor("item", op.argval)), Use.WRITE)]
    if _has(ops, at, "COPY", "LOAD_ATTR") and op.arg == 1:
        steps = (*steps, Accessor("attribute", ops[at + 1].argval))
        counts = _counts(ops, at + 2, "SWAP", "STORE_ATTR")
    elif _has(ops, at, "LOAD_CONST", "COPY", "COPY", "BINARY_SUBSCR"):
        steps = (*steps, Accessor("item", op.argval))
        counts = _counts(ops, at + 4, "SWAP", "SWAP", "STORE_SUBSCR")
    else:
        return [Path(steps)]
    return [Path(steps, Use.COUNT)] if counts else [Path(steps), Path(steps, Use.WRITE)]


def _spelled_attribute(ops: list[dis.Instruction], at: int) -> str | None:
    """The name in `getattr(a.b, "name")`."""
    if ops[at].argval not in ("getattr", "hasattr") or ops[at + 1].opname not in _LOADS:
        return None
    at += 2
    while ops[at].opname == "LOAD_ATTR" and not ops[at].argrepr.count("NULL"):
        at += 1
    return ops[at].argval if _ends_call(ops, at) and isinstance(ops[at].argval, str) else None


def _implied_by(op: dis.Instruction) -> list[str]:
    """A dataclass's `==` and `repr` read every field, so they count only where they can run."""
    if op.opname == "CONTAINS_OP" or (op.opname == "COMPARE_OP" and op.argval in ("==", "!=")):
        return ["__eq__"]
    is_named = op.opname == "LOAD_GLOBAL" and op.argval in ("str", "repr")
    return ["__repr__"] if is_named or op.opname.startswith("FORMAT") else []

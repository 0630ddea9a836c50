"""Bounds on the integers and loops of a SPIR-V module, as glslang writes one before optimising.

Whatever is not understood may have any value, so a bound is never too tight.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

from gcbackend.compiler.spirv import Module, Opcode

# The least and the greatest value.
Range = tuple[int, int]
ANY: Range = (-(1 << 31), (1 << 31) - 1)

_HEADER_WORDS = 5
_MAX_DEPTH = 64

_EXTENDED, _PARAMETER, _CALL, _LOAD, _STORE, _ACCESS_CHAIN = 12, 55, 57, 61, 62, 65
_NEGATE, _ADD, _SUBTRACT, _MULTIPLY, _SELECT = 126, 128, 130, 132, 169
_LOOP_MERGE, _LABEL, _BRANCH_IF = 246, 248, 250
# For >, >=, < and <=: which way a loop's counter must go, and how far short of the limit it ends.
_COMPARISONS = {173: (-1, 1), 175: (-1, 0), 177: (1, 1), 179: (1, 0)}
# Of GLSL.std.450.
_MIN, _MAX, _CLAMP = 39, 42, 45
_BINARY = (_ADD, _SUBTRACT, _MULTIPLY)
# The instructions whose results are looked up.
_FOLLOWED = {
    _EXTENDED,
    _PARAMETER,
    Opcode.VARIABLE,
    _LOAD,
    _ACCESS_CHAIN,
    _NEGATE,
    _SELECT,
    *_BINARY,
}


class _Instruction(NamedTuple):
    place: int
    function: int
    opcode: int
    operands: list[int]


class _Write(NamedTuple):
    place: int
    function: int
    # None if it is not known, or sets only a part.
    value: int | None


class _Loop(NamedTuple):
    """The places of its head, of the test's branch, of its increment and of what follows it."""

    head: int
    test: int
    increment: int
    end: int


class Ranges:
    """`inputs` has the ranges of global variables, by name, for as long as nothing writes them."""

    def __init__(self, code: bytes, inputs: Mapping[str, Range]) -> None:
        self.module, self._inputs = Module(code), inputs
        self._code = list(_instructions(code))
        self._known: dict[int, Range] = {}
        self._depth = 0
        self._results: dict[int, _Instruction] = {}
        self._parameters: dict[int, list[int]] = defaultdict(list)
        self._calls: dict[int, list[_Instruction]] = defaultdict(list)
        self.writes: dict[int, list[_Write]] = defaultdict(list)
        self.initializers: dict[int, int] = {}
        for instruction in self._code:
            self._note(instruction)
        for function in list(self._calls):
            self._note_written_arguments(function)
        self._loops = list(self._find_loops())

    def arguments(self, name: str) -> list[Range]:
        """Over all calls of the function with this mangled name. Empty if there is none."""
        functions = (each for each in self._calls if self.module.name(each) == name)
        return [self._variable(x) for function in functions for x in self._parameters[function]]

    def turns(self, name: str) -> float:
        """How often, at most, one call of a function goes through the head of any loop."""
        totals: dict[int, float] = {}

        def total(function: int) -> float:
            if function not in totals:
                heads = (x.head for x in self._loops if self._code[x.head].function == function)
                totals[function] = sum(map(self._repeats, heads)) + sum(
                    self._repeats(call.place) * total(callee)
                    for callee, calls in self._calls.items()
                    for call in calls
                    if call.function == function and total(callee)
                )
            return totals[function]

        return sum(total(each) for each in self._calls if self.module.name(each) == name)

    def _note(self, instruction: _Instruction) -> None:
        place, function, opcode, operands = instruction
        if opcode == _STORE:
            pointer, value = operands[:2]
            root = self._root(pointer)
            self.writes[root].append(_Write(place, function, value if root == pointer else None))
        elif opcode == _PARAMETER:
            self._parameters[function].append(operands[1])
        elif opcode == _CALL:
            self._calls[operands[2]].append(instruction)
        elif opcode == Opcode.VARIABLE and len(operands) > 3:
            self.initializers[operands[1]] = operands[3]
        elif opcode == _EXTENDED:
            # `modf` writes through a pointer. No other operand is a variable.
            for operand in operands[4:]:
                self.writes[self._root(operand)].append(_Write(place, function, None))
        if opcode in _FOLLOWED or opcode in _COMPARISONS:
            self._results[operands[1]] = instruction

    def _root(self, pointer: int) -> int:
        while (found := self._results.get(pointer)) and found.opcode == _ACCESS_CHAIN:
            pointer = found.operands[2]
        return pointer

    def _note_written_arguments(self, function: int) -> None:
        """Arguments are pointers, so a call writes those whose parameter the function writes."""
        for index, parameter in enumerate(self._parameters[function]):
            for call in self._calls[function] if self.writes[parameter] else ():
                root = self._root(call.operands[3 + index])
                is_news = not self.writes[root]
                self.writes[root].append(_Write(call.place, call.function, None))
                if is_news and root in self._parameters[call.function]:
                    self._note_written_arguments(call.function)

    def _find_loops(self) -> Iterator[_Loop]:
        labels = {x.operands[0]: x.place for x in self._code if x.opcode == _LABEL}
        for place, _, opcode, operands in self._code:
            if opcode == _LOOP_MERGE:
                # The head only branches to the block that holds the test.
                test = self._last_of_block(place + 2)
                yield _Loop(place, test, labels[operands[1]], labels[operands[0]])

    def _last_of_block(self, label: int) -> int:
        later = range(label + 1, len(self._code))
        return next((x - 1 for x in later if self._code[x].opcode == _LABEL), label)

    def _repeats(self, place: int) -> float:
        count = 1.0
        for loop in self._loops:
            if loop.head <= place < loop.end:
                low, high = self._counter_range(loop) if self._counter(loop) else ANY
                count *= math.inf if (low, high) == ANY else high - low + 2
        return count

    def _counter(self, loop: _Loop) -> int | None:
        """The local variable that the test compares, if nothing but the increment changes it."""
        branch, end = self._code[loop.test], self._code[loop.end]
        if branch.opcode != _BRANCH_IF or branch.operands[2] != end.operands[0]:
            return None
        test = self._results.get(branch.operands[0])
        counter = self._loaded(test.operands[2]) if test and test.opcode in _COMPARISONS else 0
        declared = self._results.get(counter)
        if not (declared and declared.opcode == Opcode.VARIABLE and declared.function):
            return None
        inside = [x.place for x in self.writes[counter] if loop.head < x.place < loop.end]
        if len(inside) == 1 and loop.increment < inside[0] < self._last_of_block(loop.increment):
            return counter
        return None

    def _counter_range(self, loop: _Loop) -> Range:
        """Inside the body of a loop that has a counter."""
        test = self._results[self._code[loop.test].operands[0]]
        counter, (way, short) = self._loaded(test.operands[2]), _COMPARISONS[test.opcode]
        starts = [x.value for x in self.writes[counter] if not loop.head < x.place < loop.end]
        (after,) = (x.value for x in self.writes[counter] if loop.head < x.place < loop.end)
        change = self._results.get(after or 0)
        if not (change and change.opcode in (_ADD, _SUBTRACT)):
            return ANY
        sign = 1 if change.opcode == _ADD else -1
        steps = [way * sign * step for step in self._value(change.operands[3])]
        start, limit = _union(*map(self._value, starts)), self._value(test.operands[3])
        first, last = (start[0], limit[1] - short) if way > 0 else (start[1], limit[0] + short)
        wraps = not ANY[0] <= last + way * max(steps) <= ANY[1]
        if self._loaded(change.operands[2]) != counter or min(steps) < 1 or wraps:
            return ANY
        return min(first, last), max(first, last)

    def _loaded(self, value: int) -> int:
        """The pointer that a value was loaded from, or 0."""
        found = self._results.get(value)
        return found.operands[2] if found and found.opcode == _LOAD else 0

    def _value(self, value: int | None) -> Range:
        if value is None or self._depth > _MAX_DEPTH:
            return ANY
        if value not in self._known:
            # A value that depends on itself finds this.
            self._known[value] = ANY
            self._depth += 1
            low, high = self._computed(value)
            self._depth -= 1
            self._known[value] = (low, high) if ANY[0] <= low and high <= ANY[1] else ANY
        return self._known[value]

    def _computed(self, value: int) -> Range:
        definition = self.module.definitions.get(value, (0,))
        if definition[0] == Opcode.CONSTANT:
            signed = definition[1] - (definition[1] >> 31 << 32)
            return signed, signed
        if (found := self._results.get(value)) is None:
            return ANY
        opcode, operands = found.opcode, found.operands[2:]
        if opcode == _LOAD:
            for loop in self._loops:
                if loop.test < found.place < loop.increment and self._counter(loop) == operands[0]:
                    return self._counter_range(loop)
            return self._variable(operands[0])
        if opcode == _SELECT:
            return _union(*map(self._value, operands[1:]))
        if opcode == _EXTENDED and operands[1] in (_MIN, _MAX, _CLAMP):
            lows, highs = zip(*map(self._value, operands[2:]), strict=True)
            return _pick(operands[1], lows), _pick(operands[1], highs)
        if opcode == _NEGATE:
            low, high = self._value(operands[0])
            return -high, -low
        if opcode in _BINARY:
            corners = [
                a + b if opcode == _ADD else a - b if opcode == _SUBTRACT else a * b
                for a, b in product(*map(self._value, operands))
            ]
            return min(corners), max(corners)
        return ANY

    def _variable(self, pointer: int) -> Range:
        """All that it holds at any time."""
        found = self._results.get(pointer)
        if found is None or found.opcode == _ACCESS_CHAIN or self._depth > _MAX_DEPTH:
            return ANY
        if not found.function:
            return ANY if self.writes[pointer] else self._inputs.get(self.module.name(pointer), ANY)
        ranges = [self._value(write.value) for write in self.writes[pointer]]
        if found.opcode == _PARAMETER:
            index = 3 + self._parameters[found.function].index(pointer)
            ranges += (self._variable(call.operands[index]) for call in self._calls[found.function])
        return _union(*ranges)


def _instructions(code: bytes) -> Iterator[_Instruction]:
    words, at, place, function = array("I", code), _HEADER_WORDS, 0, 0
    while at < len(words):
        opcode, end = words[at] & 0xFFFF, at + (words[at] >> 16)
        function = words[at + 2] if opcode == Opcode.FUNCTION else function
        yield _Instruction(place, function, opcode, words[at + 1 : end].tolist())
        at, place = end, place + 1


def _union(*ranges: Range) -> Range:
    return (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else ANY


def _pick(function: int, values: tuple[int, ...]) -> int:
    if function == _CLAMP:
        return min(max(values[:2]), values[2])
    return min(values) if function == _MIN else max(values)

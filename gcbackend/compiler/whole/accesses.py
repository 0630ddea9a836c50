"""Finds where a whole shader reads and writes its buffers, and keeps it within them.

Tensors lie side by side in a block of memory, so a stray store would change another one. Vulkan's
own protection is a setting of the whole device, which the built-in shaders would pay for too.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from gcbackend.compiler.spirv import Instruction, Module, Opcode

_DERIVES_A_POINTER = Opcode.ACCESS_CHAIN, Opcode.IN_BOUNDS_ACCESS_CHAIN, Opcode.COPY_OBJECT
_READS = Opcode.LOAD, Opcode.ATOMIC_LOAD
_STORES = Opcode.STORE, Opcode.ATOMIC_STORE
_UPDATES = range(Opcode.ATOMIC_EXCHANGE, Opcode.ATOMIC_XOR + 1)
# Where an instruction has the pointer that it goes through.
_POINTER_AT = dict.fromkeys((*_READS, *_UPDATES), 3) | dict.fromkeys(_STORES, 1)
# Where others have pointers that they may write through, as `modf` does.
_MAY_WRITE = {
    Opcode.COPY_MEMORY: slice(1, 2),
    Opcode.CALL: slice(4, None),
    Opcode.EXTENDED: slice(5, None),
}


class _Pointer(NamedTuple):
    variable: int
    indices: tuple[int, ...] = ()


def written_variables(body: Sequence[Instruction], variables: Collection[int]) -> set[int]:
    """Those of the buffers' variables to which some instruction may write."""
    pointers, written = _pointers(body, variables), list[int]()
    for instruction in body:
        if (opcode := instruction[0]) in _MAY_WRITE:
            written += instruction[_MAY_WRITE[Opcode(opcode)]]
        elif opcode in _POINTER_AT and opcode not in _READS:
            written.append(instruction[_POINTER_AT[opcode]])
    return {pointers[each].variable for each in written if each in pointers}


def within_bounds(
    body: Sequence[Instruction], module: Module, variables: Collection[int], first_id: int
) -> tuple[list[Instruction], int]:
    """Past the end of a buffer's array, a write is skipped and a read takes the first element.

    New ids count from `first_id`. The first that is still free is given too.
    """
    checker = _Checker(body, module, variables, first_id)
    return checker.checked(), next(checker.ids)


def _pointers(body: Sequence[Instruction], variables: Collection[int]) -> dict[int, _Pointer]:
    pointers = {variable: _Pointer(variable) for variable in variables}
    for opcode, *operands in body:
        if opcode in _DERIVES_A_POINTER and (base := pointers.get(operands[2])):
            pointers[operands[1]] = _Pointer(base.variable, (*base.indices, *operands[3:]))
    return pointers


class _Checker:
    def __init__(
        self, body: Sequence[Instruction], module: Module, variables: Collection[int], first_id: int
    ) -> None:
        self.ids = count(first_id)
        self._body, self._module, self._pointers = body, module, _pointers(body, variables)
        self._blocks = {variable: block for variable, block, _ in module.variables}
        self._types = dict(_result_types(body))
        self._new_types: list[Instruction] = []
        self._bool, self._uint = self._type(Opcode.BOOL), self._type(Opcode.INT, 32, 0)
        self._label = 0

    def checked(self) -> list[Instruction]:
        result: list[Instruction] = []
        # The last of the blocks that each one has been cut into.
        ends: dict[int, int] = {}
        label, loop_headers = 0, set(_loop_headers(self._body))
        for instruction in self._body:
            if instruction[0] == Opcode.FUNCTION:
                result += self._new_types
                self._new_types = []
            elif instruction[0] == Opcode.LABEL:
                label = self._label = instruction[1]
            result += self._checked(instruction, may_branch=label not in loop_headers)
            ends[label] = self._label
        for instruction in self._body:
            if instruction[0] == Opcode.PHI:
                instruction[4::2] = [ends[parent] for parent in instruction[4::2]]
        return result

    def _checked(self, instruction: Instruction, may_branch: bool) -> Iterator[Instruction]:
        opcode, is_read = instruction[0], instruction[0] in _READS
        pointer = opcode in _POINTER_AT and self._pointers.get(instruction[_POINTER_AT[opcode]])
        if not pointer or not (test := self._test(pointer)):
            yield instruction
            return
        yield from test
        is_inside = test[-1][2]
        # A read needs no branch, so the driver can still start many before it waits for one.
        if is_read or not may_branch:
            yield from self._redirected(instruction, pointer, is_inside)
        else:
            yield from self._skipped(instruction, is_inside)

    def _test(self, pointer: _Pointer) -> list[Instruction]:
        """The last says whether the pointer is inside its array. There are none if it has none."""
        if len(pointer.indices) < 2:
            return []
        module, (member, index) = self._module, pointer.indices[:2]
        number = module.integer(member)
        opcode, *array = module.definitions[module.members(self._blocks[pointer.variable])[number]]
        is_word = module.definitions[self._types[index]][1] == 32
        if opcode not in (Opcode.ARRAY, Opcode.RUNTIME_ARRAY) or not is_word:
            return []
        length = array[1] if opcode == Opcode.ARRAY else next(self.ids)
        test = [Opcode.UNSIGNED_LESS, self._bool, next(self.ids), index, length]
        if opcode == Opcode.ARRAY:
            return [test]
        return [[Opcode.ARRAY_LENGTH, self._uint, length, pointer.variable, number], test]

    def _redirected(
        self, instruction: Instruction, pointer: _Pointer, is_inside: int
    ) -> Iterator[Instruction]:
        at, (member, index, *rest) = _POINTER_AT[instruction[0]], pointer.indices
        zero, safe, chain = next(self.ids), next(self.ids), next(self.ids)
        yield [Opcode.SUBTRACT, self._types[index], zero, index, index]
        yield [Opcode.SELECT, self._types[index], safe, is_inside, index, zero]
        kind = self._types[instruction[at]]
        yield [Opcode.ACCESS_CHAIN, kind, chain, pointer.variable, member, safe, *rest]
        yield [*instruction[:at], chain, *instruction[at + 1 :]]

    def _skipped(self, instruction: Instruction, is_inside: int) -> Iterator[Instruction]:
        before, inside, self._label = self._label, next(self.ids), next(self.ids)
        merges = []
        if instruction[0] in _UPDATES:
            opcode, kind, result, *operands = instruction
            found, undefined = next(self.ids), next(self.ids)
            yield [Opcode.UNDEF, kind, undefined]
            instruction = [opcode, kind, found, *operands]
            merges = [[Opcode.PHI, kind, result, found, inside, undefined, before]]
        yield [Opcode.SELECTION_MERGE, self._label, 0]
        yield [Opcode.BRANCH_IF, is_inside, inside, self._label]
        yield from ([Opcode.LABEL, inside], instruction, [Opcode.BRANCH, self._label])
        yield from ([Opcode.LABEL, self._label], *merges)

    def _type(self, *definition: int) -> int:
        """A module may define each type only once."""
        for type_id, known in self._module.definitions.items():
            if known == definition:
                return type_id
        self._new_types.append([definition[0], type_id := next(self.ids), *definition[1:]])
        return type_id


def _result_types(body: Sequence[Instruction]) -> Iterator[tuple[int, int]]:
    """Once a type is defined, an instruction starts with it only as the type of its result."""
    types = set()
    for opcode, *operands in body:
        if Opcode.BOOL <= opcode <= Opcode.POINTER:
            types.add(operands[0])
        elif len(operands) > 1 and operands[0] in types:
            yield operands[1], operands[0]


def _loop_headers(body: Sequence[Instruction]) -> Iterator[int]:
    """These blocks cannot be cut in two. Only an optimiser puts a write in one."""
    label = 0
    for instruction in body:
        if instruction[0] == Opcode.LABEL:
            label = instruction[1]
        elif instruction[0] == Opcode.LOOP_MERGE:
            yield label

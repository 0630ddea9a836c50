"""Runs a program on the default device and on NumPy, and compares every element of every tensor."""

import traceback
from typing import NamedTuple

import numpy as np
from programs.oracles import Bounds
from programs.program import HEADER

import gcbackend as gcb

_GLOBALS = {}
exec(HEADER, _GLOBALS)


class Failure(NamedTuple):
    kind: str
    seed: int
    # Python that fails in the same way.
    script: str

    def __str__(self):
        return f"# Seed {self.seed}: {self.kind}\n{self.script}\n"


def check(program, observer):
    """A `Failure`, or None."""
    scope = _defined(program)
    arrays = {x.name: eval(x.contents, scope) for x in program.arguments}
    try:
        tensors = [
            gcb.asarray(arrays[x.name], quantization=x.quantization) for x in program.arguments
        ]
        with observer.watching(program, tensors):
            results = scope["program"](*tensors)
        pairs = zip(program.arguments + program.returned, tensors + results, strict=True)
        actual = {variable.name: tensor.numpy() for variable, tensor in pairs}
    except Exception:
        comment = "".join(f"\n# {line}" for line in traceback.format_exc(-2).splitlines()[:30])
        return Failure("refusal", program.seed, f"{program}{comment}")
    low, high = _mirrored(program, arrays | {name: scope[name] for name in program.constants})
    for name, values in actual.items():
        if assertion := _failing_assertion(name, values, low[name], high[name]):
            return Failure("wrong value", program.seed, f"{program}\n{assertion}")
    return None


def rehearse(program, observer):
    """Let the observer see the launches, of which none is compiled or run."""
    tensors = [gcb.empty(x.shape, x.dtype, quantization=x.quantization) for x in program.arguments]
    with observer.watching(program, tensors, runs=False):
        _defined(program)["program"](*tensors)


def _defined(program):
    scope = dict(_GLOBALS)
    exec(program.definitions(), scope)
    return scope


@np.errstate(over="ignore")
def _mirrored(program, low):
    """The pool twice over, as arrays: the least that each element may be, and the most."""
    high = {name: array.copy() for name, array in low.items()}
    for _, oracle, inputs, targets, exact_inputs in program.statements:
        lows = highs = oracle(*(eval(x.text, {}, low) for x in inputs))
        if not exact_inputs:
            highs = oracle(*(eval(x.text, {}, high) for x in inputs))
        # The second pool first, since a result may be a view of the first.
        for end, pool, results in (1, high, highs), (0, low, lows):
            for target, result in zip(targets, results, strict=True):
                result = result[end] if isinstance(result, Bounds) else result
                assert (result.shape, result.dtype) == (target.shape, target.dtype), program.seed
                if target.variable.name in pool:
                    eval(target.text, {}, pool)[...] = result
                else:
                    pool[target.variable.name] = result.copy()
    return low, high


def _failing_assertion(name, values, low, high):
    if (values.shape, values.dtype) != (low.shape, low.dtype):
        return f"assert ({name}.shape, {name}.dtype) == ({low.shape}, '{low.dtype}')"
    if np.array_equal(values.view(np.uint8), low.view(np.uint8)):
        return None
    wrong = ~((low <= values) & (values <= high))
    if not wrong.any():
        return None
    at = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    return (
        f"# {wrong.sum()} of {wrong.size} elements are wrong. The first is {values[at].item()}.\n"
        f"assert float('{low[at].item()}') <= {name}.numpy()[{at}] <= float('{high[at].item()}')"
    )

"""Runs a program on the default device and on NumPy, and compares every element of every parent."""

import inspect
import traceback
import warnings
from typing import NamedTuple

import numpy as np
from programs import prelude
from programs.oracles import Bounds


class Failure(NamedTuple):
    kind: str
    seed: int
    # Python that fails in the same way, after the prelude.
    script: str

    def __str__(self):
        return f"# Seed {self.seed}: {self.kind}\n{inspect.getsource(prelude)}\n\n{self.script}\n"


def check(program, observer):
    """A `Failure`, or None."""
    scope, script = _defined(program), program.definitions()
    for call in range(program.call_count):
        script += program.invocation(call) + program.epilogue()
        low, high = _mirrored(program, call)
        try:
            actual = _results(program, call, scope, observer)
        except Exception:
            return _refusal(program, script)
        for name, values in actual.items():
            if assertion := _failing_assertion(name, values, low[name], high[name]):
                return Failure("wrong value", program.seed, script + assertion)
    return None


def compare(program, observer, devices):
    """A `Failure` unless the first call gives the same on all the devices, which are by name."""
    first = None
    for title, device in devices.items():
        script = f"# On {title}:\n{program.definitions()}{program.invocation(0)}"
        try:
            with device:
                results = _results(program, 0, _defined(program), observer)
        except Exception:
            return _refusal(program, script)
        first = first or results
        for name, values in results.items():
            if assertion := _failing_assertion(name, values, first[name], first[name]):
                return Failure("wrong value", program.seed, script + program.epilogue() + assertion)
    return None


def dry_run(program, observer):
    """Let the observer see the first call's launches, of which none is compiled or run."""
    scope = _defined(program)
    with observer.watching(program, scope, runs=False):
        exec(program.invocation(0), scope)


def _defined(program):
    scope = dict(vars(prelude))
    exec(program.definitions(), scope)
    return scope


def _refusal(program, script):
    lines = traceback.format_exc(-2).splitlines()[:30]
    return Failure("refusal", program.seed, script + "".join(f"\n# {x}" for x in lines))


def _results(program, call, scope, observer):
    with observer.watching(program, scope), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*traced")
        exec(program.invocation(call), scope)
    exec(program.epilogue(), scope)
    names = [*(x.name for x in program.parents), *program.returned]
    return {name: scope[name].numpy() for name in names}


@np.errstate(over="ignore")
def _mirrored(program, call):
    """The variables twice over, as arrays: the least that each element may be, and the most."""
    low, high = _arrays(program, call), _arrays(program, call)
    for _, oracle, inputs, dests, exact_inputs in program.statements:
        # Copies, since that is what overlap must behave like.
        lows = highs = oracle(*(np.array(eval(x.text, low)) for x in inputs))
        if not exact_inputs:
            highs = oracle(*(np.array(eval(x.text, high)) for x in inputs))
        for end, (scope, results) in enumerate([(low, lows), (high, highs)]):
            for dest, result in zip(dests, results, strict=True):
                result = result[end] if isinstance(result, Bounds) else result
                assert (result.shape, result.dtype) == (dest.shape, dest.dtype), program.seed
                if dest.variable.name in scope:
                    eval(dest.text, scope)[...] = result
                else:
                    scope[dest.variable.name] = np.array(result, order="C")
    for scope in low, high:
        scope |= {name: eval(text, scope) for name, text in program.returned.items()}
        exec(program.epilogue(), scope)
    return low, high


def _arrays(program, call):
    """NumPy has the few functions of `gcb` that make operands."""
    scope = {"np": np, "gcb": np, "noise": prelude.noise}
    sources = {x.name: x.contents for x in program.parents} | program.captured
    for name, text in (
        sources | {k: texts[call] for k, texts in program.arguments.items()}
    ).items():
        scope[name] = eval(text, scope)
    return scope


def _failing_assertion(name, values, low, high):
    if (values.shape, values.dtype) != (low.shape, low.dtype):
        return f"assert ({name}.shape, {name}.dtype) == ({low.shape}, '{low.dtype}')"
    if values.tobytes() == low.tobytes():
        return None
    text = f"{name}.numpy()"
    if values.dtype == bool:
        values, text = values.view(np.uint8), f"{text}.view('uint8')"
    wrong = ~((low <= values) & (values <= high))
    if not wrong.any():
        return None
    at = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    least, most = (str(end[at].item() + 0) for end in (low, high))
    if values.dtype.kind == "f":
        least, most = f"float('{least}')", f"float('{most}')"
    return (
        f"# {wrong.sum()} of {wrong.size} elements are wrong. The first is {values[at].item()}.\n"
        f"assert {least} <= {text}[{at}] <= {most}"
    )

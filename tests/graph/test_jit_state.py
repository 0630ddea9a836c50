"""Python state that a jitted function reads or writes. The oracle is the function on NumPy."""

import argparse
import collections
import dataclasses
import enum
import functools
import gc
import logging
import os
import sys
import textwrap
import threading
import types
import weakref

import numpy as np
import pytest
from PIL import Image

import gcbackend as gcb

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def host():
    with gcb.device("reference") as device:
        yield device


@pytest.fixture
def traces(monkeypatch):
    """Gets an item for each trace."""
    module, seen = sys.modules["gcbackend.graph.guarded"], []
    capture = module.capture
    monkeypatch.setattr(module, "capture", lambda *args: seen.append(1) or capture(*args))
    return seen


class Box:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Program:
    """The source as a module, once with NumPy and once with tensors and `jit`."""

    def __init__(self, source):
        modules = argparse, collections, dataclasses, enum, functools, logging, os, threading, types
        shared = {each.__name__: each for each in modules} | {"np": np, "X": X, "Box": Box}
        self.plain = shared | {"jit": lambda f: f, "tensor": np.array, "__name__": __name__}
        self.jitted = self.plain | {"jit": gcb.jit, "tensor": gcb.asarray}
        self.run(textwrap.dedent(source))

    def run(self, source):
        for names in self.plain, self.jitted:
            exec(source, names)

    def check(self, expression="g(tensor(X))"):
        expected = eval(expression, self.plain)
        np.testing.assert_allclose(eval(expression, self.jitted), expected, rtol=1e-6)
        return np.array(expected)


def program_of(source):
    program = Program(source)
    if "g" not in program.plain:
        program.run("g = jit(f)")
    return program


def method(body, *members):
    lines = "\n    ".join(members)
    return f"class A:\n    {lines}\n    @jit\n    def f(self, x): {body}\na = A(); g = a.f\n"


# A program, a change that matters, and perhaps one that does not.
READS = {
    "global": ("k = j = 2\nf = lambda x: x * k", "k = 3", "j = 3; k = 2"),
    "sign of zero": ("k = 0.0\nf = lambda x: x * float(np.copysign(1, k))", "k = -0.0"),
    "builtin": ("f = lambda x: x * abs(2)", "abs = lambda k: 5"),
    "cell": (
        "def make(k):\n def put(v):\n  nonlocal k; k = v\n return lambda x: x * k, put\n"
        "f, put = make(2)",
        "put(3)",
    ),
    "default": ("def f(x, o={'k': 2}): return x * o['k']", "f.__defaults__[0]['k'] = 3"),
    "keyword default": ("def f(x, *, k=2): return x * k", "f.__kwdefaults__ = {'k': 3}"),
    "attribute": ("c = Box(k=2, j=2)\nf = lambda x: x * c.k", "c.k = 3", "c = Box(k=2, j=5)"),
    "item": ("o = {'k': 2}\nf = lambda x: x * o['k']", "o['k'] = 3", "o['j'] = 1"),
    "get": ("o = {}\nf = lambda x: x * o.get('k', 2)", "o['k'] = 3", "o['j'] = 1"),
    "index": ("o = [2, 2]\nf = lambda x: x * o[-1]", "o.append(3)", "o[0] = 1"),
    "loop": ("o = [2, 2]\ndef f(x):\n for i in range(2): x = x * o[i]\n return x", "o[1] = 3"),
    "comprehension": ("o = [Box(k=2)]\nf = lambda x: x * sum([c.k for c in o])", "o[0].k = 3"),
    "keywords": ("o = {'k': 2}\nh = lambda x, k: x * k\nf = lambda x: h(x, **o)", "o['k'] = 3"),
    "set": ("o = {1}\nf = lambda x: x * (2 if 1 in o else 3)", "o.clear()"),
    "deque": ("o = collections.deque([2], 1)\nf = lambda x: x * o[0]", "o.append(3)"),
    "choice": ("a, b = Box(k=2), Box(k=2)\nf = lambda x: x * (a if a else b).k", "a.k = 3"),
    "self": (method("return x * self.k", "k = 2"), "a.k = 3", "a.j = 1"),
    "class": (method("return x * self.k", "k = 2"), "A.k = 3"),
    "type": (method("return x * type(self).k", "k = 2"), "A.k = 3"),
    "alias": (method("c = self.c; return x * c.k", "c = Box(k=2)"), "a.c.k = 3", "a.c.j = 1"),
    "property": (
        method("return x * self.p.k", "c = Box(k=2)", "p = property(lambda s: s.c)"),
        "a.c.k = 3",
        "a.j = 1",
    ),
    "method": (
        method("return self.h(x)", "k = 2", "def h(s, x): return x * s.k", "def i(s): s.j = 0"),
        "a.k = 3",
        "a.j = 1",
    ),
    "replaced method": (method("return self.h(x)", "h = lambda s, x: x"), "a.h = lambda x: x * 2"),
    "class method": (
        method("return x * self.h()", "k = 2", "h = classmethod(lambda c: c.k)"),
        "A.k = 3",
    ),
    "super": (
        "class B:\n def h(self): return self.k\nclass A(B):\n def h(self): return super().h()\n"
        "a = A(); a.k = 2\nf = lambda x: x * a.h()",
        "a.k = 3",
    ),
    "slots": (method("return x * self.k", "__slots__ = ['k']") + "a.k = 2", "a.k = 3"),
    "getattr": (method("return x * getattr(self, 'k', 2)"), "a.k = 3", "a.j = 1"),
    "computed name": ("c, n = Box(k=2), 'k'\nf = lambda x: x * getattr(c, n)", "c.k = 3"),
    "hook": (
        "o = {'k': 2}\nclass A:\n def __getattr__(self, n): return o[n]\na = A()\n"
        "f = lambda x: x * a.k",
        "o['k'] = 3",
    ),
    "attribute dict": (
        "class A(dict): __getattr__ = dict.get\na = A(k=2)\nf = lambda x: x * a.k",
        "a['k'] = 3",
    ),
    "asdict": (
        "c = dataclasses.make_dataclass('C', 'k', namespace={'__module__': __name__})(2)\n"
        "f = lambda x: x * dataclasses.asdict(c)['k']",
        "c.k = 3",
    ),
    "match": (
        "c = Box(k=2)\ndef f(x):\n match c:\n  case Box(k=k): return x * k",
        "c.k = 3",
    ),
    "enum": ("class E(enum.IntEnum): A, B = 2, 3\nk = E.A\nf = lambda x: x * int(k)", "k = E.B"),
    "sentinel": ("a, b = Box(), Box(); c = a\nf = lambda x: x * (2 + (c is b))", "c = b"),
    "namespace": (
        "c = argparse.Namespace(k=2)\nh = lambda c: c.k\nf = lambda x: x * h(c)",
        "c.k = 3",
        "c.j = 1",
    ),
    "thread local": ("c = threading.local()\nf = lambda x: x * getattr(c, 'k', 2)", "c.k = 3"),
    "mapping": ("o = collections.ChainMap({'k': 2})\nf = lambda x: x * o['k']", "o['k'] = 3"),
    "module": ("m = types.ModuleType('m'); m.k = 2\nf = lambda x: x * m.k", "m.k = 3", "m.j = 1"),
    "globals": ("k = 2\nf = lambda x: x * globals()['k']", "k = 3"),
    "argument": (
        "c = Box(k=2); h = jit(lambda x, c: x * c.k)\ng = lambda x: h(x, c=c)",
        "c.k = 3",
        "c.j = 1",
    ),
    "equal argument": (
        "@dataclasses.dataclass(frozen=True)\nclass C: c: Box\n"
        "c = Box(k=2); h = jit(lambda x, o: x * o[0].c.k)\ng = lambda x: h(x, (C(c),))",
        "c.k = 3",
    ),
    "bound": ("class A:\n def h(s, x): return x * s.k\na = A(); a.k = 2; f = a.h", "a.k = 3"),
    "callable": ("class A:\n def __call__(s, x): return x * s.k\nf = A(); f.k = 2", "f.k = 3"),
    "partial": ("c = Box(k=2); f = functools.partial(lambda c, x: x * c.k, c)", "c.k = 3"),
    "helper": ("k = 2\nh = lambda x: x * k\nf = lambda x: h(x)", "k = 3"),
    "other helper": ("h = lambda x: x * 2\nf = lambda x: h(x)", "h = lambda x: x * 3"),
    "constructor": (
        "k = 2\nclass A:\n def __init__(s): s.j = k\n p = property(lambda s: s.j + i)\n"
        "i = 0\nf = lambda x: x * A().p",
        "i = 3",
    ),
    "dispatch": ("k = 2\nf = functools.singledispatch(lambda x: x * k)", "k = 3"),
    "nested jit": ("k = 2\nh = jit(lambda x: x * k)\nf = lambda x: h(x)", "k = 3"),
    "nested method": (
        method("return x * self.k", "k = 2") + "g = jit(lambda x: a.f(x))",
        "a.k = 3",
    ),
    "logging": (
        "k, log = 2, logging.getLogger('jit')\nf = lambda x: log.debug(f'{k}') or x * k",
        "k = 3",
    ),
    "array": ("w = X.copy()\nf = lambda x: x * w", "w[1, 1] = 0", "w = X.copy()"),
    "strided array": ("v = X.copy(); w = v[:, ::-1]\nf = lambda x: x * w", "v[0] = 0"),
    "array item": ("w = X.copy()\nf = lambda x: x * w[0]", "w[0, 0] = 0", "w[1] = 0"),
    "array shape": ("w = X.copy()\nf = lambda x: x * w.shape[0]", "w = w.T", "w[0] = 0"),
    "tensor shape": ("t = tensor(X)\nf = lambda x: x * t.shape[0]", "t = t[:1]", "t = t * 2"),
    "other tensor": ("t = tensor(X)\nf = lambda x: x * t", "t = tensor(X[1])"),
    "parted tensors": ("t = u = tensor(X)\nf = lambda x: t + u", "u = u * 2"),
}


@pytest.mark.parametrize("name", READS)
def test_a_change_is_seen_and_nothing_else_costs_a_trace(host, traces, name):
    source, change, *others = READS[name]
    program = program_of(source)
    first = program.check()
    for other in "", *others:
        program.run(other)
        program.check()
    assert len(traces) == 1
    program.run(change)
    assert not np.array_equal(program.check(), first)
    program.check()
    assert len(traces) == 2


def test_a_module_that_the_function_imports(host, tmp_path, monkeypatch):
    (tmp_path / "jit_settings.py").write_text("GAIN = 2")
    monkeypatch.syspath_prepend(tmp_path)

    @gcb.jit
    def f(x):
        from jit_settings import GAIN

        return x * GAIN

    f(X), f(X)
    sys.modules["jit_settings"].GAIN = 3
    np.testing.assert_array_equal(f(X), X * 3)
    del sys.modules["jit_settings"]


def test_a_deleted_name_raises_as_without_jit(host):
    program = program_of("c = Box(k=2)\nf = lambda x: x * c.k")
    program.check()
    program.run("del c.k")
    with pytest.raises(AttributeError, match="'k'"):
        program.jitted["g"](X)


# A program, and the state to compare after each call.
WRITES = {
    "in place": (method("self.t += x; return x", "t = tensor(X)"), "a.t"),
    "argument in place": (
        "s = {'sum': tensor(X)}\n@jit\ndef h(s, x): s['sum'] += x; return x\ng = lambda x: h(s, x)",
        "s['sum']",
    ),
    "global in place": ("t = tensor(X)\ndef f(x):\n global t; t += x; return x", "t"),
    "decay": (method("self.k *= 0.5; return x * self.k", "k = 8.0"), "a.k"),
    "counter": ("n = 0\ndef f(x):\n global n; n += 1; return x * n", "n"),
    "toggle": (method("self.on = not self.on; return x * (1 + self.on)", "on = True"), "a.on"),
    "random": ("r = np.random.default_rng(0)\nf = lambda x: x * r.random()", "r.random()"),
    "iterator": ("i = iter(range(9))\nf = lambda x: x * next(i)", "next(i)"),
    "queue": ("o = list(range(9))\nf = lambda x: x * o.pop()", "o"),
    "array": ("w = X.copy()\ndef f(x):\n w[0] += 1; return x * w", "w"),
    "swap": (
        "s = [tensor(X), tensor(-X)]\ndef f(x):\n s[0] += x; s.reverse(); return s[0] * 2",
        "s",
    ),
    "traced twice": (
        "t, n = tensor(X), 0\n@jit\ndef h(x):\n global n; n = n + 1; x += t; return x * n\n"
        "g = lambda x: h(t)",
        "t * n",
    ),
    "cached": (method("return x * self.k", "k = functools.cached_property(lambda s: 2)"), "a.k"),
}


@pytest.mark.parametrize("name", WRITES)
def test_writes_give_what_the_plain_function_gives(host, name):
    source, state = WRITES[name]
    program = program_of(source)
    for _ in range(4):
        program.check()
        program.check(state)


def test_a_write_is_repeated_once_it_has_been_reverted(host):
    program = program_of("c = Box(ran=0)\ndef f(x): c.ran = 1; return x")
    for _ in range(3):
        program.check(), program.check(), program.check("c.ran")
        program.run("c.ran = 0")


def test_a_nested_function_cannot_write_to_an_array_either(host):
    inner = gcb.jit(lambda x, out: gcb.relu(x, out=out))
    with pytest.raises(TypeError, match="writes to an argument that is an array"):
        gcb.jit(lambda x: inner(x, X.copy()))(X)


def test_explain_changes_no_state(host):
    program = program_of("k = 1\ndef f(x):\n global k; k *= 2; return x * k")
    program.jitted["g"].explain(X)
    program.check()


REBINDINGS = {
    "attribute": (method("self.t = self.t + x", "t = tensor(X)"), "a.t"),
    "new attribute": (method("self.k = 1; self.t = x"), "len(vars(a))"),
    "number": (method("self.t += x", "t = 0"), "a.t"),
    "slot": (method("self.t = [x]", "__slots__ = ['t']") + "a.t = 1", "a.t"),
    "class": (method("A.t = A.t + x", "t = tensor(X)"), "A.t"),
    "global": ("t = tensor(X)\ndef f(x):\n global t; t = t + x", "t"),
    "nonlocal": (
        "def make(t):\n def f(x):\n  nonlocal t; t = t + x\n return f\nf = make(tensor(X))",
        "f.__closure__[0].cell_contents",
    ),
    "item": ("s = {'t': tensor(X)}\ndef f(x): s['t'] = s['t'] + x", "s['t']"),
    "update": ("s = {'t': tensor(X)}\nf = lambda x: s.update(t=x)", "s['t']"),
    "user dict": ("s = collections.UserDict(t=tensor(X))\ndef f(x): s['t'] = x", "s['t']"),
    "history": ("s = [tensor(X)]\ndef f(x): s.append(x); return s[-2]", "s"),
    "helper": ("c = Box(t=1)\ndef h(o, x): o.t = Box(x=x)\nf = lambda x: h(c, x)", "c.t"),
    "cached": (
        method("self.t", "t = functools.cached_property(lambda s: tensor(X))"),
        "len(vars(a))",
    ),
    "argument's item": (
        "s = {'t': tensor(X)}\n@jit\ndef h(s, x): s['t'] = s['t'] + x\ng = lambda x: h(s, x)",
        "s['t']",
    ),
    "argument's list": ("s = [tensor(X)]\ng = lambda x: jit(list.append)(s, x)", "s"),
    "argument's attribute": (
        "c = Box(t=tensor(X))\n@jit\ndef h(c, x): c.t = c.t + x\ng = lambda x: h(c, x)",
        "c.t",
    ),
    "nested": (
        "s = {'t': tensor(X)}\n@jit\ndef h(s, x): s['t'] = s['t'] + x\nf = lambda x: h(s, x)",
        "s['t']",
    ),
}


@pytest.mark.parametrize("name", REBINDINGS)
def test_rebinding_to_a_traced_tensor_is_refused_and_undone(host, name):
    source, state = REBINDINGS[name]
    program = program_of(source)
    for _ in range(2):
        with pytest.raises(TypeError, match=r"\+="):
            program.jitted["g"](gcb.asarray(X * 2))
        program.check(state)


def test_a_tensor_takes_anothers_place_with_no_trace(device, traces):
    program = program_of(method("self.t += x; return x - self.u, self.u.reshape(2, 3), self.t"))
    for number in range(3):
        program.run(f"a.t, a.u = tensor(X + {number}), tensor(X * {number})")
        program.check(), program.check("a.t")
    assert len(traces) == 1
    assert program.jitted["g"](X)[2] is program.jitted["a"].t
    for _ in range(2):
        program.run("a.t, a.u = tensor(X), tensor(-X)")
        program.check("g(a.t)"), program.check("g(a.u)"), program.check()
        program.run("a.u = a.t.reshape(2, 3)")
        program.check(), program.check("g(a.u)"), program.check("a.u")


def test_a_kernel_keeps_the_tensor_that_it_was_configured_with(host):
    state, y, kernel = Box(x=gcb.asarray(X)), gcb.zeros((3, 2)), gcb.kernels.Permute()
    kernel.configure(state.x, y, (1, 0))
    f = gcb.jit(lambda: kernel.run() or y.T + state.x)
    f()
    state.x = gcb.asarray(X * 10)
    np.testing.assert_array_equal(f(), X * 11)


def test_a_trace_keeps_nothing_alive(host):
    state = Box(config=Box(t=gcb.asarray(X), w=X.copy(), h=lambda x: x))
    f, argument = gcb.jit(lambda x, o: state.config.h(x + o.t) * state.config.t), Box(t=X.copy())
    np.testing.assert_array_equal(f(X, argument), 2 * X * X)
    references = list(map(weakref.ref, [state.config, *vars(state.config).values(), argument]))
    del state.config, argument
    gc.collect()
    assert [each() for each in references] == [None] * 5


def test_a_pillow_image_is_an_array(host, traces):
    f, pixels = gcb.jit(lambda x: x[:, ::-1]), np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    for each in pixels, pixels * 2:
        np.testing.assert_array_equal(f(Image.fromarray(each)), each[:, ::-1])
    assert len(traces) == 1
    image = Image.fromarray(pixels)
    captured = gcb.jit(lambda: gcb.asarray(image))
    captured()
    image.putpixel((0, 0), (9, 9, 9))
    np.testing.assert_array_equal(captured(), np.asarray(image))

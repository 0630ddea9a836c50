"""Pins the public names and signatures. After adding one, run this file to rewrite the list."""

import inspect
from pathlib import Path

import gcbackend
import gcbackend.dask

PINNED = Path(__file__).with_name("public_api.txt")


def signature(function):
    """Without annotations, whose text depends on the versions of Python and NumPy."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def members(kind):
    """The attributes and methods that it has from this package."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("gcbackend")]
    if gcbackend.SimpleKernel in ours[1:]:
        ours = ours[: ours.index(gcbackend.SimpleKernel)]
        yield "(and all of SimpleKernel's)"
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    for name in sorted(names):
        member = getattr(kind, name, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        if not name.startswith("_") or name in ("__init__", "__call__"):
            yield f"{name}{signature(member)}" if is_method else name


def interface():
    for module in gcbackend, gcbackend.kernels, gcbackend.dask:
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield f"{path}{signature(value)}" if inspect.isfunction(value) else path
            if inspect.isclass(value):
                yield from (f"{path}.{member}" for member in members(value))


def test_the_interface_is_the_pinned_one():
    assert list(interface()) == PINNED.read_text("utf-8").splitlines()


def test_every_public_function_and_class_has_a_docstring():
    for module in gcbackend, gcbackend.kernels, gcbackend.dask:
        named = {name: getattr(module, name) for name in module.__all__}
        assert [
            name for name, value in named.items() if callable(value) and not value.__doc__
        ] == []


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in interface()), "utf-8")

"""Builds a random program from the steps in `steps/`."""

import importlib
import pkgutil

from programs import steps
from programs.drawing import STEPS
from programs.program import Program

MODULES = [
    importlib.import_module(found.name)
    for found in pkgutil.iter_modules(steps.__path__, f"{steps.__name__}.")
]


def program_of(seed, small=False, probe=False):
    p = Program(seed, small, probe)
    while not p.is_complete:
        p.form.choices(list(STEPS), list(STEPS.values()))[0](p)
    p.finish()
    return p

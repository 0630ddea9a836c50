"""`runtime/gles/nvidia.py` finds the loads from an input by its name, and hides their indices.

A local vector or array of the same name would have its indices hidden too, and leave the registers.
"""

import re

from gcbackend.compiler.flatten import SHADERS, Flattened
from gcbackend.core.plan import Variant

INPUT = re.compile(r"INPUT\(\w+\) \w+ \{[^}]*?(\w+)\[\];")


def test_no_variable_that_is_indexed_has_the_name_of_an_input():
    clashes = []
    for path in SHADERS.rglob("*.comp"):
        text = Flattened(path, Variant.of(path.name)).text
        for name in set(INPUT.findall(text)):
            declared = rf"\b(?:[iu]?vec\d|u?int|float) {name}\b(?!\[\])"
            # A function ends at the first brace that starts a line.
            indexed = rf"(?:(?!\n}}).)*?(?<![\w.]){name}\["
            if re.search(declared + indexed, text, re.DOTALL):
                clashes.append((path.name, name))
    assert clashes == []

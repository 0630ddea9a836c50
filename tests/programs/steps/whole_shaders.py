"""A user's whole shader."""

import math

import numpy as np
from programs.drawing import ANY, INTEGERS, step

STRATEGIES = {"whole shader": ("<shader>", "True", ANY)}


@step(3)
def whole_shader(p):
    """Its tensors fit the smallest binding."""
    shape = p.choice((p.length(300),), (p.length(64),), (5, p.length(100)), (7,))
    x = p.input(shape, INTEGERS, fits=lambda shape: 0 < math.prod(shape) <= 1000)
    dest = p.dest(x.shape, x.dtype, None, is_view=p.chance(0.8))
    if dest.variable.exact:
        dest.variable.is_read = True
        p.write(f"add_by_shader({x}, {dest})", lambda *x: np.array(np.add(*x)), [x, dest], dest)

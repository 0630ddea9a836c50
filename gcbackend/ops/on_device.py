"""What runs on a device when a tensor meets Python's operators or NumPy's functions."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gcbackend.ops import numpy_forms
from gcbackend.ops.arithmetic import add, multiply, subtract
from gcbackend.ops.array_indexing import INDEXING
from gcbackend.ops.comparisons import RELATIONS, compare
from gcbackend.ops.methods import METHODS
from gcbackend.ops.python_operators import combine, negate, update
from gcbackend.ops.quantize import dequantize

# By the function of NumPy or `operator` that each stands for, or else by its name. One may give
# NotImplemented.
ON_DEVICE: dict[Callable[..., Any] | str, Callable[..., Any]] = {
    operator.add: partial(combine, add),
    operator.sub: partial(combine, subtract),
    operator.mul: partial(combine, multiply),
    operator.iadd: partial(update, add),
    operator.isub: partial(update, subtract),
    operator.imul: partial(update, multiply),
    operator.neg: negate,
    **{relation: partial(compare, name) for name, relation in RELATIONS.items()},
    **METHODS,
    **INDEXING,
    np.transpose: numpy_forms.transpose,
    np.take: numpy_forms.take,
    np.split: numpy_forms.split,
    np.concatenate: numpy_forms.concatenate,
    np.stack: numpy_forms.stack,
    np.shares_memory: numpy_forms.shares_memory,
    np.may_share_memory: numpy_forms.shares_memory,
    "dequantize": dequantize,
}

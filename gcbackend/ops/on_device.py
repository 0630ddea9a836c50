"""What runs on a device when a tensor meets Python's operators or NumPy's functions."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gcbackend.ops import numpy_forms
from gcbackend.ops.array_indexing import INDEXING
from gcbackend.ops.comparisons import RELATIONS, compare
from gcbackend.ops.methods import METHODS
from gcbackend.ops.python_operators import (
    combine,
    matrix_product,
    numpy_matmul,
    unary,
    update,
    update_by_matrix,
)

# By the name of its formula: each operator, and its in-place form.
_OPERATORS = {
    "add": (operator.add, operator.iadd),
    "subtract": (operator.sub, operator.isub),
    "multiply": (operator.mul, operator.imul),
    "divide": (operator.truediv, operator.itruediv),
    "floor_divide": (operator.floordiv, operator.ifloordiv),
    "remainder": (operator.mod, operator.imod),
    "pow": (operator.pow, operator.ipow),
    "bitwise_and": (operator.and_, operator.iand),
    "bitwise_or": (operator.or_, operator.ior),
    "bitwise_xor": (operator.xor, operator.ixor),
    "bitwise_left_shift": (operator.lshift, operator.ilshift),
    "bitwise_right_shift": (operator.rshift, operator.irshift),
}
# By the function of NumPy or `operator` that each stands for, or else by its name. One may give
# NotImplemented.
ON_DEVICE: dict[Callable[..., Any] | str, Callable[..., Any]] = {
    **{plain: partial(combine, name) for name, (plain, _) in _OPERATORS.items()},
    **{in_place: partial(update, name) for name, (_, in_place) in _OPERATORS.items()},
    operator.matmul: matrix_product,
    operator.imatmul: update_by_matrix,
    np.matmul: numpy_matmul,
    operator.neg: partial(unary, "negative"),
    operator.pos: partial(unary, "positive"),
    operator.abs: partial(unary, "abs"),
    operator.invert: partial(unary, "bitwise_invert"),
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
}

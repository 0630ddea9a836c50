"""The one rule by which operands of different dtypes find the dtype of their result."""

from functools import cache

import numpy as np

from gcbackend.core.numbers import FLOAT32, DType, is_castable


@cache
def promoted(*dtypes: DType) -> DType:
    """NumPy's result type, but float32 where NumPy would promote to float64.

    Dtypes that are all the same need no promotion, so they may be of any kind, float64 included.
    """
    distinct = list(dict.fromkeys(dtypes))
    if len(distinct) == 1:
        return distinct[0]
    if not all(map(is_castable, distinct)):
        raise TypeError(
            f"dtypes {' and '.join(map(str, distinct))} have no common dtype: "
            "only bool, integers and real floats are promoted"
        )
    # NumPy has no rule for bfloat16 beside most dtypes.
    result = np.result_type(*(FLOAT32 if each.name == "bfloat16" else each for each in distinct))
    return FLOAT32 if result == np.float64 else result

"""What the methods in tensors/methods.py call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gcbackend.ops import numpy_forms

METHODS: dict[Callable[..., Any] | str, Callable[..., Any]] = {
    np.ndarray.astype: numpy_forms.astype,
}

"""The methods that a tensor shares with an ndarray, and that are functions of the layer above."""

from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from gcbackend.tensors.protocols import ArrayProtocols, on_device


class ArrayMethods(ArrayProtocols):
    __slots__ = ()

    def astype(self, dtype: DTypeLike, *, casting: str = "unsafe", copy: bool = True) -> Self:
        """The stored values as NumPy converts them: unlike `cast`, it truncates and wraps."""
        converted: Self = on_device()[np.ndarray.astype](self, dtype, casting, copy)
        return converted

"""Kernel objects: the configure-once, run-many form of the operators."""

from gcbackend.kernels.batch import ConcatenateBatch
from gcbackend.kernels.moves import Concatenate, Gather, Permute, SplitV

__all__ = [
    "Concatenate",
    "ConcatenateBatch",
    "Gather",
    "Permute",
    "SplitV",
]

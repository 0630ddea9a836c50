"""Kernel objects: the configure-once, run-many form of the operators."""

from gcbackend.kernels.batch import ConcatenateBatch
from gcbackend.kernels.filters import Box, Correlate, Dilate, Erode, Gaussian, Median
from gcbackend.kernels.moves import Concatenate, Gather, Permute, SplitV
from gcbackend.kernels.pointwise import Activation, Lookup, Threshold
from gcbackend.kernels.simple import SimpleKernel

__all__ = [
    "Activation",
    "Box",
    "Concatenate",
    "ConcatenateBatch",
    "Correlate",
    "Dilate",
    "Erode",
    "Gather",
    "Gaussian",
    "Lookup",
    "Median",
    "Permute",
    "SimpleKernel",
    "SplitV",
    "Threshold",
]

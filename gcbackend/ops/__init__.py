"""NumPy-style calls: each infers its output, allocates it and runs a cached plan."""

# Importing these gives `Tensor` its operators and its forms of NumPy's functions.
from gcbackend.ops import comparisons, numpy_forms, python_operators  # noqa: F401

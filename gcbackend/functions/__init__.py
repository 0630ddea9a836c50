"""NumPy-style calls: each infers its output, allocates it and runs a cached plan."""

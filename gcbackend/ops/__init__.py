"""The public functions. Each file has an operator's formula, reference and examples."""

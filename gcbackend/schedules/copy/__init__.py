"""Operators that move elements: strided copies, and gathers, which add a lookup."""

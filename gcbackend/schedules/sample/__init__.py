"""Operators that make each output pixel from a window of source pixels."""

"""Kernel objects: the configure-once, run-many form of the operators."""

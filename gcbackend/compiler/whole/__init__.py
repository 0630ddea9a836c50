"""A user's whole shader: what it takes, and the form in which a device runs it."""

from gcbackend.compiler.whole.program import WholeProgram, WholeSource

__all__ = ["WholeProgram", "WholeSource"]

"""GLSL to SPIR-V or to flattened GLSL ES, with includes, caches and reflection."""

from gcbackend.compiler.glslang import TARGETS, Target
from gcbackend.compiler.program import Program, build

__all__ = ["TARGETS", "Program", "Target", "build"]

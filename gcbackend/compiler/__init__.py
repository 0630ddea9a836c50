"""GLSL to SPIR-V or to flattened GLSL ES, with includes, caches and reflection."""

from gcbackend.compiler.glslang import TARGET_ENVS, TargetEnv
from gcbackend.compiler.program import Program, build

__all__ = ["TARGET_ENVS", "Program", "TargetEnv", "build"]

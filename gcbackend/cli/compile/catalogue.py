"""The built-in variants: the shaders that the plans of some example calls use."""

from functools import cache

from gcbackend.core.plan import Shader


@cache
def built_ins() -> dict[str, Shader]:
    return {}

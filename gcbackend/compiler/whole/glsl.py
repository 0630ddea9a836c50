"""Edits a whole shader's text, so that one text serves both APIs."""

import re
from collections.abc import Mapping

from gcbackend.compiler.glslang import TargetEnv
from gcbackend.compiler.reflection import PARAMETER_BLOCK

_LAYOUTS = r"((?:\blayout\s*\([^()]*\)\s*)*)"
_UNIFORM = re.compile(rf"{_LAYOUTS}\buniform\s+{_LAYOUTS}(\w+)")
_PARAMETER_LAYOUTS = {"vulkan1.1": "push_constant", "gles3.1": "binding = 0, std140"}
_BETWEEN_STATEMENTS = re.compile(r"[^;{}]+")
_BUFFER = re.compile(r"\bbuffer\b")
# GLSL ES allows only a literal here.
_BINDING = re.compile(r"(\bbinding\s*=[\s(]*)(\w+)")
# Shaders written for Vulkan have this, with a comma on one side. glslang lets no other set pass.
_SET_ZERO = re.compile(r"\bset\s*=\s*0\s*,|,\s*set\s*=\s*0\s*(?=\))")
_DIRECTIVES = re.compile(r"\A(?:\s*#.*\n)+")


def with_parameter_block(text: str, target: TargetEnv) -> str:
    """Push constants, or the uniform block that stands in for them, as the target has them."""

    def declaration(match: re.Match[str]) -> str:
        qualifiers = re.findall(r"\w+", match[1] + match[2])
        is_pushed = "push_constant" in qualifiers
        if not (is_pushed or match[3] == PARAMETER_BLOCK) or (is_pushed and target != "gles3.1"):
            return match[0]
        layout = _PARAMETER_LAYOUTS[target] + ", row_major" * ("row_major" in qualifiers)
        # Errors are told by the number of their line.
        return f"layout({layout}) uniform {PARAMETER_BLOCK}" + "\n" * match[0].count("\n")

    return _UNIFORM.sub(declaration, text)


def with_buffers_bound(glsl: str, numbers: Mapping[int, int]) -> str:
    """Preprocessed GLSL ES with new binding numbers, whose buffers are laid out as on Vulkan."""

    def renumbered(match: re.Match[str]) -> str:
        digits = match[2].lower().removesuffix("u")
        base = 16 if "x" in digits else 8 if digits.startswith("0") else 10
        return f"{match[1]}{numbers.get(int(digits, base), 0)}"

    def statement(match: re.Match[str]) -> str:
        text = match[0]
        return _BINDING.sub(renumbered, _SET_ZERO.sub("", text)) if _BUFFER.search(text) else text

    # Unless told, a driver may lay a buffer out as it likes.
    return _DIRECTIVES.sub(
        r"\g<0>layout(std430) buffer;\n", _BETWEEN_STATEMENTS.sub(statement, glsl)
    )

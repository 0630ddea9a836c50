"""Rewrites a shader for NVIDIA's GLES compiler. It computes the same afterwards."""

import math
import re
from collections.abc import Iterable

from gcbackend.core.plan import Snippet
from gcbackend.runtime.gles import api

# By default the compiler reorders float arithmetic, which can overflow where the source does not.
_KEEP_ORDER = "#pragma optionNV(fastmath off)"
# With that, it keeps an `fma` whole anyway. This word only makes it, and the shader, far slower.
_PRECISE = re.compile(r"\bprecise ")
# The compiler has no hint for one loop, and the arrays of a rolled loop end up in slow memory.
_UNROLL = "#pragma optionNV(unroll all)"
# It unrolls a user's loops too, however long that takes, so they must be known to be short.
_MOST_TURNS = 25
_LOOP = re.compile(r"\b(?:for|while)\s*\(")
_COUNTED_LOOP = re.compile(
    r"for\s*\(\s*u?int\s+(\w+)\s*=\s*(-?\d+)u?\s*;\s*\1\s*<(=?)\s*(-?\d+)u?\s*;\s*(?:\1\+\+|\+\+\1)\s*\)"
)
# It miscounts a loop whose counter moves away from its bound, and that a `break` ends. So unless a
# loop plainly moves towards its bound, its condition is hidden.
_CONDITION = re.compile(r"\b(?:while\s*\(|for\s*\([^;]*;)(?!\s*(?:;|bool\s+\w))")
_TOWARDS_BOUND = re.compile(
    r"""\s*(\w+)\s*(?:<[^;]*;\s*(?:\1\s*\+\+|\+\+\s*\1|\1\s*\+=\s*\d+u?)
    |>[^;]*;\s*(?:\1\s*--|--\s*\1|\1\s*-=\s*\d+u?))\s*\)""",
    re.VERBOSE,
)
_DIRECTIVES = re.compile(r"((?:\s*#.*)+)")
_INPUT_ARRAY = re.compile(r"\breadonly [^{;]*\{[^}]*?(\w+)\[\];\s*\}\s*(\w*);")
# It refuses, or crashes on, a constant index into an unsized array. Grids are one-dimensional,
# but it cannot know that.
_UNKNOWN_ZERO = "gl_WorkGroupID.y"
_UNKNOWN_ZERO_IN_ANY_GRID = "uint(gl_WorkGroupID.y >= gl_NumWorkGroups.y)"
# It takes a loaded vector's component by a chain of branches, each of which waits for the load.
_COMPONENT = (
    "highp uint gcb_component(highp uvec2 v, highp uint k) "
    "{ return mix(v.x, v.y, (k & 1u) != 0u); }\n"
    "highp uint gcb_component(highp uvec4 v, highp uint k) "
    "{ return gcb_component(mix(v.xy, v.zw, bvec2(k >= 2u)), k); }"
)
# It turns an early return into a loop, and takes minutes over a thousand of those.
_EARLY_RETURN = re.compile(
    r"(?<=[;{}])(\s*)if \(((?:(?!\b(?:if|while)\b)[^;{}])*)\) return ([^;]+);\s*return ([^;]+);"
)
# Its own extension has the float16 types and functions that shaders use from the standard one.
_FLOAT16 = "GL_NV_gpu_shader5"
_STANDARD_FLOAT16 = "GL_EXT_shader_explicit_arithmetic_types_float16"


def has_float16() -> bool:
    """Whether the current context's shaders, once adapted, may compute in float16."""
    return api.is_nvidia() and api.has_extension(_FLOAT16)


def adapt(source: str, snippets: Iterable[Snippet]) -> str:
    source, merged = _PRECISE.sub("", source), 1
    while merged:
        source, merged = _EARLY_RETURN.subn(r"\1return (\2) ? (\3) : (\4);", source)
    for array in _input_arrays(source):
        source = _rewrite_loads(source, array, _UNKNOWN_ZERO, has_words=True)
    turns = _most_turns("\n".join(snippet.text for snippet in snippets))
    if turns == math.inf:
        source = _hide_conditions(source, _UNKNOWN_ZERO)
    pragmas = [_KEEP_ORDER, _UNROLL] if turns <= _MOST_TURNS else [_KEEP_ORDER]
    directives, code = _DIRECTIVES.split(source, maxsplit=1)[1:]
    return "\n".join([directives.replace(_STANDARD_FLOAT16, _FLOAT16), *pragmas, _COMPONENT, code])


def adapt_whole(source: str) -> str:
    """For a user's whole shader, only what the compiler would otherwise get wrong."""
    for array in _input_arrays(source):
        source = _rewrite_loads(source, array, _UNKNOWN_ZERO_IN_ANY_GRID, has_words=False)
    source = _hide_conditions(source, _UNKNOWN_ZERO_IN_ANY_GRID)
    directives, code = _DIRECTIVES.split(source, maxsplit=1)[1:]
    return "\n".join([directives, _KEEP_ORDER, code])


def without_unrolling(adapted: str) -> str:
    """An adapted shader that leaves its loops to the compiler: shorter, and often slower."""
    return adapted.replace(_UNROLL, "")


def _most_turns(text: str) -> float:
    """How often a statement may run, were every loop nested in the one before."""
    counted = _COUNTED_LOOP.findall(text)
    if len(counted) < len(_LOOP.findall(text)):
        return math.inf
    return math.prod(
        max(1, int(end) + len(closed) - int(start)) for _, start, closed, end in counted
    )


def _hide_conditions(source: str, zero: str) -> str:
    for loop in reversed(list(_CONDITION.finditer(source))):
        head, tail = source[: loop.end()], source[loop.end() :]
        if not _TOWARDS_BOUND.match(tail):
            stop = tail.index(";") if loop[0].endswith(";") else len(_bracketed(tail, "()")[0])
            source = f"{head}({tail[:stop]}) ^^ {zero} != 0u{tail[stop:]}"
    return source


def _input_arrays(source: str) -> list[str]:
    found = _INPUT_ARRAY.findall(source)
    return [f"{instance}.{member}" if instance else member for member, instance in found]


def _rewrite_loads(source: str, array: str, zero: str, has_words: bool) -> str:
    for use in reversed(list(re.finditer(rf"(\w+ )?(?<![\w.]){re.escape(array)}\[", source))):
        is_declaration = use[1] not in (None, "return ", "else ")
        if is_declaration:
            continue
        index, rest = _bracketed(source[use.end() :])
        load = f"{array}[uint({index}) + {zero}]"
        if has_words and rest.startswith("["):
            component, rest = _bracketed(rest[1:])
            load = f"gcb_component({load}, uint({component}))"
        source = f"{source[: use.start()]}{use[1] or ''}{load}{rest}"
    return source


def _bracketed(text: str, brackets: str = "[]") -> tuple[str, str]:
    """What stands before the bracket that closes an open one, and after it."""
    opening, closing = brackets[0], brackets[1]
    stop = text.index(closing)
    while text.count(opening, 0, stop) > text.count(closing, 0, stop):
        stop = text.index(closing, stop + 1)
    return text[:stop], text[stop + 1 :]

"""A user's kernel that reads one element of each input, as an expression that `jit` can fuse."""

import hashlib
import re
from collections.abc import Sequence

import numpy as np

from gcbackend.core.numbers import DType, dtype_code
from gcbackend.expr.operand import Operand
from gcbackend.expr.terms import Apply, Constant, Expr, Load, along, sealed
from gcbackend.kernels.user.formula import UserFormula
from gcbackend.kernels.user.params import WORD, initializers
from gcbackend.kernels.user.survey import survey

# An expression knows no position, a loop hides its cost, and the others hide names from renaming.
_UNSUITABLE = re.compile(r"\b(pos|extent|for|while|struct|include|extension)\b|##|\.\s*[A-Z]")
# With the dot that makes it a swizzle, if there is one.
_NAME = re.compile(r"(\.\s*)?\w+")
_OPERATOR = re.compile(r"[-+*/%<>&|^?(]")
_BRANCH = re.compile(r"\b(?:if|case)\b|\?|&&|\|\|")

_OURS = {"at", "channel", "kernel_body", "kernel_apply"}
_TEMPLATE = """
{elements}
int channel;
{variables}
{readers}
{preamble}
{type} kernel_body() {{
{body}
}}
{type} kernel_apply({arguments}, uvec2 _channel{words}) {{
    {settings}
    channel = int(_channel.x);
    {initializers}
    return kernel_body();
}}
"""


def user_expression(
    formula: UserFormula,
    sources: Sequence[Operand],
    params: Operand | None,
    layout: str,
    dtype: DType,
) -> Expr | None:
    """None if the kernel needs what only a stencil gives it. The sources have the result's axes."""
    code, shape = formula.code, sources[0].view.shape
    if any(formula.halo) or code.mixes_channels or _UNSUITABLE.search(code.text):
        return None
    if 0 in shape or survey(code, formula.types).resets:
        return None

    channel: Expr = Constant(WORD, 0)
    if "C" in layout and re.search(r"\bchannel\b", code.text):
        axis = layout.index("C")
        channel = along(axis, shape, np.arange(shape[axis], dtype=WORD))
    views = [params.view.at([index]) for index in range(params.view.size)] if params else []
    words = [Load(params.buffer, view.broadcast_to(shape)) for view in views if params]

    function, definitions = _definitions(formula, len(words))
    kind = code.compute_type
    given = [f"to_{kind}({dtype_code(x.view.dtype)}, {{{n}}}.x)" for n, x in enumerate(sources)]
    given += [f"{{{len(sources) + n}}}" for n in range(1 + len(words))]
    result = f"{function}({', '.join(given)})"
    call = f"uvec2(from_{kind}({dtype_code(dtype)}, {result}), 0u)"
    cost, branches = (len(pattern.findall(code.text)) for pattern in (_OPERATOR, _BRANCH))
    arguments = *(sealed(source.load) for source in sources), channel, *words
    return sealed(Apply(call, arguments, dtype, cost, branches, preamble=definitions))


def _definitions(formula: UserFormula, word_count: int) -> tuple[str, str]:
    """The name of a function of the elements, their channel and the params' words, and its GLSL."""
    code, types = formula.code, formula.types
    kind, elements = code.compute_type, [f"_element{n or ''}" for n in range(len(code.inputs))]
    text = _TEMPLATE.format(
        type=kind,
        elements="\n".join(f"{kind} kernel{element};" for element in elements),
        readers="\n".join(
            f"{kind} {name}(int dy, int dx) {{ return kernel{element}; }}"
            for name, element in zip(code.inputs, elements, strict=True)
        ),
        arguments=", ".join(f"{kind} {element}" for element in elements),
        settings="\n".join(f"kernel{element} = {element};" for element in elements),
        variables="\n".join(f"{param.glsl_type} {param.name};" for param in types),
        preamble=code.texts[0],
        body=code.texts[1],
        words="".join(f", uvec2 _word{index}" for index in range(word_count)),
        initializers="\n".join(initializers(types, "_word{}.x".format)),
    )
    # Other kernels that use the same names may come into the same shader.
    prefix = f"user{hashlib.sha256(text.encode()).hexdigest()[:12]}n"
    own = code.names(types) | code.macros | _OURS | {f"kernel{element}" for element in elements}
    text = _NAME.sub(lambda name: prefix + name[0] if name[0] in own else name[0], text)
    return f"{prefix}kernel_apply", text

"""A user's kernel that reads only its own element, as one of the steps that `jit` fuses."""

import hashlib
import re
from collections.abc import Sequence

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import dtype_code
from gcbackend.schedules.images import Image
from gcbackend.schedules.legacy import MOST_CHANNELS, Steps
from gcbackend.schedules.stencil.user_code import UserCode
from gcbackend.schedules.stencil.user_params import Parameter, assignments

# A step knows no position, a loop hides its cost, and the others hide names from the renaming.
_UNSUITABLE = re.compile(r"\b(pos|extent|for|while|struct|include|extension)\b|##|\.\s*[A-Z]")
# With the dot that makes it a swizzle, if there is one.
_WORD = re.compile(r"(\.\s*)?\w+")
_OPERATOR = re.compile(r"[-+*/%<>&|^?(]")

_TEMPLATE = """
{type} kernel_element;
int channel;
{variables}
{type} at(int dy, int dx) {{ return kernel_element; }}
{preamble}
{type} kernel_body() {{
{body}
}}
"""


def user_steps(
    code: UserCode,
    params: Sequence[Parameter],
    words: Sequence[int],
    source: TensorInfo,
    dest: TensorInfo,
    image: Image,
) -> Steps | None:
    """None if the kernel needs what only a stencil gives it."""
    by_channel = "C" in image.layout and re.search(r"\bchannel\b", code.text)
    axis = image.layout.index("C") if by_channel else None
    if source.quantization or dest.quantization or code.mixes_channels:
        return None
    if _UNSUITABLE.search(code.text) or (axis is not None and source.shape[axis] > MOST_CHANNELS):
        return None

    kind = code.compute_type
    preamble, body = code.texts
    variables = "\n".join(f"{param.glsl_type} {param.name};" for param in params)
    definitions = _TEMPLATE.format(type=kind, variables=variables, preamble=preamble, body=body)
    settings = "\n".join(assignments(params, lambda index: f"{words[index] % (1 << 32)}u"))

    # The same kernel may come twice into one shader, and so may others that use the same names.
    prefix = f"user{hashlib.sha256(definitions.encode()).hexdigest()[:12]}"
    own = code.names(params) | code.macros | {"at", "channel", "kernel_element", "kernel_body"}

    def renamed(text: str) -> str:
        return _WORD.sub(lambda word: f"{prefix}n{word[0]}" if word[0] in own else word[0], text)

    guarded = f"#ifndef {prefix}\n#define {prefix}\n{renamed(definitions)}\n#endif"
    result = f"from_{kind}({dtype_code(dest.dtype)}, {prefix}nkernel_body())"
    call = f"""
        {prefix}nkernel_element = to_{kind}({dtype_code(source.dtype)}, sealed(uvec2(bits, 0u)).x);
        {prefix}nchannel = {"0" if axis is None else "int(channel)"};
        {renamed(settings)}
        return sealed(uvec2({result}, 0u)).x;
    """
    cost = len(_OPERATOR.findall(code.text))
    before = f'#include "steps.glsl"\n{guarded}'
    return Steps(source.dtype, dest.dtype, call, before, axis, cost)

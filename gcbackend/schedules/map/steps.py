"""A formula in the form that another operation can take into its load or its store."""

from gcbackend.core.plan import WORD_BYTES
from gcbackend.expr.assignment import Formula
from gcbackend.expr.terms import (
    Constant,
    Entries,
    Step,
    Stream,
    Term,
    as_glsl,
    literal,
)
from gcbackend.schedules.fusion import MOST_CHANNELS, Steps


def steps_of(formula: Formula) -> Steps | None:
    """None unless each result follows from one element, its channel, and constants."""
    source, terms = formula.only_source, formula.terms
    if source is None or max(source.item, formula.dest.item) > WORD_BYTES:
        return None
    if any(isinstance(x, Entries) or (isinstance(x, Step) and x.is_wide) for x in terms):
        return None
    channels = [stream for stream in formula.streams if stream.operand is None]
    axes = {axis for stream in channels for axis, stride in enumerate(stream.strides) if stride}
    if len(axes) > 1 or any(formula.shape[axis] > MOST_CHANNELS for axis in axes):
        return None
    axis = next(iter(axes), None)
    leaves: dict[Term, str] = {source: "element"}
    leaves |= {term: literal(term) for term in terms if isinstance(term, Constant)}
    leaves |= {stream: _chosen(stream, axis, formula.shape) for stream in channels}
    preamble, statements, result = as_glsl(terms, leaves)
    first, last = _seal("uvec2(bits, 0u)", source), _seal(result, formula.dest)
    body = "\n".join([f"uvec2 element = {first};", *statements, f"return {last}.x;"])
    preamble = f'#include "steps.glsl"\n{preamble}'
    return Steps(source.dtype, formula.dest.dtype, body, preamble, axis, formula.cost)


def _seal(bits: str, stream: Stream) -> str:
    """The operation's own float arithmetic lies on the other side."""
    return bits if stream.dtype.kind in "biu" else f"sealed({bits})"


def _chosen(pairs: Stream, axis: int | None, shape: tuple[int, ...]) -> str:
    """The expression for the channel's pair."""
    offsets = [0] if axis is None else [n * pairs.strides[axis] for n in range(shape[axis])]
    *others, last = (literal(pairs.pair_at(pairs.offset + offset)) for offset in offsets)
    for channel, pair in enumerate(others):
        last = f"mix({last}, {pair}, bvec2(channel == {channel}u))"
    return last

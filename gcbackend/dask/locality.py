"""Decides along which axes a function may be cut, and with what halo."""

from collections.abc import Sequence
from typing import NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.dask.links import Link, Local
from gcbackend.dask.shipping import Function
from gcbackend.dask.tracing import Outcome, ReachTracer, ReadError

Chunks = Sequence[Sequence[int]]


class Locality(NamedTuple):
    links: Sequence[Link]
    # Both are None if only a real run can tell.
    result: TensorInfo | None = None
    borders: frozenset[str] | None = None


def locality_of(fn: Function, info: TensorInfo, chunks: Chunks) -> Locality:
    """Raises ValueError unless `fn` is local along every axis that has several chunks."""
    tracer = ReachTracer(fn)
    try:
        whole = tracer.run(info)
    except ReadError:
        found = Locality(["fn reads values on the host"] * info.ndim)
    else:
        links = [_cuttable(tracer, whole, info, *pair) for pair in enumerate(chunks)]
        found = Locality(links, whole.result, whole.borders)
    for axis, link in enumerate(found.links):
        if isinstance(link, str) and len(chunks[axis]) > 1 and info.size:
            raise ValueError(
                f"fn cannot run in chunks along axis {axis}, because {link}; "
                f"put that axis in one chunk with array.rechunk({{{axis}: -1}})"
            )
    return found


def _cuttable(
    tracer: ReachTracer, whole: Outcome, info: TensorInfo, axis: int, chunks: Sequence[int]
) -> Link:
    """A trace does not show what Python does with a shape, so it is compared with a chunk's."""
    link, length = whole.links[axis], info.shape[axis]
    if length < 2:
        # It is never cut, but a border may lengthen it.
        lengths = {2}
    elif isinstance(link, Local):
        shortest = min(max(min(chunks), 1) + link.before + link.after, length - 1)
        lengths = {shortest, max(shortest, 2)}
    else:
        return link
    for other in sorted(lengths - {length}):
        shape = (*info.shape[:axis], other, *info.shape[axis + 1 :])
        try:
            part = tracer.run(TensorInfo(shape, info.dtype, layout=info.layout))
        except Exception as error:  # A function that insists on a length may raise anything.
            return f"fn fails on shape {shape} ({error})"
        is_reordered = min(length, other) > 1 and part.axis_orders != whole.axis_orders
        if info.size and (part.recipe != whole.recipe or is_reordered):
            return "fn depends on the axis's length, or changes from call to call"
        if length < 2:
            link = part.links[axis]
    if isinstance(link, Local) and "wrap" in link.borders and len(link.borders) > 1:
        # No chunk holds both ends of an axis, so a wrap must be added around the input.
        return f"fn mixes the borders {sorted(map(str, link.borders))}, and a wrap cannot be mixed"
    return link

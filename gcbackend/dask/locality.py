"""Decides along which axes a function may be cut, and with what halo."""

from collections.abc import Sequence
from typing import NamedTuple

from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import DType
from gcbackend.dask.rehearsal import Link, Local, Outcome, ReadError, Rehearsal
from gcbackend.dask.shipping import Function

Chunks = Sequence[Sequence[int]]


class Locality(NamedTuple):
    links: Sequence[Link]
    # Both are None if only a real run can tell.
    dtype: DType | None = None
    borders: frozenset[str] | None = None


def locality_of(fn: Function, info: TensorInfo, chunks: Chunks) -> Locality:
    """Raises ValueError unless `fn` is local along every axis that has several chunks."""
    rehearsal = Rehearsal(fn)
    try:
        whole = rehearsal.run(info)
    except ReadError:
        found = Locality(["fn reads values on the host"] * info.ndim)
    else:
        links = [_cuttable(rehearsal, whole, info, *pair) for pair in enumerate(chunks)]
        found = Locality(links, whole.dtype, whole.borders)
    for axis, link in enumerate(found.links):
        if isinstance(link, str) and len(chunks[axis]) > 1 and info.size:
            raise ValueError(
                f"fn cannot run in chunks along axis {axis}, because {link}; "
                f"put that axis in one chunk with array.rechunk({{{axis}: -1}})"
            )
    return found


def _cuttable(
    rehearsal: Rehearsal, whole: Outcome, info: TensorInfo, axis: int, chunks: Sequence[int]
) -> Link:
    """A trace does not show what Python does with a shape, so it is compared with a chunk's."""
    link, shape = whole.links[axis], list(info.shape)
    if not isinstance(link, Local) or shape[axis] < 2:
        return link
    if "wrap" in link.borders and len(link.borders) > 1:
        # No chunk holds both ends of an axis, so a wrap must be added around the input.
        return f"fn mixes the borders {sorted(link.borders)}, and a wrap cannot be mixed"
    shape[axis] = min(max(min(chunks), 1) + link.before + link.after, shape[axis] - 1)
    try:
        part = rehearsal.run(TensorInfo(shape, info.dtype, layout=info.layout))
    except (ReadError, ValueError, TypeError, IndexError) as error:
        return f"fn fails on shape {tuple(shape)} ({error})"
    if part.recipe != whole.recipe:
        return "fn depends on the axis's length, or changes from call to call"
    return link

"""Follows each axis of the array through ops: where it lies in a tensor, and how far it is read."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gcbackend.schedules.reach import Reach


class Local(NamedTuple):
    """Along a tensor's `axis`, elements come from nearby positions on one axis of the array."""

    axis: int
    before: int = 0
    after: int = 0
    borders: frozenset[str] = frozenset()


# A string says why a tensor is not known to be local.
Link = Local | str


class Provenance(NamedTuple):
    """What is known of a tensor's elements."""

    shape: tuple[int, ...]
    # Equal for tensors that were made in the same way, from arrays of any shape.
    recipe: int
    # For each axis of the array. Empty if the elements do not come from the array.
    links: tuple[Link, ...] = ()
    # Of elements that do not, the axes along which they stay the same.
    flat: frozenset[int] = frozenset()

    @property
    def is_uniform(self) -> bool:
        varying = (axis for axis, length in enumerate(self.shape) if length > 1)
        return not self.links and self.flat.issuperset(varying)

    def moved(self, axes: Mapping[int, int], shape: tuple[int, ...], recipe: int) -> "Provenance":
        """Of a view in which only these axes are left whole, with new numbers."""

        def moved(link: Link) -> Link:
            if isinstance(link, str):
                return link
            if link.axis in axes:
                return link._replace(axis=axes[link.axis])
            return "a slice, a flip or a reshape moves elements along it"

        flat = frozenset(axes[axis] for axis in self.flat if axis in axes)
        return Provenance(shape, recipe, tuple(map(moved, self.links)), flat)


def ingredients(
    inputs: Sequence[Provenance], reaches: Sequence[Reach | None]
) -> Iterator[Hashable]:
    """Each input's recipe, and the lengths that the result may depend on."""
    for number, given in enumerate(inputs):
        local = {reach.axes[number] for reach in reaches if reach}
        yield given.recipe, *(n for axis, n in enumerate(given.shape) if axis not in local)


def result_of(
    name: str,
    inputs: Sequence[Provenance],
    reaches: Sequence[Reach | None],
    shape: tuple[int, ...],
    recipe: int,
) -> Provenance:
    lined_up = {
        axis: aligned
        for axis, reach in enumerate(reaches)
        if reach and (aligned := _aligned(reach, inputs, shape[axis]))
    }
    if rank := max(len(given.links) for given in inputs):
        return Provenance(
            shape, recipe, tuple(_link(name, inputs, lined_up, n) for n in range(rank))
        )
    flat = (axis for axis, reach in lined_up.items() if not reach.border)
    return Provenance(shape, recipe, flat=frozenset(flat))


def _aligned(reach: Reach, inputs: Sequence[Provenance], length: int) -> Reach | None:
    """The reach with no axis for a broadcast input. None if an input tells positions apart."""
    axes: list[int | None] = []
    for given, axis in zip(inputs, reach.axes, strict=True):
        if axis is None or given.shape[axis] == 1 != length:
            axes.append(None)
        elif given.shape[axis] == length and (given.links or length == 1 or axis in given.flat):
            axes.append(axis)
        else:
            return None
    return reach._replace(axes=tuple(axes))


def _link(
    name: str, inputs: Sequence[Provenance], reaches: dict[int, Reach], array_axis: int
) -> Link:
    links: dict[int, Local] = {}
    for number, given in enumerate(inputs):
        if given.links:
            if isinstance(link := given.links[array_axis], str):
                return link
            links[number] = link
    for axis, reach in reaches.items():
        if all(reach.axes[number] == link.axis for number, link in links.items()):
            _, befores, afters, borders = zip(*links.values(), strict=True)
            own = frozenset([reach.border] if reach.border else [])
            before, after = max(befores) + reach.before, max(afters) + reach.after
            return Local(axis, before, after, own.union(*borders))
    return f"{name} reads far along it or depends on position"

"""The tables with which shuffle.comp rearranges one tile, and its launch over many."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gcbackend.core.integers import ceil_div, divisor, round_up
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Snippet
from gcbackend.schedules.builder import PlanBuilder, largest_group
from gcbackend.schedules.copy.transform import PLAIN, Transform

Integers = NDArray[np.int64]

# Two other bindings come before the parts.
FIRST_PART = 2
NO_SKEW = 31

USUAL_SLOTS = 512
_MANY_SOURCES = 8
_SMALLEST_GROUP = 128
_LARGEST_GROUP = 512
# An invocation runs out of registers with more.
_MOST_SLOTS_EACH = 9
_BANKS = 32
# Slot n is staged at n + (n >> skew).
_SKEWS = (NO_SKEW, 5, 4)


class Runs(NamedTuple):
    """One side of a tile. Run i is `lengths[i]` bytes of `bindings[parts[i]]`, and starts at
    `starts[i] + steps[i] * tile_start`. All four broadcast together."""

    bindings: Sequence[Binding]
    starts: ArrayLike
    lengths: ArrayLike
    # Every run of every tile is whole, aligned vectors.
    aligned: bool
    parts: ArrayLike = 0
    steps: ArrayLike = 1


class Tiling(NamedTuple):
    """An axis that tiles cover `extent` positions at a time, with each side's `tile_start` step."""

    size: int
    extent: int
    strides: tuple[int, ...]


def slot_capacity(unit: int, limits: Limits, wanted: int = USUAL_SLOTS) -> int:
    """How many slots a side of a tile may have. Its tables must fit a binding too."""
    shared = (limits.max_shared_bytes // VECTOR_BYTES - 2 * _BANKS) * 16 // 17
    tables = (limits.max_binding_bytes - 1024) // max(16, 32 // unit)
    most = min(wanted, shared, tables)
    group = _group_size(most, limits)
    return max(most, 0) // group * group


def slots_for(length: ArrayLike, *, shifted: bool) -> Integers:
    """The slots of a run. A destination run that is shifted into place spills into one more."""
    return np.asarray(np.add(length, (VECTOR_BYTES - 1) * (1 + shifted)) // VECTOR_BYTES)


class Shuffle:
    """One tile's slots. `launch` needs `picks`, which say where each destination unit is staged."""

    def __init__(self, builder: PlanBuilder, unit: int, source: Runs, dest: Runs) -> None:
        self._builder, self._unit, self._sides = builder, unit, (source, dest)
        self._source = _Slots(source, FIRST_PART, shifted=False)
        self._dest = _Slots(dest, FIRST_PART + len(source.bindings), shifted=not dest.aligned)
        most = max(self._source.count, self._dest.count)
        self.group_size, self._tiles = _schedule(most, unit, source, dest, builder.limits)
        self.dest_slots = round_up(self._dest.count, self.group_size)
        # Room for the skew, and a quarter of the banks from one plane to the next.
        self.plane = round_up(round_up(most, self.group_size) * 17 // 16, _BANKS) + _BANKS // 4

    def picks(self, source_runs: Integers, source_offsets: Integers) -> tuple[Binding, int]:
        """A table of picks and the skew for it, from the source of each destination unit in turn."""
        per_slot = VECTOR_BYTES // self._unit
        staged = np.zeros(self.dest_slots * per_slot, np.int64)
        places = _ramps(self._dest.firsts * per_slot, self._dest.lengths // self._unit)
        staged[places] = self._source.firsts[source_runs] * VECTOR_BYTES + source_offsets
        slots, words, lanes = staged >> 4, (staged >> 2) & 3, staged & 3

        def placed(skew: int) -> Integers:
            return np.reshape(words * self.plane + slots + (slots >> skew), (-1, per_slot))

        skew = min(_SKEWS, key=lambda skew: _bank_conflicts(placed(skew)))
        addresses = (placed(skew).ravel() * 4 + lanes).astype(np.uint16)
        by_fours = addresses.reshape(-1, per_slot // 4, 4).swapaxes(0, 1)
        return self._builder.table(by_fours.tobytes()), skew

    def launch(
        self,
        picks: Binding,
        skew: int,
        tilings: Sequence[Tiling],
        transform: Transform = PLAIN,
        fill: int = 0,
    ) -> None:
        """Cover the `tilings`, the first of them fastest."""
        source, dest = self._sides
        counts = [ceil_div(tiling.size, tiling.extent) for tiling in tilings]
        axes = [
            (*divisor(count), count, 0, extent, size - extent, *strides)
            for count, (size, extent, strides) in zip(counts, tilings, strict=True)
        ]
        loads = self._source.table(self.group_size, spares_repeat=True)
        stores = self._dest.table(self.group_size, spares_repeat=False)
        table = self._builder.table(np.concatenate([*axes, loads, stores]))
        shader = transform.shader(
            "copy/shuffle.comp",
            parts_snippet(len(source.bindings), len(dest.bindings)),
            GROUP_SIZE=self.group_size,
            TILES=self._tiles,
            UNIT=self._unit,
            PLANE=self.plane,
            TILE_RANK=len(tilings),
            LOADS=ceil_div(self._source.count, self.group_size),
            STORES=self.dest_slots // self.group_size,
            SOURCE_COUNT=len(source.bindings),
            DEST_COUNT=len(dest.bindings),
            SOURCE_ALIGNED=source.aligned,
            DEST_ALIGNED=dest.aligned,
        )
        self._builder.launch(
            shader,
            {"tile_count": math.prod(counts), "skew": skew, "fill": fill},
            ceil_div(math.prod(counts), self._tiles),
            (table, picks, *source.bindings, *dest.bindings),
        )


class _Slots:
    """One side's runs, cut into slots."""

    def __init__(self, runs: Runs, first_binding: int, *, shifted: bool) -> None:
        columns = np.broadcast_arrays(
            np.atleast_1d(runs.starts), runs.lengths, runs.parts, runs.steps
        )
        self._starts, self.lengths, parts, steps = columns
        self._tags = (parts + first_binding) << 7 | steps << 14
        self._counts = slots_for(self.lengths, shifted=shifted)
        self.firsts = np.cumsum(self._counts) - self._counts
        self.count = int(self._counts.sum())

    def table(self, group_size: int, *, spares_repeat: bool) -> Integers:
        """Two words a slot, as the shader's `slot_at` reads them, for a whole number of groups.

        Spare source slots repeat the last, so that loads need no branch; spare destinations are empty.
        """
        run = np.repeat(np.arange(len(self._counts)), self._counts)
        along = (np.arange(self.count) - self.firsts[run]) * VECTOR_BYTES
        rest = np.minimum(self.lengths[run] - along, VECTOR_BYTES) + VECTOR_BYTES
        entries = np.c_[self._starts[run] + along, self._tags[run] | (along == 0) << 6 | rest]
        spares = np.tile(entries[-1] * spares_repeat, -self.count % group_size)
        return np.concatenate([entries.ravel(), spares])


def _schedule(slots: int, unit: int, source: Runs, dest: Runs, limits: Limits) -> tuple[int, int]:
    """The invocations of a workgroup, and the tiles that it takes."""
    scattered = len(source.bindings) > _MANY_SOURCES
    # Shifting into place takes two more barriers, which cost a small group less.
    shifts = not dest.aligned and len(source.bindings) == len(dest.bindings) == 1
    if unit == WORD_BYTES:
        # Loads from several tensors wait for each other, but those from several tiles do not.
        each, tiles = (1, 4) if scattered else (4 if shifts else 2, 2)
        return _group_size(slots, limits, each), tiles
    # Parts of words take many registers, so a core holds too few of the largest groups. Where a
    # group would be that large, each invocation takes more slots instead.
    if dest.aligned:
        crowded = scattered or (source.aligned and slots > USUAL_SLOTS)
        return _group_size(slots, limits, 4 if crowded else 2), 2
    # Shifting them also takes the registers that a second tile would need.
    size = _group_size(slots, limits, 4 if shifts else 2)
    halves = shifts and size == _LARGEST_GROUP and slots <= size // 2 * _MOST_SLOTS_EACH
    return size // 2 if halves else size, 1


def _group_size(slots: int, limits: Limits, each: int = 2) -> int:
    """Invocations that take about `each` slots apiece."""
    wanted = max(2 * ceil_div(slots, each) - 1, _SMALLEST_GROUP)
    return largest_group(min(wanted, _LARGEST_GROUP), limits)


def _ramps(starts: Integers, lengths: Integers) -> Integers:
    """`range(start, start + length)` for each pair, joined."""
    ends = np.cumsum(lengths)
    return np.asarray(np.arange(ends[-1]) + np.repeat(starts - (ends - lengths), lengths))


def _bank_conflicts(words: Integers) -> int:
    """Cycles that the first invocations spend on `words[invocation, access]`, 32 at a time."""
    accesses = np.sort(words[: 4 * _BANKS].reshape(-1, _BANKS, words.shape[1]), axis=1)
    distinct = np.diff(accesses, axis=1, prepend=-1) != 0
    hits = distinct[..., None] & (accesses[..., None] % _BANKS == np.arange(_BANKS))
    return int(hits.sum(axis=1).max(axis=-1).sum())


def parts_snippet(sources: int, dests: int) -> Snippet:
    """Lists of bindings for a shader to declare and switch over: GLSL ES cannot index them."""

    def each(first: int, count: int) -> str:
        return " ".join(f"X({n}, Part{n}, part{n})" for n in range(first, first + count))

    return Snippet(
        "parts.glsl",
        f"#define EACH_SOURCE(X) {each(FIRST_PART, sources)}\n"
        f"#define EACH_DEST(X) {each(FIRST_PART + sources, dests)}\n",
    )

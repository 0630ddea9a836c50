"""The tables with which shuffle.comp rearranges one tile, and its launch over many."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gcbackend.core.integers import ceil_div, divisor, round_up
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Binding, Snippet
from gcbackend.core.target import Target
from gcbackend.expr.terms import Expr
from gcbackend.schedules.builder import PlanBuilder, largest_group
from gcbackend.schedules.copy.elements import copy_shader

Integers = NDArray[np.int64]

# Two other bindings come before the parts.
FIRST_PART = 2
# Picks are 16-bit byte addresses.
MOST_SLOTS = 3072
# Slot n is staged at n + (n >> skew).
NO_SKEW = 31
_SKEWS = (NO_SKEW, 5, 4)
# A slot's entry has the bits from this one up for its step.
_STEP_BIT = 14


class Runs(NamedTuple):
    """What the first tile reads, or writes.

    Run i is `lengths[i]` bytes of `bindings[parts[i]]`, from `starts[i]` on. The three broadcast.
    """

    bindings: Sequence[Binding]
    starts: ArrayLike
    lengths: ArrayLike
    # Every run of every tile is whole, aligned vectors.
    aligned: bool
    parts: ArrayLike = 0


class TileAxis(NamedTuple):
    """An axis that tiles cover `extent` positions at a time."""

    size: int
    extent: int
    # For each source, and then for each destination.
    strides: tuple[int, ...]


def slot_capacity(grain: int, target: Target, wanted: int = 0) -> int:
    """How many slots a tile may read, and write. Its tables must fit a binding too."""
    limits, tuning = target.limits, target.tuning.copy.shuffle
    shared = (limits.max_shared_bytes // VECTOR_BYTES - 2 * tuning.banks) * 16 // 17
    tables = (limits.max_binding_bytes - 1024) // max(16, 32 // grain)
    most = min(wanted or tuning.usual_slots, shared, tables)
    group = _group_size(most, tuning.slots_each, target)
    return max(most, 0) // group * group


def slots_for(length: ArrayLike, *, shifted: bool) -> Integers:
    """The slots of a run. A destination run that is shifted into place spills into one more."""
    return np.asarray(np.add(length, (VECTOR_BYTES - 1) * (1 + shifted)) // VECTOR_BYTES)


class RunSlots:
    """Runs, cut into slots."""

    def __init__(self, runs: Runs, *, shifted: bool) -> None:
        self.runs = runs
        columns = np.broadcast_arrays(np.atleast_1d(runs.starts), runs.lengths, runs.parts)
        self._starts, self._lengths, self._parts = columns
        self._counts = slots_for(self._lengths, shifted=shifted)
        self._firsts = np.cumsum(self._counts) - self._counts
        self.count = int(self._counts.sum())

    def place(self, run: Integers, offset: Integers) -> Integers:
        """Where a byte of a run lies among the slots."""
        return np.asarray(self._firsts[run] * VECTOR_BYTES + offset)

    def table(self, first_binding: int, steps: Sequence[int]) -> Integers:
        """Two words a slot, as the shader's `slot_at` reads them."""
        run = np.repeat(np.arange(len(self._counts)), self._counts)
        along = (np.arange(self.count) - self._firsts[run]) * VECTOR_BYTES
        rest = np.minimum(self._lengths[run] - along, VECTOR_BYTES) + VECTOR_BYTES
        tags = (self._parts + first_binding) << 7 | np.take(steps, self._parts) << _STEP_BIT
        return np.asarray(np.c_[self._starts[run] + along, tags[run] | (along == 0) << 6 | rest])


class Shuffle:
    """One tile's slots. `launch` needs `picks`, which say where each grain is staged."""

    def __init__(self, builder: PlanBuilder, grain: int, source: Runs, dest: Runs) -> None:
        self._builder, self._grain = builder, grain
        self.source = RunSlots(source, shifted=False)
        self.dest = RunSlots(dest, shifted=not dest.aligned)
        most, banks = max(self.source.count, self.dest.count), builder.tuning.copy.shuffle.banks
        self.group_size, self._tiles = _workgroup(most, grain, source, dest, builder.target)
        self.dest_slots = round_up(self.dest.count, self.group_size)
        self._banks = min(banks, self.group_size)
        # Room for the skew, and a quarter of the banks from one plane to the next.
        self.plane = round_up(round_up(most, self.group_size) * 17 // 16, banks) + banks // 4

    def picks(self, source_places: Integers, dest_places: Integers) -> tuple[Binding, int]:
        """A table of picks and the skew for it, from each grain's `place` as read and written."""
        per_slot = VECTOR_BYTES // self._grain
        staged = np.zeros(self.dest_slots * per_slot, np.int64)
        staged[dest_places // self._grain] = source_places
        slots, words, lanes = staged >> 4, (staged >> 2) & 3, staged & 3

        def placed(skew: int) -> Integers:
            return np.reshape(words * self.plane + slots + (slots >> skew), (-1, per_slot))

        skew = min(_SKEWS, key=lambda skew: _bank_conflicts(placed(skew), self._banks))
        addresses = (placed(skew).ravel() * 4 + lanes).astype(np.uint16)
        by_fours = addresses.reshape(-1, per_slot // 4, 4).swapaxes(0, 1)
        return self._builder.table(by_fours.tobytes()), skew

    def launch(
        self, picks: Binding, skew: int, axes: Sequence[TileAxis], expr: Expr | None, fill: int = 0
    ) -> None:
        """Cover the `axes`, the first of them fastest."""
        source, dest = self.source.runs, self.dest.runs
        counts = [ceil_div(axis.size, axis.extent) for axis in axes]
        table, has_strides = self._table(axes, counts)
        bindings = self._builder.table(table), picks, *source.bindings, *dest.bindings
        defines = {
            "GROUP_SIZE": self.group_size,
            "TILES": self._tiles,
            "GRAIN": self._grain,
            "PLANE": self.plane,
            "TILE_RANK": len(axes),
            "PART_STRIDES": has_strides,
            "LOADS": ceil_div(self.source.count, self.group_size),
            "STORES": self.dest_slots // self.group_size,
            "SOURCE_COUNT": len(source.bindings),
            "DEST_COUNT": len(dest.bindings),
            "SOURCE_ALIGNED": source.aligned,
            "DEST_ALIGNED": dest.aligned,
        }
        parts = parts_snippet(len(source.bindings), len(dest.bindings))
        shader, fused = copy_shader(
            self._builder, "copy/shuffle.comp", defines, expr, len(bindings), parts
        )
        parameters = {"tile_count": math.prod(counts), "skew": skew, "fill": fill}
        groups = ceil_div(math.prod(counts), self._tiles)
        self._builder.launch(shader, parameters, groups, bindings + fused)

    def _table(self, axes: Sequence[TileAxis], counts: Sequence[int]) -> tuple[Integers, bool]:
        """The shader's table, and whether it ends with each part's strides."""
        sources, dests = len(self.source.runs.bindings), len(self.dest.runs.bindings)
        steps, has_strides = [1] * (sources + dests), False
        strides = [[axis.strides[0], axis.strides[-1]] for axis in axes]
        for end, parts in enumerate((slice(sources), slice(sources, None))):
            own = axes[0].strides[parts] if len(steps[parts]) > 1 else ()
            # Along one axis, each part's stride is a step that its slots can hold.
            if own and len(axes) == 1 and 0 <= min(own) <= max(own) < 1 << 32 - _STEP_BIT:
                steps[parts], strides[0][end] = own, 1
            elif own:
                has_strides = True
        words = [
            np.array([*divisor(count), count, 0, extent, size - extent, *pair])
            for count, (size, extent, _), pair in zip(counts, axes, strides, strict=True)
        ]
        loads = self.source.table(FIRST_PART, steps[:sources])
        stores = self.dest.table(FIRST_PART + sources, steps[sources:])
        # Spare source slots repeat the last, so that loads need no branch. Spare stores are empty.
        words += loads.ravel(), np.tile(loads[-1], -len(loads) % self.group_size)
        words += stores.ravel(), np.zeros(2 * (self.dest_slots - len(stores)), np.int64)
        if has_strides:
            by_binding = np.transpose([(0,) * FIRST_PART + axis.strides for axis in axes])
            words.append(by_binding.repeat(2))
        return np.concatenate(words), has_strides


def _workgroup(slots: int, grain: int, source: Runs, dest: Runs, target: Target) -> tuple[int, int]:
    """Its invocations, and the tiles that it takes."""
    tuning = target.tuning.copy.shuffle
    scattered = len(source.bindings) > tuning.many_sources
    # Shifting into place takes two more barriers, which cost a small group less.
    shifts = not dest.aligned and len(source.bindings) == len(dest.bindings) == 1
    each = tuning.more_slots_each if shifts else tuning.slots_each
    if grain == WORD_BYTES:
        # Loads from several tensors wait for each other, but those from several tiles do not.
        each, tiles = (1, tuning.scattered_tiles) if scattered else (each, tuning.tiles)
        return _group_size(slots, each, target), tiles
    # Parts of words take many registers, so a core holds too few of the largest groups. Where a
    # group would be that large, each invocation takes more slots instead.
    if dest.aligned:
        crowded = scattered or (source.aligned and slots > tuning.usual_slots)
        return _group_size(slots, tuning.more_slots_each if crowded else each, target), tuning.tiles
    # Shifting them also takes the registers that a second tile would need.
    size = _group_size(slots, each, target)
    halves = shifts and size == tuning.largest_group and slots <= size // 2 * tuning.most_slots_each
    return size // 2 if halves else size, 1


def _group_size(slots: int, each: int, target: Target) -> int:
    """Invocations that take about `each` slots apiece."""
    tuning = target.tuning.copy.shuffle
    wanted = max(2 * ceil_div(slots, each) - 1, tuning.smallest_group)
    return largest_group(min(wanted, tuning.largest_group), target.limits)


def _bank_conflicts(words: Integers, banks: int) -> int:
    """Cycles that the first invocations spend on `words[invocation, access]`."""
    accesses = np.sort(words[: 4 * banks].reshape(-1, banks, words.shape[1]), axis=1)
    distinct = np.diff(accesses, axis=1, prepend=-1) != 0
    hits = distinct[..., None] & (accesses[..., None] % banks == np.arange(banks))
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

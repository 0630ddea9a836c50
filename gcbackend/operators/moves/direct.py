"""Moves that go straight from source to target: spans.comp and units.comp. They take any box."""

from collections.abc import Iterator

import numpy as np

from gcbackend.core.integers import ceil_div, round_down
from gcbackend.core.limits import Limits
from gcbackend.core.plan import VECTOR_BYTES, Binding, Parameter, Shader
from gcbackend.operators.builder import PlanBuilder
from gcbackend.operators.launches import bind, divisor, fits
from gcbackend.operators.moves.boxes import SOURCE, TARGET, Box, axes_table
from gcbackend.operators.moves.conversion import Conversion
from gcbackend.operators.moves.indices import Lookup, index_defines

# A gather's third side.
INDEX = 2

_WORD_BYTES = 4
_GROUP_SIZE = 128
_SPAN_TURNS = 2
_UNIT_TURNS = 8
_SHORTEST_SPAN = 8
_SHORTEST_WORD_SPAN = 32


def plan_direct(
    builder: PlanBuilder,
    box: Box,
    source: int,
    target: int,
    lookup: Lookup | None = None,
    conversion: Conversion | None = None,
) -> None:
    """Move a box whose target and indices each fit a binding. Its items are whole rows, unless
    they are elements to convert."""
    limits = builder.limits
    row_bytes, runs = box.items[TARGET], box.runs(TARGET)
    unit, slot_bytes = _unit_and_slot(box, lookup, conversion)
    (run_bytes,) = runs.items
    aligned = runs.alignment(0) % slot_bytes == 0
    slots_per_run = ceil_div(run_bytes + runs.largest_lead(0, slot_bytes), slot_bytes)
    turns = _SPAN_TURNS if slot_bytes == VECTOR_BYTES else _UNIT_TURNS

    units = (box if conversion else box.narrowed(unit)).sides(SOURCE, INDEX if lookup else SOURCE)
    tables = [axes_table(units.fused().axes), axes_table(runs.axes, (0, 0)) if runs.axes else []]
    defines: dict[str, int] = {
        "GROUP_SIZE": _GROUP_SIZE,
        "TURNS": turns,
        "UNIT": unit,
        "ALIGNED": aligned,
        "RANK": len(tables[0]) // 4,
        "RUN_RANK": len(runs.axes),
        "DEPTH": len(lookup.axes) if lookup else 0,
    }
    if slot_bytes == VECTOR_BYTES:
        one_row = unit == VECTOR_BYTES or row_bytes == run_bytes
        defines["SPANS"] = 1 if one_row else ceil_div(VECTOR_BYTES - 1, row_bytes) + 1

    target_binding = box.binding(TARGET, target, limits)
    parameters: dict[str, Parameter] = {
        "slot_count": runs.size * slots_per_run,
        "slots_per_run": slots_per_run,
        "by_slots_per_run": divisor(slots_per_run),
        "run_bytes": run_bytes,
        "row_bytes": row_bytes,
        "by_row_bytes": divisor(row_bytes),
        "target_start": box.offsets[TARGET] - target_binding.offset,
        **dict.fromkeys(("index_start", "fill"), 0),
        **dict.fromkeys(("source_channels", "target_channels"), (0, 0, 0, 0)),
    }
    bindings = [target_binding]
    if lookup:
        bindings.append(box.binding(INDEX, lookup.operand, limits))
        tables += ([axis.size, axis.strides[0], 0, 0] for axis in lookup.axes)
        defines |= index_defines(lookup.dtype, lookup.mode)
        parameters |= {"index_start": box.offsets[INDEX] - bindings[1].offset, "fill": lookup.fill}
    words = np.concatenate(tables)
    table = builder.table(np.concatenate([words, conversion.table()]) if conversion else words)
    if not fits(table, limits):
        raise ValueError(
            f"the scales of this move take {table.size} bytes, but the device binds at most "
            f"{limits.max_binding_bytes}; quantise along a shorter axis"
        )

    start, stop = box.extent(SOURCE)
    passes = list(_passes(source, start, stop + (lookup.reach if lookup else 0), limits))
    if lookup and not all(axis.size for axis in lookup.axes):
        # An empty source has no memory to bind, and every index misses it.
        passes = [(table, 0)]
    shader = Shader.variant(
        "moves/spans.comp" if slot_bytes == VECTOR_BYTES else "moves/units.comp",
        PASSES=len(passes) > 1,
        **defines,
        **(conversion.defines() if conversion else {}),
    )
    for binding, pass_bytes in passes:
        here = {"source_start": box.offsets[SOURCE] - binding.offset, "pass_bytes": pass_bytes}
        channels = conversion.parameters(binding, target_binding, len(words)) if conversion else {}
        groups = ceil_div(runs.size * slots_per_run, _GROUP_SIZE * turns)
        builder.launch(
            shader, {**parameters, **here, **channels}, groups, (table, binding, *bindings)
        )


def _unit_and_slot(
    box: Box, lookup: Lookup | None, conversion: Conversion | None
) -> tuple[int, int]:
    """The bytes that a shader locates at a time, and the bytes that it stores at a time."""
    row_bytes = box.items[TARGET]
    if conversion:
        return row_bytes, _WORD_BYTES
    alignment = min(box.alignment(SOURCE), box.alignment(TARGET))
    for axis in lookup.axes if lookup else ():
        alignment = int(np.gcd(alignment, axis.strides[0]))
    if alignment == VECTOR_BYTES:
        return VECTOR_BYTES, VECTOR_BYTES
    if row_bytes >= (_SHORTEST_WORD_SPAN if alignment >= _WORD_BYTES else _SHORTEST_SPAN):
        return 1, VECTOR_BYTES
    return min(alignment, _WORD_BYTES), _WORD_BYTES


def _passes(operand: int, start: int, stop: int, limits: Limits) -> Iterator[tuple[Binding, int]]:
    """Bindings that cover the source, and how many bytes of each a load may start in."""
    whole = bind(operand, start, stop, limits)
    if fits(whole, limits):
        yield whole, whole.size
        return
    # A load that starts in one pass may end in the next one's first vector.
    alignment = max(limits.offset_alignment, VECTOR_BYTES)
    step = round_down(limits.max_binding_bytes - VECTOR_BYTES, alignment)
    for first in range(whole.offset, stop, step):
        yield bind(operand, first, min(first + step + VECTOR_BYTES, stop), limits), step

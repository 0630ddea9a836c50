"""Which of its neighbours' steps and moves a sampler takes into its own loads and stores."""

import math

from gcbackend.core.limits import Limits
from gcbackend.core.plan import WORD_BYTES, Plan
from gcbackend.schedules.legacy import SECTOR_BYTES, Port
from gcbackend.schedules.sample.placement import FEW_CHANNELS, Placement
from gcbackend.schedules.sample.planning import is_direct, plan_sampling
from gcbackend.schedules.sample.sampler import Sampler

# A large GPU runs about so many instructions in the time that it moves a byte.
_INSTRUCTIONS_A_BYTE = 10
# Steps are inlined for every tap, and past this the driver takes seconds to compile them.
_MOST_INSTRUCTIONS_A_WINDOW = 1024


def plan_fused(sampler: Sampler, source: Port, dest: Port, limits: Limits) -> Plan | None:
    """None where separate passes are faster."""
    channel_axes = None, sampler.source.layout.find("C")
    if any(port.steps and port.steps.axis not in channel_axes for port in (source, dest)):
        return None
    loaded, stored = Placement.of(source, sampler.source), Placement.of(dest, sampler.result)
    sampler = sampler._replace(loaded=loaded, stored=stored)
    is_compact = _has_close_pixels(loaded) and _has_close_pixels(stored) and _fills_words(stored)
    pays = is_compact and _load_steps_pay(sampler)
    return plan_sampling(sampler, limits) if pays and is_direct(sampler, limits) else None


def _has_close_pixels(placement: Placement) -> bool:
    """Whether going along a row uses a good part of the memory that it touches."""
    channels = placement.image.channels
    if not placement.is_interleaved and channels > FEW_CHANNELS:
        return False
    is_wide = channels * placement.dtype.itemsize >= SECTOR_BYTES
    return is_wide or abs(placement.strides.pixel) <= SECTOR_BYTES


def _load_steps_pay(sampler: Sampler) -> bool:
    """Steps that run for every tap, against a pass that runs them once and stores the results."""
    if (steps := sampler.loaded.steps) is None:
        return True
    separate = steps.cost + 2 * sampler.dtype.itemsize * _INSTRUCTIONS_A_BYTE
    is_short = steps.cost * math.prod(sampler.formula.taps) <= _MOST_INSTRUCTIONS_A_WINDOW
    return is_short and steps.cost * sampler.reads <= separate * math.prod(sampler.source.shape)


def _fills_words(stored: Placement) -> bool:
    has_whole_words = stored.image.channels * stored.dtype.itemsize % WORD_BYTES == 0
    is_aligned = stored.is_interleaved and stored.has_aligned_cells(WORD_BYTES)
    return stored.has_runs or (has_whole_words and is_aligned)

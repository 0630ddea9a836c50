"""The tuning that an adapter gets when none is named."""

from dataclasses import replace
from functools import cache

from gcbackend.core.tuning import ROWS, Gpu, Tuning, tuning_for
from gcbackend.core.tuning.choices import CHOICES
from gcbackend.runtime import saved_tuning
from gcbackend.runtime.device import Adapter, Rank


@cache
def own_tuning(adapter: Adapter) -> Tuning:
    """It is settled once, so that a process keeps its devices when the saved facts change."""
    return tuning_for(saved_facts(adapter) or own_facts(adapter))


def own_row(adapter: Adapter) -> str:
    # A software driver has no registers to run out of.
    if adapter._rank >= Rank.SOFTWARE:
        return "nvidia"
    family = adapter._driver.family
    return family if family and family in ROWS else "generic"


def own_facts(adapter: Adapter) -> Gpu:
    """Its row's, with the subgroup size of a GPU whose driver tells one."""
    gpu, size = ROWS[own_row(adapter)].gpu, adapter._driver.subgroup_size or 0
    if adapter._rank is Rank.SOFTWARE:
        return replace(gpu, compiles_slowly=True)
    if adapter._driver.is_nouveau:
        # Its compiler spills where NVIDIA's own does not.
        gpu = replace(gpu, registers=96)
    if adapter._rank is Rank.HOST or size not in CHOICES["subgroup_size"]:
        return gpu
    return replace(gpu, subgroup_size=size, group_size=max(gpu.group_size, size))


def saved_facts(adapter: Adapter) -> Gpu | None:
    return None if adapter._rank is Rank.HOST else saved_tuning.load(adapter, own_facts(adapter))

"""What `tune` found, as text that a user can send us."""

import platform
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcbackend.cli.tune.search import Search
from gcbackend.core.tuning import Gpu
from gcbackend.core.tuning.choices import tunable_facts
from gcbackend.runtime.device import Adapter
from gcbackend.runtime.own_tuning import own_row
from gcbackend.runtime.saved_tuning import package_version

_COLUMN = 10


class Finalist(NamedTuple):
    """Facts that were timed again at the end, with the row that they came from."""

    role: str
    origin: str
    gpu: Gpu
    seconds: Sequence[float]

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(self.seconds)


def heading(adapter: Adapter, nbytes: int) -> Iterator[str]:
    yield f"gcbackend {package_version()} on {platform.platform()}"
    yield f"device: {adapter.spec}, {adapter._driver.identity}"
    subgroup_size = adapter._driver.subgroup_size or "not told"
    yield f"its row: {own_row(adapter)}; subgroup size: {subgroup_size}"
    yield f"workloads of {nbytes / (1 << 20):g} MiB"


def findings(search: Search, rows: dict[str, Gpu]) -> Iterator[str]:
    speeds = [f"{name} {search.speeds[x]:.2f}" for name, x in rows.items() if x in search.speeds]
    if speeds:
        yield f"rows' speeds over the start's: {', '.join(speeds)}"
    yield f"gains: {', '.join(search.steps) or 'none'}"
    for reason in search.rejected.values():
        yield f"rejected {reason}"


def table(titles: Sequence[str], finalists: Sequence[Finalist]) -> Iterator[str]:
    """The first finalist is the start, and the last the result."""
    start, result = finalists[0], finalists[-1]
    rows = [("", [x.role for x in finalists]), ("microseconds", [x.origin for x in finalists])]
    for n, title in enumerate(titles):
        rows.append((title, [f"{x.seconds[n] * 1e6:,.1f}" for x in finalists]))
    rows.append(("geometric mean", [f"{x.mean * 1e6:,.1f}" for x in finalists]))
    rows.append(("result's speed over it", [f"{x.mean / result.mean:.1%}" for x in finalists]))
    rows.append(("", []))
    for name in tunable_facts(start.gpu):
        rows.append((name, [str(getattr(x.gpu, name)) for x in finalists]))
    width = max(len(label) for label, _ in rows)
    for label, cells in rows:
        yield " ".join([f"{label:<{width}}", *(f"{cell:>{_COLUMN}}" for cell in cells)]).rstrip()

"""A bounded cache of the plans that a device is ready to run."""

from dataclasses import dataclass
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from gcbackend.core.plan import Plan
from gcbackend.runtime.pool import Memory
from gcbackend.runtime.preparation import HazardRanges

# Past either bound, the plans that were prepared first are dropped.
_MOST_PLANS = 1024
_MOST_TABLE_BYTES = 16 << 20

_Recipe = TypeVar("_Recipe")


@dataclass(slots=True)
class Prepared(Generic[_Recipe]):
    """With no `ranges`, it is ordered against all other commands."""

    recipes: list[_Recipe]
    ranges: HazardRanges | None
    tables: list[Memory]
    table_addresses: list[int]


class PreparedPlans(WeakKeyDictionary[Plan, Prepared[_Recipe]]):
    def table_bytes(self) -> int:
        return sum(table.nbytes for each in self.values() for table in each.tables)

    def make_room(self, table_bytes: int) -> None:
        """For one more plan, with tables of this size."""
        excess = table_bytes and self.table_bytes() + table_bytes - _MOST_TABLE_BYTES
        if excess > 0 or len(self) >= _MOST_PLANS:
            for plan in list(self):
                excess -= sum(table.nbytes for table in self.pop(plan).tables)
                if excess <= 0 and len(self) < _MOST_PLANS // 2:
                    break

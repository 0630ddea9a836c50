"""Sums up what a target's compiler said, and judges it."""

from typing import Any, NamedTuple

from calls import EVERYDAY
from targets import MOST_SECONDS, Target


class Outcome(NamedTuple):
    device: str
    # What probe.py printed for each call.
    results: list[dict[str, Any]]

    @property
    def seconds(self) -> dict[str, float]:
        return {each["call"]: each["seconds"] for each in self.results if "seconds" in each}

    @property
    def spills(self) -> dict[str, int]:
        return {call: max(found) for call, found in self._figures("spills").items() if any(found)}

    @property
    def occupancy(self) -> dict[str, int]:
        return {call: min(found) for call, found in self._figures("occupancy").items()}

    def summary(self) -> list[str]:
        seconds, occupancy = self.seconds, self.occupancy
        built = f"{len(seconds)} of {len(self.results)} calls built"
        lines = [f"{self.device}: {built} in {sum(seconds.values()):.0f} s"]
        lines.append(f"slowest first calls, in s: {_largest(seconds, 3)}")
        if self._figures("spills"):
            lines.append(f"spills: {_largest(self.spills, len(self.spills)) or 'none'}")
        if occupancy:
            least, most = min(occupancy.values()), max(occupancy.values())
            first, *others = (call for call in occupancy if occupancy[call] == least)
            lines.append(f"occupancy: {least} to {most}; least in {first} and {len(others)} more")
        return lines

    def faults(self, target: Target) -> list[str]:
        bounds, spills = target.bounds, self.spills
        faults = [f"{each['call']}: {each['error']}" for each in self.results if "error" in each]
        if target.has_statistics and self.seconds and not self._figures("spills"):
            faults.append("the driver gave no count of spills")
        everyday = [call for call in spills if call.startswith(EVERYDAY)]
        if len(everyday) > bounds.spilling_calls:
            faults.append(f"{len(everyday)} everyday calls spill, and {bounds.spilling_calls} may")
        for call, count in spills.items():
            most = bounds.spills if call in everyday else bounds.known_spills.get(call, 0)
            if count > most:
                faults.append(f"{call}: spills are {count}, over {most}")
        for call, occupancy in self.occupancy.items():
            if occupancy < bounds.least_occupancy:
                faults.append(f"{call}: occupancy is {occupancy}, below {bounds.least_occupancy}")
        for call, seconds in self.seconds.items():
            if seconds > MOST_SECONDS:
                faults.append(f"{call}: the first call takes {seconds:.1f} s, over {MOST_SECONDS}")
        return faults

    def _figures(self, name: str) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for result in self.results:
            for figures in result.get("figures", ()):
                if name in figures:
                    found.setdefault(result["call"], []).append(figures[name])
        return found


def _largest(figures: dict[str, Any], count: int) -> str:
    calls = sorted(figures, key=lambda call: -figures[call])[:count]
    return ", ".join(f"{call} {round(figures[call], 1)}" for call in calls)

"""A profile's events, and their forms as a table and as a trace."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from gcbackend.runtime.device import Device


@dataclass(frozen=True, slots=True)
class Event:
    """One operation. `bytes` counts what it reads and what it writes.

    `seconds` is NaN if the GPU's clock jumped meanwhile.
    """

    name: str
    seconds: float
    bytes: int
    device: Device = field(repr=False)

    @property
    def gb_per_second(self) -> float:
        return _rate(self.bytes, self.seconds)


def as_table(events: Sequence[Event], clock: str) -> str:
    untimed = sum(math.isnan(event.seconds) for event in events)
    events = [event for event in events if not math.isnan(event.seconds)]
    groups: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        groups[event.name if event.name.isprintable() else repr(event.name)].append(event)
    lines = sorted(groups.items(), key=lambda line: -_seconds(line[1]))
    rows = [("operation", "calls", f"{clock} us", "share", "bytes", "GB/s")]
    rows += [_row(name, some, _seconds(events)) for name, some in (*lines, ("total", events))]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    text = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
    if untimed:
        text.append(f"calls left out, since the GPU's clock jumped: {untimed:,}")
    return "\n".join(text)


def as_trace(events: Sequence[Event], queued_ns: Sequence[int]) -> dict[str, Any]:
    """In Chrome's format. `queued_ns` has the host's time at each event's call."""
    entries: list[dict[str, Any]] = []
    tracks: dict[Device, int] = {}
    free_at: dict[Device, int] = {}
    for event, queued in zip(events, queued_ns, strict=True):
        device = event.device
        # Clocks give only durations, so an event starts as soon as it could have.
        start = max(queued - queued_ns[0], free_at.get(device, 0))
        # JSON has no NaN.
        timed = not math.isnan(event.seconds)
        free_at[device] = start + (round(event.seconds * 1e9) if timed else 0)
        rate = event.gb_per_second if timed else None
        entries.append(
            {
                "name": event.name,
                "ph": "X",
                "ts": start / 1000,
                "dur": (free_at[device] - start) / 1000,
                "pid": 1,
                "tid": tracks.setdefault(device, len(tracks) + 1),
                "args": {"bytes": event.bytes, "GB/s": rate, "device": device.spec},
            }
        )
    if len(tracks) > 1:
        for device, track in tracks.items():
            label = {"name": f"{device.spec} {device.name}"}
            entries.append(
                {"name": "thread_name", "ph": "M", "pid": 1, "tid": track, "args": label}
            )
    return {"traceEvents": entries}


def _row(name: str, events: Sequence[Event], total: float) -> tuple[str, str, str, str, str, str]:
    seconds, nbytes = _seconds(events), sum(event.bytes for event in events)
    share, rate = seconds / (total or 1), _rate(nbytes, seconds)
    micros = seconds * 1e6
    return name, f"{len(events):,}", f"{micros:,.1f}", f"{share:.0%}", f"{nbytes:,}", f"{rate:,.1f}"


def _seconds(events: Sequence[Event]) -> float:
    return sum(event.seconds for event in events)


def _rate(nbytes: int, seconds: float) -> float:
    return nbytes / seconds / 1e9 if seconds else 0.0

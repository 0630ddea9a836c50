"""Decides which commands must wait for earlier ones."""

from collections.abc import Sequence

# A buffer, a start and a stop in its bytes, and whether the command writes there. A plain tuple
# unpacks several times faster than a named one.
Access = tuple[int, int, int, bool]


class Hazards:
    """What has been read and written since the last barrier, as one range for each address."""

    def __init__(self) -> None:
        self._read: dict[int, tuple[int, int]] = {}
        self._written: dict[int, tuple[int, int]] = {}
        self._reliable = True

    def forget(self) -> None:
        """Make the next command wait, whatever it touches."""
        self._reliable = False

    def must_wait(self, accesses: Sequence[Access], addresses: Sequence[int]) -> bool:
        """Whether a command conflicts with an earlier one. Call `note` once it is queued."""
        if not self._reliable:
            return True
        # If the caller is interrupted, we cannot know whether the command was queued.
        self._reliable = False
        read, written = self._read, self._written
        for buffer, start, stop, writes in accesses:
            address = addresses[buffer]
            if (seen := written.get(address)) and start < seen[1] and seen[0] < stop:
                return True
            if writes and (seen := read.get(address)) and start < seen[1] and seen[0] < stop:
                return True
        return False

    def note(self, accesses: Sequence[Access], addresses: Sequence[int], waited: bool) -> None:
        if waited:
            self._read, self._written = {}, {}
        read, written = self._read, self._written
        for buffer, start, stop, writes in accesses:
            ranges, address = written if writes else read, addresses[buffer]
            if seen := ranges.get(address):
                start = seen[0] if seen[0] < start else start
                stop = seen[1] if seen[1] > stop else stop
            ranges[address] = start, stop
        self._reliable = True

    def accesses(self) -> list[Access]:
        """All that was noted since the last barrier, with addresses as the buffers."""
        sides = (False, self._read), (True, self._written)
        return [(at, *span, writes) for writes, ranges in sides for at, span in ranges.items()]

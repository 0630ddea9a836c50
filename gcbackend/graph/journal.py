"""The state that a function can reach, as it was before a trace, so that writes can be undone."""

from collections.abc import Callable, Iterator, MutableMapping, MutableSequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gcbackend.graph.guards import MISSING, has_items
from gcbackend.graph.libraries import tensors_inside


class _Entry(NamedTuple):
    label: str
    read: Callable[[], list[Any]]
    before: list[Any]
    restore: Callable[[], object]

    def has_changed(self) -> bool:
        now = self.read()
        return not has_items(now, self.before)


class Journal:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._arrays: list[tuple[np.ndarray[Any, Any], np.ndarray[Any, Any]]] = []

    def note_item(self, names: dict[Any, Any], key: Any) -> None:
        old = dict.get(names, key, MISSING)
        restore = partial(names.pop, key) if old is MISSING else partial(names.update, {key: old})
        self._note(repr(key), lambda: [dict.get(names, key, MISSING)], restore)

    def note_attribute(self, owner: Any, name: str, label: str | None = None) -> None:
        def read() -> list[Any]:
            if isinstance(owner, type):
                return [vars(owner).get(name, MISSING)]
            try:
                return [getattr(owner, name)]
            except (AttributeError, ValueError):
                # An empty cell raises the second.
                return [MISSING]

        (old,) = read()
        put = (
            partial(delattr, owner, name) if old is MISSING else partial(setattr, owner, name, old)
        )
        self._note(repr(label or name), read, put)

    def note_contents(self, container: Any) -> None:
        label = f"an item of a {type(container).__name__}"
        if isinstance(container, np.ndarray):
            if container.flags.writeable:
                self._arrays.append((container, container.copy()))
        elif isinstance(container, MutableMapping):
            refill = partial(_refill, container, list(container.items()))
            self._note(label, lambda: [*container, *container.values()], refill)
        elif isinstance(container, MutableSequence | set):
            self._note(label, partial(list, container), partial(_refill, container, [*container]))

    def written(self) -> Iterator[tuple[str, Any]]:
        """Each value that is somewhere new, with words for where."""
        for entry in filter(_Entry.has_changed, self._entries):
            old = set(map(id, entry.before))
            yield from ((entry.label, value) for value in entry.read() if id(value) not in old)

    def has_replaced_tensors(self) -> bool:
        changed = filter(_Entry.has_changed, self._entries)
        return any(any(True for _ in tensors_inside(entry.before)) for entry in changed)

    def undo(self) -> None:
        for entry in filter(_Entry.has_changed, self._entries):
            entry.restore()
        for values, before in self._arrays:
            if values.shape == before.shape and values.tobytes() != before.tobytes():
                values[...] = before

    def _note(self, label: str, read: Callable[[], list[Any]], put: Callable[[], object]) -> None:
        self._entries.append(_Entry(label, read, read(), put))


def _refill(container: Any, items: list[Any]) -> None:
    container.clear()
    if isinstance(container, MutableMapping):
        for key, value in items:
            container[key] = value
    elif isinstance(container, set):
        container.update(items)
    else:
        container.extend(items)

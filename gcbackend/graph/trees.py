"""Arguments and results, whose tensors may be inside tuples, lists and dicts."""

import copy
from collections.abc import Callable
from typing import Any


def mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    """The same containers around other leaves."""
    if isinstance(tree, tuple | list):
        items = [mapped(item, change) for item in tree]
        return tree._make(items) if hasattr(tree, "_make") else type(tree)(items)
    if isinstance(tree, dict):
        twin = copy.copy(tree)
        for key, item in tree.items():
            twin[key] = mapped(item, change)
        return twin
    return change(tree)


def leaves_of(tree: Any) -> list[Any]:
    leaves: list[Any] = []
    mapped(tree, leaves.append)
    return leaves


def contents_of(tree: Any) -> list[Any]:
    """Every container, key and leaf. Each container comes both before and after its items."""
    if not isinstance(tree, tuple | list | dict):
        return [tree]
    items = [*tree, *tree.values()] if isinstance(tree, dict) else tree
    return [tree, *(each for item in items for each in contents_of(item)), tree]

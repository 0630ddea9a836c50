"""Indexing with an array of integers or a mask."""

from collections.abc import Callable
from typing import Any

INDEXING: dict[Callable[..., Any] | str, Callable[..., Any]] = {}

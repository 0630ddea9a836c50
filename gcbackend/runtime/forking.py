"""Keeps a forked child away from the drivers that its parent loaded."""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from typing import NoReturn

from gcbackend.core.errors import DeviceError

_MESSAGE = (
    "this process was forked after a device was opened, and drivers do not survive a fork; "
    "start worker processes with multiprocessing's 'spawn' start method"
)
_inherited_a_driver = False


class RefusingLock:
    """Takes a lock's place in a child, so that every use is refused at no cost to the parent."""

    def refuse(self) -> NoReturn:
        raise DeviceError(_MESSAGE)

    __enter__ = refuse

    def __exit__(self, *error: object) -> None: ...


def in_child(action: Callable[[], None]) -> None:
    """Run `action` in every child that is forked from now on."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def before_using_a_driver() -> None:
    if _inherited_a_driver:
        raise DeviceError(_MESSAGE)
    _watch_for_forks()


@cache
def _watch_for_forks() -> None:
    in_child(_disown_drivers)


def _disown_drivers() -> None:
    global _inherited_a_driver
    _inherited_a_driver = True
    # A driver's exit handlers would shut the parent's device down. They run last to first, after
    # Python has finished, so this one ends the process before any of them.
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):
        libc.on_exit(libc["_exit"], None)

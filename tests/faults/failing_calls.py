"""Fails each of a program's calls to the driver in turn, and prints the kinds of outcome."""

from itertools import count

import numpy as np
import pytest
from injection import faults_of_the_default_device
from support.plans import increment, run

import gcbackend as gcb
from gcbackend.core.plan import Plan
from gcbackend.runtime.device import Rank

VALUES = np.arange(100, dtype=np.uint32)


def program(limits, step):
    """Opens, allocates, builds, uploads, clears, launches, replays, times, waits and downloads."""
    device = gcb.device(limits=limits)
    x, y = gcb.asarray(VALUES, device=device), gcb.empty(100, "uint32", device=device)
    run(Plan((increment(100, step, NEW_VARIANT=step),)), x, y)
    with gcb.profile() as profile:
        zeros = gcb.permute(gcb.jit(gcb.permute)(gcb.zeros((4, 64), device=device)))
    device.synchronize()
    assert profile.events[-1].seconds >= 0
    assert np.array_equal(y.numpy(), VALUES + step)
    assert not zeros.numpy().any()


def outcome_of(faults, call, kind):
    """None once the program makes fewer calls than this."""
    earlier = gcb.asarray(VALUES)
    earlier.device.synchronize()
    # Limits of its own make a new device, with nothing in its pool.
    limits = {"max_group_count": 100 + call, "max_memory_bytes": 1 << 16}
    faults.arm(call, kind)
    try:
        program(limits, call)
        gcb.device(limits=limits).synchronize()
        if not faults.disarm():
            return None
        outcome = "retried"
    except MemoryError:
        outcome = "MemoryError"
    except gcb.DeviceError as error:
        outcome = "lost" if "device is lost" in str(error) else "DeviceError"
    if outcome == "lost":
        with pytest.raises(gcb.DeviceError, match="opens a fresh one"):
            earlier.numpy()
        assert gcb.device() is not earlier.device
    else:
        assert np.array_equal(earlier.numpy(), VALUES)
    program(limits, call)
    return outcome


def main(kind):
    faults, outcomes = faults_of_the_default_device(), []
    # Opening a real GPU again takes long, so there a sample of the calls fails.
    for call in count(1, 1 if gcb.device()._adapter._rank is Rank.SOFTWARE else 7):
        if (outcome := outcome_of(faults, call, kind)) is None:
            break
        outcomes.append(outcome)
    print(*outcomes)

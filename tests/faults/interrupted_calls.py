"""Raises KeyboardInterrupt at each point of a program where Python would deliver a signal."""

import inspect
import sys
from itertools import count

import numpy as np

import gcbackend as gcb

VALUES = np.arange(24, dtype=np.int32).reshape(4, 6)


def interrupt_at(point):
    events = count(1)

    def profile(frame, event, argument):
        # Closing an unfinished generator looks like a call, though none of its code runs.
        is_call = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
        if (is_call or event == "c_return") and next(events) == point:
            raise KeyboardInterrupt

    sys.setprofile(profile)


@gcb.jit
def chain(x):
    return gcb.permute(gcb.add(x, 1))


def program(kept, number):
    """A new size of scrap each time makes the pool carve and release."""
    scrap = gcb.zeros(number % 97 * 64, "uint8")
    x = gcb.add(kept, gcb.asarray(VALUES))
    gcb.add(x[1:], x[1:], out=x[1:])
    x[0] *= 2
    del scrap
    return chain(gcb.permute(x)).numpy()


def main():
    with gcb.device(limits={"max_memory_bytes": 1 << 14}) as device:
        kept = gcb.asarray(VALUES)
        program(kept, 0)
        for point in count(1):
            try:
                interrupt_at(point)
                program(kept, point)
                # Python drops an exception that is raised in a finaliser.
                if sys.getprofile():
                    break
            except KeyboardInterrupt:
                pass
            finally:
                sys.setprofile(None)
            assert np.array_equal(program(kept, point), 4 * VALUES + 1), point
        print(point, device.stats().live_bytes - kept.nbytes)

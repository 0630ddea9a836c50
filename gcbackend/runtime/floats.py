"""Checks a driver's floats against IEEE 754, in the ways that shaders rely on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gcbackend.core.errors import DeviceError
from gcbackend.core.plan import WORD_BYTES, Binding, Launch, Plan, Variant

# Ties and near ties: of a sum, of an integer, of a float16 and of a subnormal one.
_ROUNDED = [
    *((1.0, 2.0**-24), (1 + 2.0**-23, 2.0**-24), (-1.0, -3 * 2.0**-25)),
    *((2.5, 1.1), (3.5, 1.1), (-2.75, 1.1)),
    *((1 + 2.0**-11, 0.3), (1 + 3 * 2.0**-11, 0.3), (3 * 2.0**-25, 0.3), (65520.0, 0.3)),
]
_SPECIAL = [
    *((3e38, 3e38), (-np.inf, 1.0), (np.inf, -np.inf)),
    *((0.0, np.inf), (1.0, np.nan), (0.0, np.nan)),
]
_FIRST, _SECOND = np.array(_ROUNDED + _SPECIAL, np.float32).T

# Each row of the shader's answers has a word for each pair of terms.
_ROWS = 5
ANSWER_BYTES = _ROWS * len(_FIRST) * WORD_BYTES
_SHADER = Variant.of("runtime/floats.comp", COUNT=len(_FIRST))
_TERMS = {"first": _FIRST.tolist(), "second": _SECOND.tolist()}
TRIAL = Plan((Launch(_SHADER, _TERMS, 1, (Binding(0, 0, ANSWER_BYTES),)),))


class Verdict(NamedTuple):
    rounds_to_even: bool
    keeps_specials: bool
    packs_float16_exactly: bool

    def require_ieee(self) -> None:
        if not self.rounds_to_even:
            fault = "does not round floats to the nearest even value"
        elif not self.keeps_specials:
            fault = "loses infinities or NaNs (under MoltenVK, set MVK_CONFIG_FAST_MATH_ENABLED=0)"
        else:
            return
        raise DeviceError(
            f"this device would give wrong results, since its driver {fault}; "
            "choose another from `gcbackend devices` with GCBACKEND_DEVICE"
        )


def judge(answers: NDArray[np.uint8]) -> Verdict:
    """From what TRIAL wrote."""
    if not answers.any():
        # Mesa's no-op drivers, with which shaders are compiled for absent GPUs, run nothing.
        return Verdict(True, True, True)
    with np.errstate(all="ignore"):
        floats = np.array([_FIRST + _SECOND, _FIRST * _SECOND])
        halves = _FIRST.astype(np.float16).view(np.uint16)
    arithmetic = np.where(np.isnan(floats), np.uint32(0xFFFFFFFF), floats.view(np.uint32))
    integers = np.rint(_FIRST.clip(-32768, 32767)).astype(np.int16).view(np.uint16)
    right = answers.view(np.uint32).reshape(_ROWS, -1) == [*arithmetic, integers, halves, halves]
    rounded, special = np.hsplit(right[:-1], [len(_ROUNDED)])
    return Verdict(bool(rounded.all()), bool(special.all()), bool(right[-1].all()))

"""A GLES driver's figures for each shader, which Mesa sends as KHR_debug messages."""

import re
from collections.abc import Iterable
from ctypes import CFUNCTYPE, c_char_p, c_int, c_uint, c_void_p
from typing import Any

from gcbackend.core.plan import Variant
from gcbackend.runtime.gles import api, egl

_DEBUG_CONTEXT = 0x31B0, 1
_DEBUG_OUTPUT, _DEBUG_OUTPUT_SYNCHRONOUS = 0x92E0, 0x8242
_Listener = CFUNCTYPE(None, c_uint, c_uint, c_uint, c_uint, c_int, c_char_p, c_void_p)

# Each driver has its own wording.
_FIGURES = {
    "spills": r"Spilled VGPRs: (\d+)|(\d+):\d+ spills:fills|(\d+) stp",
    "occupancy": r"Max Waves: (\d+)|(\d+) (?:threads|waves)|SIMD(\d+) shader",
}
# Drivers draw with shaders of their own, to clear and to copy.
_OTHER_STAGES = r"\((PS|VS),|^MESA_SHADER_(VERTEX|FRAGMENT)|^(VS|FS|VERT|FRAG|BVERT) "


class GlesStatistics:
    """Make it before the first device, whose context must be one for debugging."""

    def __init__(self) -> None:
        egl._VERSION_3_1 += _DEBUG_CONTEXT
        self._messages: list[str] = []
        self._listener = _Listener(lambda *given: self._messages.append(given[5].decode()))

    def watch(self, backend: Any) -> None:
        backend._context.call(self._listen)

    def collect(self, backend: Any, shaders: Iterable[Variant]) -> list[dict[str, int]]:
        """For what was compiled since the last time."""
        messages, self._messages = self._messages, []
        found = [_figures(each) for each in messages if not re.search(_OTHER_STAGES, each)]
        return [figures for figures in found if "spills" in figures]

    def _listen(self) -> None:
        set_listener = CFUNCTYPE(None, _Listener, c_void_p)(api._address("glDebugMessageCallback"))
        set_listener(self._listener, None)
        for switch in (_DEBUG_OUTPUT, _DEBUG_OUTPUT_SYNCHRONOUS):
            CFUNCTYPE(None, c_uint)(api._address("glEnable"))(switch)


def _figures(message: str) -> dict[str, int]:
    matches = {name: re.search(pattern, message) for name, pattern in _FIGURES.items()}
    return {name: int(match[match.lastindex]) for name, match in matches.items() if match}

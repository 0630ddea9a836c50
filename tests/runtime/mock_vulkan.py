"""Puts mock_vulkan.cpp in the loader's place. For a process of its own."""

import ctypes
import os
from ctypes import c_int, c_uint32, c_uint64

from gcbackend.runtime import libraries
from gcbackend.runtime.vulkan import swiftshader

MIB = 1 << 20
LOCAL, VISIBLE, COHERENT, CACHED = 1, 2, 4, 8
INTEGRATED, DISCRETE = 1, 2
_HOST = VISIBLE | COHERENT

# A device's type, and for each heap its MiB and the flags of its memory types.
GPUS = {
    "mali": (INTEGRATED, [(512, [LOCAL | _HOST, LOCAL | VISIBLE | CACHED])]),
    "intel": (INTEGRATED, [(512, [LOCAL, LOCAL | _HOST, LOCAL | _HOST | CACHED])]),
    "videocore": (INTEGRATED, [(512, [LOCAL | _HOST])]),
    "amd": (INTEGRATED, [(32, [LOCAL]), (160, [_HOST, _HOST | CACHED]), (24, [LOCAL | _HOST])]),
    "card": (DISCRETE, [(64, [LOCAL]), (512, [_HOST, _HOST | CACHED]), (24, [LOCAL | _HOST])]),
}


class _Heap(ctypes.Structure):
    _fields_ = (("size", c_uint64), ("flags", c_uint32))


class _Mock(ctypes.Structure):
    _fields_ = (
        *(("type_count", c_uint32), ("types", c_uint32 * 2 * 32)),
        *(("heap_count", c_uint32), ("heaps", _Heap * 16)),
        *(("room", c_uint64 * 16), ("used", c_uint64 * 16)),
        *(("device_type", c_uint32), ("driver_version", c_uint32)),
        *((f"{step}_result", c_int) for step in ("module", "cache", "pipeline")),
        *((name, c_int) for name in ("builds_nothing", "compiles", "flushes", "invalidations")),
    )


def play(gpu):
    """Gives the mock's settings and counters."""
    path, folder = os.environ["MOCK_LOADER"], swiftshader.find()
    os.environ["MOCKED_LOADER"] = str(folder / swiftshader.LOADER) if folder else "libvulkan.so.1"
    libraries.candidates = lambda library: [path]
    mock = _Mock.in_dll(ctypes.CDLL(path), "mock")
    mock.device_type, heaps = GPUS[gpu]
    mock.heap_count = len(heaps)
    for heap, (mebibytes, types) in enumerate(heaps):
        mock.heaps[heap] = mebibytes * MIB, types[0] & LOCAL
        mock.room[heap] = mebibytes * MIB
        for flags in types:
            mock.types[mock.type_count][:] = flags, heap
            mock.type_count += 1
    return mock

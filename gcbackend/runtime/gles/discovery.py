"""Finds the EGL displays that give an OpenGL ES 3.1 context."""

import ctypes
from functools import partial
from typing import NamedTuple

from gcbackend.core.errors import DeviceError
from gcbackend.core.integers import round_down
from gcbackend.core.limits import DISCRETE_LAUNCH_WORK, LARGEST_BINDING, MINIMUM, Limits
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.target import Traits
from gcbackend.runtime.advice import system_driver_advice
from gcbackend.runtime.blocks import ALIGNMENT, LARGEST_BLOCK
from gcbackend.runtime.device import Adapter, Rank
from gcbackend.runtime.forking import before_using_a_driver
from gcbackend.runtime.gles import api, egl, nvidia
from gcbackend.runtime.gles.api import fetch, gl
from gcbackend.runtime.gles.backend import GlesBackend, context_for

_SOFTWARE_NAMES = ("llvmpipe", "softpipe", "swiftshader")


class _Found(NamedTuple):
    display: int
    name: str
    version: str
    limits: Limits
    rank: Rank
    traits: Traits


def adapters() -> list[Adapter]:
    before_using_a_driver()
    found, reason = [], "EGL has no display"
    try:
        for display in egl.displays():
            try:
                found.append(context_for(display).call(_describe, display))
            except DeviceError as error:
                reason = str(error)
    except OSError as error:
        reason = str(error)
    if not found:
        raise DeviceError(f"no GLES driver was found ({reason}); {system_driver_advice('gles')}")
    found.sort(key=lambda each: each.rank)
    return [_adapter(index, each) for index, each in enumerate(found)]


def _adapter(index: int, found: _Found) -> Adapter:
    display, name, version, limits, rank, traits = found
    opener = partial(GlesBackend, display, traits, rank is Rank.SOFTWARE)
    return Adapter(f"gles:{index}", "gles", name, version, limits, rank, opener)


def _describe(display: int) -> _Found:
    name, version = (
        gl.glGetString(which).decode(errors="replace") for which in (api.RENDERER, api.VERSION)
    )
    software = any(word in name.lower() for word in _SOFTWARE_NAMES)
    # GLES does not say whether a GPU is discrete. NVIDIA's are, but for its Tegra chips.
    discrete = api.is_nvidia() and "Tegra" not in name
    rank = Rank.SOFTWARE if software else Rank.GPU
    traits = Traits(exact_float16_pack=api.is_nvidia(), float16_arithmetic=nvidia.has_float16())
    return _Found(display, name, version, _limits(software, discrete), rank, traits)


def _limits(software: bool, discrete: bool) -> Limits:
    def number(which: int) -> int:
        return fetch(gl.glGetInteger64v, which, kind=ctypes.c_int64)

    def along_x(which: int) -> int:
        return fetch(gl.glGetIntegeri_v, which, 0)

    binding = min(number(api.MAX_SHADER_STORAGE_BLOCK_SIZE), LARGEST_BINDING)
    return Limits(
        max_binding_bytes=round_down(binding, VECTOR_BYTES),
        # GLES states neither of these. Mesa's software drivers hold sizes in 31 bits.
        max_tensor_bytes=(1 << 31) - ALIGNMENT if software else LARGEST_BLOCK,
        max_memory_bytes=MINIMUM.max_memory_bytes,
        max_group_count=along_x(api.MAX_COMPUTE_WORK_GROUP_COUNT),
        max_invocations=min(
            number(api.MAX_COMPUTE_WORK_GROUP_INVOCATIONS), along_x(api.MAX_COMPUTE_WORK_GROUP_SIZE)
        ),
        max_shared_bytes=number(api.MAX_COMPUTE_SHARED_MEMORY_SIZE),
        max_bindings=min(
            number(api.MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
            number(api.MAX_SHADER_STORAGE_BUFFER_BINDINGS),
            number(api.MAX_COMBINED_SHADER_OUTPUT_RESOURCES),
        ),
        offset_alignment=number(api.SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT),
        max_launch_work=DISCRETE_LAUNCH_WORK if discrete else MINIMUM.max_launch_work,
    )

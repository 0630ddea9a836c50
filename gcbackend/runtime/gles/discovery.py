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
from gcbackend.runtime.drivers import Driver, family_by_names, seems_integrated
from gcbackend.runtime.forking import before_using_a_driver
from gcbackend.runtime.gles import api, egl, nvidia
from gcbackend.runtime.gles.api import fetch, gl
from gcbackend.runtime.gles.backend import GlesBackend, context_for
from gcbackend.runtime.gles.context import check


class _Found(NamedTuple):
    display: int
    name: str
    version: str
    limits: Limits
    rank: Rank
    traits: Traits
    driver: Driver


def adapters() -> list[Adapter]:
    before_using_a_driver()
    found, reason = [], "EGL has no display"
    try:
        for displays in (egl.device_displays, egl.default_displays):
            for display in displays():
                try:
                    found.append(context_for(display).call(_describe, display))
                except DeviceError as error:
                    reason = str(error)
            if found:
                break
    except OSError as error:
        reason = str(error)
    if not found:
        raise DeviceError(f"no GLES driver was found ({reason}); {system_driver_advice('gles')}")
    found.sort(key=lambda each: each.rank)
    return [_adapter(index, each) for index, each in enumerate(found)]


def _adapter(index: int, found: _Found) -> Adapter:
    display, name, version, limits, rank, traits, driver = found
    opener = partial(GlesBackend, display, traits, rank is Rank.SOFTWARE)
    return Adapter(f"gles:{index}", "gles", name, version, limits, rank, opener, driver)


def _describe(display: int) -> _Found:
    name, version, driver = api.string(api.RENDERER), api.string(api.VERSION), _driver()
    software = driver.family == "software"
    discrete = api.is_nvidia() and not driver.integrated
    rank = Rank.SOFTWARE if software else Rank.GPU
    traits = Traits(
        inlines_little=api.is_nvidia(),
        exact_float16_pack=api.is_nvidia(),
        float16_arithmetic=nvidia.has_float16(),
        gpu_shader5=api.has_extension("GL_EXT_gpu_shader5"),
    )
    return _Found(display, name, version, _limits(software, discrete), rank, traits, driver)


def _driver() -> Driver:
    renderer = api.string(api.RENDERER)
    family = family_by_names(renderer, api.string(api.VENDOR))
    return Driver(family, _subgroup_size(), seems_integrated(family, renderer), api.driver_name())


def _subgroup_size() -> int | None:
    if not api.has_extension("GL_KHR_shader_subgroup"):
        return None
    size = fetch(gl.glGetIntegerv, api.SUBGROUP_SIZE)
    return None if check((api.INVALID_ENUM,)) else size or None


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

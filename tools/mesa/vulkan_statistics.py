"""A Vulkan driver's figures for each shader, from VK_KHR_pipeline_executable_properties.

gcbackend does not enable that extension, so shaders are built again on a device that has it.
"""

import ctypes
from collections.abc import Iterable
from ctypes import Structure, byref, c_char, c_char_p, c_float, c_size_t, c_uint32, c_uint64
from ctypes import c_void_p as handle
from typing import Any

from gcbackend.core.plan import Variant
from gcbackend.runtime.vulkan.float_modes import with_modes

# Each driver has its own names.
_FIGURES = {
    "spills": ("Spilled VGPRs", "Spills", "Spill Count", "STP Count", "Spills to memory"),
    "occupancy": (
        "Subgroups per SIMD",
        "Max Waves Per Core",
        "Max dispatch width",
        "Threads",
        "Max warps/SM",
    ),
}
_VULKAN_1_1 = 1 << 22 | 1 << 12
_COMPUTE_STAGE, _STORAGE_BUFFER, _CAPTURE_STATISTICS = 0x20, 7, 0x40
_PARAMETER_BYTES = 128
_EXTENSION_NOT_PRESENT, _FEATURE_NOT_PRESENT = -7, -8
_NULL = handle()


class _Statistic(Structure):
    _fields_ = (
        ("type", c_uint32),
        ("next", handle),
        ("name", c_char * 256),
        ("description", c_char * 256),
        ("format", c_uint32),
        ("value", c_uint64),
    )


def _struct(*members: Any) -> Structure:
    """A C structure of these values, which it keeps alive. An int is a uint32_t."""
    members = tuple(c_uint32(each) if isinstance(each, int) else each for each in members)
    fields = [(f"member{number}", type(each)) for number, each in enumerate(members)]
    return type("Struct", (Structure,), {"_fields_": fields})(*members)


def _to(*members: Any) -> Any:
    """A pointer to such a structure, or to an array."""
    return ctypes.pointer(_struct(*members))


class VulkanStatistics:
    """The first member of each structure below is its VkStructureType."""

    def __init__(self) -> None:
        self._vk = ctypes.CDLL("libvulkan.so.1")
        self._device = handle()

    def watch(self, backend: Any) -> None:
        if self._device:
            return
        instance, physical = handle(), handle()
        application = _to(0, _NULL, _NULL, 0, _NULL, 0, _VULKAN_1_1)
        info = _to(1, _NULL, 0, application, 0, _NULL, 0, _NULL)
        _check(self._vk.vkCreateInstance(info, None, byref(instance)))
        _check(self._vk.vkEnumeratePhysicalDevices(instance, _to(1), byref(physical)))

        extensions, features = [b"VK_KHR_pipeline_executable_properties"], _NULL
        if backend._builder.modes:
            extensions.append(b"VK_KHR_shader_float_controls")
        if backend.traits.float16_arithmetic:
            extensions.append(b"VK_KHR_shader_float16_int8")
            features = _to(1000082000, _NULL, True, False)
        features = _to(1000269000, features, True)
        queue = _to(2, _NULL, 0, 0, 1, _to(c_float(1)))
        names = _to(*map(c_char_p, extensions))
        info = _to(3, features, 0, 1, queue, 0, _NULL, len(extensions), names, _NULL)
        result = self._vk.vkCreateDevice(physical, info, None, byref(self._device))
        if result not in (_EXTENSION_NOT_PRESENT, _FEATURE_NOT_PRESENT):
            _check(result)

    def collect(self, backend: Any, shaders: Iterable[Variant]) -> list[dict[str, int]]:
        if not self._device:
            return []
        found = []
        for program in map(backend._build, shaders):
            spirv = with_modes(program.code, backend._builder.modes)
            count = 1 + max(each.binding for each in program.reflection.bindings)
            said = self._statistics(self._pipeline(spirv, count))
            found.append({k: said[x] for k, names in _FIGURES.items() for x in names if x in said})
        return found

    def _create(self, kind: str, info: Any) -> handle:
        made = handle()
        _check(self._vk[f"vkCreate{kind}"](self._device, info, None, byref(made)))
        return made

    def _pipeline(self, spirv: bytes, count: int) -> handle:
        code = _to(16, _NULL, 0, c_size_t(len(spirv)), c_char_p(spirv))
        slots = _to(*(_struct(n, _STORAGE_BUFFER, 1, _COMPUTE_STAGE, _NULL) for n in range(count)))
        sets = _to(self._create("DescriptorSetLayout", _to(32, _NULL, 0, count, slots)))
        parameters = _to(_COMPUTE_STAGE, 0, _PARAMETER_BYTES)
        layout = self._create("PipelineLayout", _to(30, _NULL, 0, 1, sets, 1, parameters))
        module = self._create("ShaderModule", code)
        stage = _struct(18, _NULL, 0, _COMPUTE_STAGE, module, c_char_p(b"main"), _NULL)
        info, made = _to(29, _NULL, _CAPTURE_STATISTICS, stage, layout, _NULL, 0), handle()
        _check(self._vk.vkCreateComputePipelines(self._device, None, 1, info, None, byref(made)))
        return made

    def _statistics(self, pipeline: handle) -> dict[str, int]:
        find = self._vk.vkGetDeviceProcAddr
        find.restype = ctypes.CFUNCTYPE(ctypes.c_int, handle, handle, handle, handle)
        query = find(self._device, b"vkGetPipelineExecutableStatisticsKHR")
        executable, count = _to(1000269003, _NULL, pipeline, 0), c_uint32()
        _check(query(self._device, executable, byref(count), None))
        entries = (_Statistic * count.value)(*[_Statistic(1000269004)] * count.value)
        _check(query(self._device, executable, byref(count), entries))
        return {entry.name.decode(): entry.value for entry in entries}


def _check(result: int) -> None:
    if result < 0:
        raise RuntimeError(f"Vulkan gave error {result}")

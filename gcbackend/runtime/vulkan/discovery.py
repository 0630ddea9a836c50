"""Finds a Vulkan loader, and the devices behind it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

from gcbackend.core.errors import DeviceError
from gcbackend.core.integers import round_down
from gcbackend.core.limits import DISCRETE_LAUNCH_WORK, LARGEST_BINDING, MINIMUM, Limits
from gcbackend.core.plan import VECTOR_BYTES
from gcbackend.core.target import Traits
from gcbackend.runtime import libraries
from gcbackend.runtime.advice import driver_advice
from gcbackend.runtime.blocks import LARGEST_BLOCK
from gcbackend.runtime.cuda import UUID_BYTES
from gcbackend.runtime.device import Adapter, Rank
from gcbackend.runtime.drivers import Driver, family_by_ids, family_by_names
from gcbackend.runtime.forking import before_using_a_driver
from gcbackend.runtime.vulkan import _native, float_modes, swiftshader
from gcbackend.runtime.vulkan.backend import VulkanBackend
from gcbackend.runtime.vulkan.pipelines import Builder

_RANKS = {"DiscreteGpu": Rank.DISCRETE, "Cpu": Rank.SOFTWARE}
# The VkDriverId of NVIDIA's own driver. NVK and Dozen run the same cards, and behave otherwise.
_NVIDIA = 4
_INTEL_ON_WINDOWS = 5


def adapters() -> list[Adapter]:
    before_using_a_driver()
    found = [(physical, physical.describe()) for physical in physical_devices()]
    # Of the software drivers, SwiftShader has the larger limits.
    found.sort(key=lambda pair: (_rank(pair[1]), "SwiftShader" not in pair[1]["name"]))
    return [
        Adapter(
            f"vulkan:{index}",
            "vulkan",
            facts["name"],
            _version(facts),
            _limits(facts),
            _rank(facts),
            partial(VulkanBackend, physical, _traits(facts), _builder(facts), _cuda_uuid(facts)),
            _driver(facts),
        )
        for index, (physical, facts) in enumerate(found)
    ]


@cache
def physical_devices() -> list[_native.PhysicalDevice]:
    loaders = libraries.candidates("vulkan")
    # Mesa's layer for choosing a GPU looks for a display, and complains where there is none.
    variables = {"NODEVICE_SELECT": "1"}
    if folder := swiftshader.find():
        loaders.append(str(folder / swiftshader.LOADER))
        # Every loader searches these folders, so the system's drivers are found as well.
        others = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share"
        variables["XDG_DATA_DIRS"] = f"{folder}:{others}"
    reasons = []
    with _environment(variables):
        for loader in loaders:
            try:
                if found := _native.find_adapters(loader):
                    return found
                reasons.append("no device has Vulkan 1.1")
            except DeviceError as error:
                reasons.append(str(error))
    # A loader that opened has more to tell than a name that this system does not use.
    reason = min(reasons, key=lambda each: each.endswith("could not be opened"))
    raise DeviceError(f"no Vulkan driver was found ({reason}); {driver_advice()}")


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _rank(facts: "_native.Facts") -> Rank:
    return _RANKS.get(facts["type"], Rank.GPU)


def _driver(facts: "_native.Facts") -> Driver:
    family = family_by_ids(facts["driver_id"], facts["vendor_id"]) or family_by_names(facts["name"])
    return Driver(
        "software" if _rank(facts) is Rank.SOFTWARE else family,
        facts["subgroup_size"] or None,
        facts["type"] == "IntegratedGpu",
        f"{_driver_name(facts)} [{facts['vendor_id']:04x}:{facts['device_id']:04x}]",
    )


def _driver_name(facts: "_native.Facts") -> str:
    own_words = f"{facts['driver_name']} {facts['driver_info']}".split()
    return f"{facts['name']} ({', '.join(filter(None, [' '.join(own_words), _version(facts)]))})"


def _builder(facts: "_native.Facts") -> Builder:
    return Builder.of(facts, _driver_name(facts), _float_modes(facts))


def _traits(facts: "_native.Facts") -> Traits:
    return Traits(
        keep_loops=_rank(facts) is Rank.SOFTWARE,
        exact_float16_pack=facts["driver_id"] == _NVIDIA,
        float16_arithmetic=facts["float16"],
        cooperative_matrices=facts["cooperative_matrices"],
    )


def _cuda_uuid(facts: "_native.Facts") -> bytes | None:
    return facts["identity"][:UUID_BYTES] if facts["driver_id"] == _NVIDIA else None


def _float_modes(facts: "_native.Facts") -> tuple[float_modes.Mode, ...]:
    # NVIDIA's driver keeps to them unasked, as the check at opening confirms. Asked, it takes up
    # to 2.5 times as long over float arithmetic.
    return () if facts["driver_id"] == _NVIDIA else float_modes.modes_for(facts)


def _limits(facts: "_native.Facts") -> Limits:
    # SwiftShader refuses a buffer of exactly the size that it states.
    margin = VECTOR_BYTES if "SwiftShader" in facts["name"] else 0
    largest = min(facts["allocation_bytes"] - margin, max(facts["heaps"]), LARGEST_BLOCK)
    rank = _rank(facts)
    # A software driver's heap is a nominal figure: its memory is the host's.
    heap = MINIMUM.max_memory_bytes if rank is Rank.SOFTWARE else sum(facts["heaps"])
    return Limits(
        max_binding_bytes=min(round_down(facts["binding_bytes"], VECTOR_BYTES), LARGEST_BINDING),
        max_tensor_bytes=round_down(largest, VECTOR_BYTES),
        max_memory_bytes=heap,
        max_group_count=facts["group_count"],
        max_invocations=facts["invocations"],
        max_shared_bytes=facts["shared_bytes"],
        max_bindings=facts["bindings"],
        offset_alignment=facts["offset_alignment"],
        max_launch_work=DISCRETE_LAUNCH_WORK if rank is Rank.DISCRETE else MINIMUM.max_launch_work,
    )


def _version(facts: "_native.Facts") -> str:
    api, driver = facts["api_version"], facts["driver_version"]
    driver_text = {
        _NVIDIA: f"{driver >> 22}.{driver >> 14 & 255}.{driver >> 6 & 255}",
        _INTEL_ON_WINDOWS: f"{driver >> 14}.{driver & 16383}",
    }.get(facts["driver_id"], _dotted(driver))
    return f"Vulkan {_dotted(api)}, driver {driver_text}"


def _dotted(version: int) -> str:
    return f"{version >> 22}.{version >> 12 & 1023}.{version & 4095}"

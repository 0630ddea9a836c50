"""The chips whose drivers are opened, what each may not exceed, and how to start Python on one."""

import os
import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent


class Bounds(NamedTuple):
    # So many of the everyday calls may spill, each so many times.
    spilling_calls: int = 0
    spills: int = 0
    # Any other call may spill only as many times as it is listed with.
    known_spills: Mapping[str, int] = {}
    least_occupancy: int = 0


class Driver(NamedTuple):
    architecture: str
    shim: str
    icd: str
    # It is set to the chip's model.
    variable: str | None


class Target(NamedTuple):
    driver: Driver
    model: str
    apis: str
    bounds: Bounds = Bounds()
    has_statistics: bool = True


_AMD = Driver("amd64", "amdgpu", "radeon", "AMDGPU_GPU_ID")
_INTEL = Driver("amd64", "intel", "intel", "INTEL_STUB_GPU_PLATFORM")
_ADRENO = Driver("amd64", "freedreno", "freedreno", "FD_GPU_ID")
_APPLE = Driver("amd64", "asahi", "asahi", None)
_NVK = Driver("amd64", "nouveau", "nouveau", "NOUVEAU_CHIPSET")
# Debian builds these only for Arm.
_MALI = Driver("arm64", "panfrost", "panfrost", "PAN_GPU_ID")
_VIDEOCORE = Driver("arm64", "v3d", "broadcom", None)
_POWERVR = Driver("arm64", "powervr", "powervr_mesa", "PVR_I_WANT_A_BROKEN_VULKAN_DRIVER")

_FEW_REGISTERS = partial(Bounds, spilling_calls=2, spills=16)
_G610 = _FEW_REGISTERS(known_spills={"large-conv2d-depthwise-wide-float32": 2, "top_k-float32": 2})
_G52 = _FEW_REGISTERS(
    known_spills={
        "box-127-float32": 2,
        "large-conv2d-depthwise-wide-float32": 8,
        "top_k-float32": 11,
        "warp_perspective-nearest-uint8": 2,
    }
)
_PI4 = _FEW_REGISTERS(
    known_spills={
        "add-broadcast-uint8": 12,
        "correlate-uint8": 2,
        "large-conv2d-depthwise-wide-float32": 39,
        "large-gaussian-7-rgb-uint8": 12,
        "large-resize-antialias-rgb-batch-uint8": 4,
        "nms-float32": 3,
        "resize-antialiased-uint8": 7,
        "resize-linear-float32": 5,
        "top_k-float32": 7,
        "warp_perspective-nearest-float32": 29,
        "warp_perspective-nearest-uint8": 35,
    }
)
_CHIPS = {
    "navi21": Target(_AMD, "navi21", "vulkan gles"),
    "navi31": Target(_AMD, "navi31", "vulkan"),
    "renoir": Target(_AMD, "renoir", "vulkan", Bounds(least_occupancy=4)),
    "skl": Target(_INTEL, "skl", "vulkan"),
    "tgl": Target(_INTEL, "tgl", "vulkan gles"),
    "lnl": Target(_INTEL, "lnl", "vulkan"),
    "a618": Target(_ADRENO, "618", "vulkan gles"),
    "a750": Target(_ADRENO, "750", "vulkan"),
    "m1": Target(_APPLE, "", "vulkan gles"),
    "tu102": Target(_NVK, "162", "vulkan"),
    "g610": Target(_MALI, "a867", "vulkan", _G610),
    "g52": Target(_MALI, "7212", "gles", _G52),
    "pi4": Target(_VIDEOCORE, "", "gles", _PI4),
    "bxs": Target(_POWERVR, "1", "vulkan", has_statistics=False),
}
TARGETS = {f"{name}/{api}": chip for name, chip in _CHIPS.items() for api in chip.apis.split()}
# Of processor time, for a first call. It allows for qemu.
MOST_SECONDS = 12


def unpack_drivers(architecture: str) -> Path:
    """Returns the folder that has them."""
    script = f'source "$0"; provide_{architecture}; echo "$work"'
    command = ["bash", "-euo", "pipefail", "-c", script, HERE / "drivers.sh"]
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"gcbackend: could not unpack the drivers for {architecture}")
    return Path(done.stdout.strip())


def python_on(target: Target, work: Path) -> tuple[list[str], dict[str, str]]:
    """A command and its environment. Python finds no driver but the target's, and no cache."""
    driver, root = target.driver, work / target.driver.architecture
    environment = os.environ | {
        "VK_DRIVER_FILES": f"{root}/usr/share/vulkan/icd.d/{driver.icd}_icd.json",
        "__EGL_VENDOR_LIBRARY_DIRS": f"{root}/usr/share/glvnd/egl_vendor.d",
        "MESA_SHADER_CACHE_DISABLE": "true",
        "VK_ENABLE_PIPELINE_CACHE": "false",
        # A threaded context drops the messages that hold a GLES driver's statistics.
        "GALLIUM_THREAD": "0",
        "FD_MESA_DEBUG": "shaderdb",
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONPATH": str(HERE.parents[1]),
    }
    if driver.variable:
        environment[driver.variable] = target.model
    (libraries,) = root.glob("usr/lib/*-linux-gnu")
    folder = work / "intel_shim" if driver is _INTEL else libraries
    shim = f"{folder}/lib{driver.shim}_noop_drm_shim.so"
    if driver.architecture == "amd64":
        # These drivers need a newer C library than the machine may have.
        loader = [f"{libraries}/ld-linux-x86-64.so.2", "--library-path", str(libraries)]
        return [*loader, "--preload", shim, sys.executable], environment
    environment["PYTHONPATH"] += f":{work}/arm64_packages"
    environment["PYTHONPYCACHEPREFIX"] = f"{work}/bytecode"
    qemu = [f"{work}/qemu/qemu-aarch64", "-cpu", "cortex-a72", "-L", str(root)]
    return [*qemu, "-E", f"LD_PRELOAD={shim}", f"{root}/usr/bin/python3"], environment

"""What to tell someone who has no driver."""

import shutil
import sys

_BY_SYSTEM = {
    "win32": {
        "vulkan": "install the latest driver from your GPU's maker, which includes Vulkan",
        "gles": "use Vulkan, or put ANGLE's libEGL.dll and libGLESv2.dll in a folder on PATH",
    },
    "darwin": {
        "vulkan": "install MoltenVK, with `brew install vulkan-loader molten-vk` or the Vulkan SDK",
        "gles": "use Vulkan, since macOS has no OpenGL ES 3.1",
    },
}
# For each of Linux's package managers: its command, and its packages for each API.
_BY_MANAGER = {
    "apt-get": (
        "sudo apt-get install",
        {
            "vulkan": "libvulkan1 mesa-vulkan-drivers",
            "gles": "libegl1 libegl-mesa0 libgl1-mesa-dri",
        },
    ),
    "dnf": (
        "sudo dnf install",
        {"vulkan": "vulkan-loader mesa-vulkan-drivers", "gles": "mesa-libEGL mesa-dri-drivers"},
    ),
    "pacman": ("sudo pacman -S", {"vulkan": "vulkan-icd-loader vulkan-swrast", "gles": "mesa"}),
    "zypper": (
        "sudo zypper install",
        {"vulkan": "libvulkan1 libvulkan_lvp", "gles": "Mesa-libEGL1 Mesa-dri"},
    ),
    "apk": (
        "sudo apk add",
        {"vulkan": "vulkan-loader mesa-vulkan-swrast", "gles": "mesa-egl mesa-dri-gallium"},
    ),
}


def system_driver_advice(kind: str = "vulkan") -> str:
    if sys.platform in _BY_SYSTEM:
        return _BY_SYSTEM[sys.platform][kind]
    for manager, (command, packages) in _BY_MANAGER.items():
        if shutil.which(manager):
            return f"install a driver with `{command} {packages[kind]}`"
    return "install your GPU vendor's driver"


def has_debian_packages() -> bool:
    """Whether `gcbackend install-swiftshader` can work."""
    return sys.platform == "linux" and shutil.which("apt-get") is not None


def driver_advice() -> str:
    if not has_debian_packages():
        return system_driver_advice()
    return f"run `gcbackend install-swiftshader` for a software driver, or {system_driver_advice()}"

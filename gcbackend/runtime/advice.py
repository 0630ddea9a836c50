"""What to tell someone who has no driver."""

import shutil

# For each package manager: its command, and its packages for each API.
_SYSTEMS = {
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
    "brew": ("brew install", {"vulkan": "vulkan-loader molten-vk"}),
}


def system_driver_advice(kind: str = "vulkan") -> str:
    for manager, (command, packages) in _SYSTEMS.items():
        if kind in packages and shutil.which(manager):
            return f"install a driver with `{command} {packages[kind]}`"
    return "install your GPU vendor's driver"


def driver_advice() -> str:
    return f"run `gcbackend install-swiftshader` for a software driver, or {system_driver_advice()}"

"""What to tell someone who has no driver."""

import shutil

# By package manager.
_DRIVER_COMMANDS = {
    "apt-get": "sudo apt-get install libvulkan1 mesa-vulkan-drivers",
    "dnf": "sudo dnf install vulkan-loader mesa-vulkan-drivers",
    "pacman": "sudo pacman -S vulkan-icd-loader vulkan-swrast",
    "zypper": "sudo zypper install libvulkan1 libvulkan_lvp",
    "apk": "sudo apk add vulkan-loader mesa-vulkan-swrast",
    "brew": "brew install vulkan-loader molten-vk",
}


def system_driver_advice() -> str:
    for manager, command in _DRIVER_COMMANDS.items():
        if shutil.which(manager):
            return f"install a Vulkan driver with `{command}`"
    return "install your GPU vendor's Vulkan driver"


def driver_advice() -> str:
    return f"run `gcbackend install-swiftshader` for a software driver, or {system_driver_advice()}"

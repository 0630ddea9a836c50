"""What each system calls the libraries behind the two APIs, and CUDA's driver."""

import os
import sys
from typing import Literal

Library = Literal["vulkan", "egl", "gles", "cuda"]

# ANGLE's builds and Android's libraries have no version in their names.
_UNIX = {
    "vulkan": ["libvulkan.so.1", "libvulkan.so"],
    "egl": ["libEGL.so.1", "libEGL.so"],
    "gles": ["libGLESv2.so.2", "libGLESv2.so"],
    "cuda": ["libcuda.so.1"],
}
_WINDOWS = {
    "vulkan": ["vulkan-1.dll"],
    "egl": ["libEGL.dll"],
    "gles": ["libGLESv2.dll"],
    "cuda": ["nvcuda.dll"],
}
# MoltenVK can stand in for a loader.
_MACOS = {
    "vulkan": ["libvulkan.1.dylib", "libMoltenVK.dylib"],
    "egl": ["libEGL.dylib"],
    "gles": ["libGLESv2.dylib"],
    "cuda": [],
}
# Homebrew's, the Vulkan SDK's and MacPorts'. macOS searches none of them.
_MACOS_FOLDERS = "/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib"


def candidates(library: Library) -> list[str]:
    """Names and paths to try opening, in order."""
    if sys.platform == "win32":
        # Given a bare name, ctypes does not look in PATH.
        folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
        return _here_and_in(folders, _WINDOWS[library])
    if sys.platform == "darwin":
        return _here_and_in([os.path.join(sys.prefix, "lib"), *_MACOS_FOLDERS], _MACOS[library])
    return list(_UNIX[library])


def _here_and_in(folders: list[str], names: list[str]) -> list[str]:
    found = []
    for name in names:
        paths = (os.path.join(folder, name) for folder in folders)
        found += [name, *filter(os.path.isfile, paths)]
    return found

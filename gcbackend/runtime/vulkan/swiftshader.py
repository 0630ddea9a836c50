"""Installs SwiftShader, a Vulkan driver for the CPU, from Debian's chromium-common package."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from gcbackend.core.errors import DeviceError
from gcbackend.runtime.advice import has_debian_packages, system_driver_advice

LOADER = "libvulkan.so.1"
VALIDATION_LAYER = "libVkLayer_khronos_validation.so"
_DRIVER = "libvk_swiftshader.so"
_PACKAGE = "chromium-common"
_SUBFOLDER = "gcbackend/swiftshader"


def environment_folder() -> Path:
    """Where an installation for this Python environment alone goes."""
    return Path(sys.prefix, "share", _SUBFOLDER)


def user_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"), _SUBFOLDER)


def find() -> Path | None:
    """The folder of an installation, if there is one."""
    folders = environment_folder(), user_folder()
    return next((folder for folder in folders if os.path.isfile(folder / _DRIVER)), None)


def install_swiftshader(folder: Path | None = None) -> Path:
    """Install for this user, or into `folder`, unless it is there already. Needs no root."""
    folder = folder or user_folder()
    if os.path.isfile(folder / _DRIVER):
        return folder
    try:
        if not has_debian_packages():
            raise OSError(f"it comes from Debian's {_PACKAGE}, and this system has no apt-get")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            ready = _lay_out(_unpack_package(Path(scratch)), Path(scratch, "ready"))
            shutil.rmtree(folder, ignore_errors=True)
            ready.rename(folder)
    except OSError as error:
        raise DeviceError(
            f"SwiftShader could not be installed ({error}); instead, {system_driver_advice()}"
        ) from None
    return folder


def _unpack_package(scratch: Path) -> Path:
    try:
        _run(scratch, "apt-get", "download", _PACKAGE)
    except OSError:
        # The system's package lists are missing or stale, and only root may refresh those.
        (scratch / "lists/partial").mkdir(parents=True)
        private = f"-oDir::State::Lists={scratch / 'lists'}", f"-oDir::Cache={scratch}"
        _run(scratch, "apt-get", *private, "update")
        _run(scratch, "apt-get", *private, "download", _PACKAGE)
    (package,) = scratch.glob("*.deb")
    _run(scratch, "dpkg-deb", "--extract", package.name, "package")
    return scratch / "package/usr/lib/chromium"


def _run(folder: Path, *command: str) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise OSError(f"{command[0]} failed: {last_line}")


def _lay_out(libraries: Path, folder: Path) -> Path:
    """Arrange the files as a loader expects to find them in a data folder."""
    folder.mkdir()
    for name in (_DRIVER, LOADER):
        (libraries / name).rename(folder / name)
    _write_manifest(folder / "vulkan/icd.d/swiftshader.json", "ICD", _DRIVER)
    if (libraries / VALIDATION_LAYER).exists():
        (libraries / VALIDATION_LAYER).rename(folder / VALIDATION_LAYER)
        _write_manifest(
            folder / "vulkan/explicit_layer.d/validation.json",
            "layer",
            VALIDATION_LAYER,
            name="VK_LAYER_KHRONOS_validation",
            type="GLOBAL",
            implementation_version="1",
            description="Khronos validation layer",
        )
    return folder


def _write_manifest(path: Path, section: str, library: str, **details: str) -> None:
    entry = {"library_path": f"../../{library}", "api_version": "1.3.0", **details}
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps({"file_format_version": "1.0.0", section: entry}, indent=2))

"""The advice for a missing driver suits the system."""

import shutil
import sys

import pytest

import gcbackend as gcb
from gcbackend.runtime.advice import driver_advice, system_driver_advice
from gcbackend.runtime.vulkan import swiftshader


def pretend(monkeypatch, platform, program):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(shutil, "which", lambda name: name if name == program else None)


@pytest.mark.parametrize(
    ("platform", "program", "vulkan", "gles"),
    [
        ("win32", "apt-get", "GPU's maker", "libEGL.dll"),
        ("darwin", "apt-get", "molten-vk", "use Vulkan"),
        ("linux", "dnf", "dnf install vulkan-loader", "mesa-libEGL"),
        ("linux", "brew", "GPU vendor", "GPU vendor"),
    ],
)
def test_only_debian_is_offered_its_packages(
    monkeypatch, tmp_path, platform, program, vulkan, gles
):
    pretend(monkeypatch, platform, program)
    assert vulkan in driver_advice()
    assert gles in system_driver_advice("gles")
    assert "swiftshader" not in driver_advice()
    with pytest.raises(gcb.DeviceError, match=vulkan):
        swiftshader.install_swiftshader(tmp_path / "share/driver")
    assert not any(tmp_path.iterdir())


def test_debian_is_offered_swiftshader_and_mesa(monkeypatch):
    pretend(monkeypatch, "linux", "apt-get")
    assert "gcbackend install-swiftshader" in driver_advice()
    assert "apt-get install libvulkan1" in driver_advice()

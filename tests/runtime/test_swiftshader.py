import pytest
from support.processes import run_python

import gcbackend as gcb
from gcbackend.runtime.vulkan import swiftshader


def test_without_apt_the_installer_names_this_systems_command(tmp_path, monkeypatch):
    (tmp_path / "dnf").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(gcb.DeviceError, match="sudo dnf install vulkan-loader"):
        swiftshader.install_swiftshader(tmp_path / "driver")
    assert [path.name for path in tmp_path.iterdir()] == ["dnf"]


def test_an_installed_swiftshader_needs_no_system_loader():
    if not swiftshader.find():
        pytest.skip("SwiftShader is not installed")
    code = """
        from gcbackend.runtime.vulkan import discovery
        discovery.libraries.candidates = lambda library: ["absent.so"]
        print(incremented(gcb.zeros(2, "uint32")).numpy())
    """
    assert run_python(code, "vulkan:swiftshader") == "[1 1]"

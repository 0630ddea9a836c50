"""Which family of GPU a driver's numbers and names stand for."""

import pytest
from support.processes import run_python

import gcbackend as gcb
from gcbackend.runtime.gles import api
from gcbackend.runtime.gles import discovery as gles
from gcbackend.runtime.gles.api import gl
from gcbackend.runtime.vulkan import discovery as vulkan

# The family, whether it is integrated, GL_VENDOR and GL_RENDERER.
RENDERERS = """
nvidia    no  | NVIDIA Corporation | NVIDIA H100 80GB HBM3/PCIe/SSE2
nvidia    no  | NVIDIA Corporation | Tesla T4/PCIe/SSE2
nvidia    yes | NVIDIA Corporation | NVIDIA Tegra Orin (nvgpu)/integrated
nvidia    no  | Mesa | NV134
nvidia    yes | nouveau | NV12B
nvidia    no  | Mesa | zink Vulkan 1.3(NVIDIA GeForce RTX 3060 (NVK GA106) (MESA_NVK))
nvidia    no  | Microsoft Corporation | D3D12 (NVIDIA GeForce RTX 3080)
nvidia    no  | Google Inc. (NVIDIA) | ANGLE (NVIDIA, NVIDIA GeForce GTX 1060 Direct3D11, D3D11)
amd       no  | AMD | AMD Radeon RX 6800 (radeonsi, navi21, LLVM 17.0.6, DRM 3.57, 6.8.0)
amd       no  | AMD | AMD Radeon RX 6800M (navi22, LLVM 15.0.7, DRM 3.49, 6.2.0)
amd       no  | X.Org | Radeon RX Vega (VEGA10, DRM 3.35.0, 5.4.0, LLVM 12.0.0)
amd       yes | AMD | AMD Radeon Graphics (renoir, LLVM 15.0.6, DRM 3.49, 6.1.0-13-amd64)
amd       yes | AMD | AMD Custom GPU 0405 (vangogh, LLVM 15.0.7, DRM 3.54, 6.1.52)
amd       yes | ATI Technologies Inc. | AMD Radeon(TM) 780M
amd       yes | Google Inc. (AMD) | ANGLE (AMD, AMD Radeon(TM) Vega 8 Graphics Direct3D11, D3D11)
amd       no  | Google Inc. (Apple) | ANGLE (Apple, ANGLE Metal Renderer: AMD Radeon Pro 5500M)
amd       yes | Samsung Electronics Co., Ltd. | ANGLE (Samsung Xclipse 920) on Vulkan 1.1.179
intel     yes | Intel | Mesa Intel(R) Xe Graphics (TGL GT2)
intel     yes | Intel | Mesa Intel(R) Arc(tm) Graphics (MTL)
intel     no  | Intel | Mesa Intel(R) Arc(tm) A770 Graphics (DG2)
intel     no  | Microsoft Corporation | D3D12 (Intel(R) Arc(TM) B580 Graphics)
intel     yes | Mesa/X.org | virgl (Mesa Intel(R) UHD Graphics 620 (KBL GT2))
adreno    yes | Qualcomm | Adreno (TM) 740
adreno    yes | freedreno | FD618
adreno    yes | Mesa | zink Vulkan 1.3(Turnip Adreno (TM) 740 (MESA_TURNIP))
mali      yes | ARM | Mali-G78
mali      yes | ARM | Immortalis-G720
mali      yes | Mesa | Mali-G52 r1 (Panfrost)
mali      yes | Mesa/X.org | virgl (ANGLE (ARM, Mali-G78, OpenGL ES 3.2 v1.r32p1-01bet2-...)
apple     yes | Mesa | Apple M1 Pro (G13S C0)
apple     yes | Google Inc. (Apple) | ANGLE (Apple, Vulkan 1.2.283 (Apple M2), MoltenVK-1.2.9)
videocore yes | Broadcom | V3D 7.1.7
powervr   yes | Imagination Technologies | PowerVR Rogue GE8320
software  no  | Mesa/X.org | llvmpipe (LLVM 15.0.6, 256 bits)
software  no  | Mesa | zink Vulkan 1.3(llvmpipe (LLVM 17.0.6, 256 bits) (MESA_LLVMPIPE))
software  no  | Google Inc. (Google) | ANGLE (Google, Vulkan 1.3.0 (SwiftShader Device (Subzero)))
software  no  | Google Inc. (Microsoft) | ANGLE (Microsoft, Microsoft Basic Render Driver, D3D11)
None      yes | Vivante Corporation | Vivante GC7000L
None      yes | Mesa | virgl
"""


def as_gles(monkeypatch, vendor, renderer, version="OpenGL ES 3.2", extensions=""):
    strings = {api.VENDOR: vendor, api.RENDERER: renderer, api.VERSION: version}
    strings[api.EXTENSIONS] = extensions
    monkeypatch.setitem(vars(gl), "glGetString", lambda name: strings[name].encode())
    return gles._driver()


def as_vulkan(**changes):
    return vulkan._driver(vulkan.physical_devices()[0].describe() | changes)


@pytest.mark.parametrize("row", RENDERERS.strip().splitlines())
def test_gles_drivers_are_known_by_their_strings(monkeypatch, row):
    expected, vendor, renderer = row.split(" | ")
    driver = as_gles(monkeypatch, vendor, renderer)
    assert [str(driver.family), "yes" if driver.integrated else "no"] == expected.split()


@pytest.mark.parametrize(("extensions", "size"), [("GL_KHR_shader_subgroup", 16), ("", None)])
def test_gles_tells_the_subgroup_size_only_with_its_extension(monkeypatch, extensions, size):
    monkeypatch.setitem(vars(gl), "glGetError", lambda: 0)
    monkeypatch.setitem(vars(gl), "glGetIntegerv", lambda name, out: setattr(out._obj, "value", 16))
    assert as_gles(monkeypatch, "ARM", "Mali-G78", extensions=extensions).subgroup_size == size


@pytest.mark.parametrize(
    ("family", "driver_id", "vendor_id", "name"),
    [
        ("nvidia", 4, 0x10DE, "NVIDIA H100 80GB HBM3"),
        ("nvidia", 24, 0x10DE, "TU104"),
        ("nvidia", 23, 0x10DE, "Microsoft Direct3D12 (NVIDIA GeForce RTX 3080)"),
        ("amd", 3, 0x1002, "AMD Radeon Graphics (RADV RENOIR)"),
        ("amd", 14, 0x1002, "AMD Radeon Pro 5500M"),
        ("amd", 21, 0x144D, "Samsung Xclipse 940"),
        ("intel", 5, 0x8086, "Intel(R) Iris(R) Xe Graphics"),
        ("intel", 22, 0x8086, "Virtio-GPU Venus (Intel(R) Xe Graphics (TGL GT2))"),
        ("adreno", 18, 0x5143, "Turnip Adreno (TM) 618"),
        ("adreno", 23, 0x4D4F4351, "Microsoft Direct3D12 (Qualcomm(R) Adreno(TM) X1-85 GPU)"),
        ("mali", 20, 0x13B5, "Mali-G610"),
        ("mali", 0, 0x13B5, "Mali-G72"),
        ("apple", 14, 0x106B, "Apple M2"),
        ("apple", 26, 0x10005, "Apple M1 (G13G B1)"),
        ("videocore", 19, 0x14E4, "V3D 4.2.14"),
        ("powervr", 25, 0x1010, "PowerVR Rogue GX6250"),
        ("software", 13, 0x10005, "llvmpipe (LLVM 15.0.6, 256 bits)"),
        ("software", 23, 0x1414, "Microsoft Direct3D12 (Microsoft Basic Render Driver)"),
        (None, 17, 0x10002, "VeriSilicon"),
    ],
)
def test_vulkan_drivers_are_known_by_their_numbers(family, driver_id, vendor_id, name):
    driver = as_vulkan(type="IntegratedGpu", driver_id=driver_id, vendor_id=vendor_id, name=name)
    assert (driver.family, driver.integrated) == (family, True)


def test_an_identity_changes_with_the_device_or_the_driver(monkeypatch):
    changes = {"name": "other", "device_id": 1, "driver_version": 1, "driver_info": "git-1234"}
    drivers = [as_vulkan(), *(as_vulkan(**{fact: value}) for fact, value in changes.items())]
    for renderer, version in ("G52", "r32"), ("G52", "r38"), ("G57", "r32"):
        drivers.append(as_gles(monkeypatch, "ARM", renderer, version))
    assert len({driver.identity for driver in drivers}) == len(drivers)


def test_intels_version_on_windows_has_two_parts():
    assert "driver 101.5333" in as_vulkan(driver_id=5, driver_version=101 << 14 | 5333).identity


def test_a_real_driver_is_described_alike_in_every_process(gpu_spec):
    adapter = gcb.device(gpu_spec)._adapter
    assert adapter._driver.family
    assert adapter._driver.subgroup_size or adapter.kind == "gles"
    assert adapter.name in adapter._driver.identity
    assert run_python("print(gcb.device()._adapter._driver)", gpu_spec) == str(adapter._driver)

"""Drivers that this machine lacks, played by mocks over one that it has."""

from array import array

import numpy as np
import pytest
from support.processes import run_python

import gcbackend as gcb
from gcbackend.compiler import build
from gcbackend.runtime import floats
from gcbackend.runtime.copying import COPY
from gcbackend.runtime.gles import api, resets
from gcbackend.runtime.gles.api import gl
from gcbackend.runtime.gpu import GpuBackend
from gcbackend.runtime.vulkan import discovery, float_modes

# From the SPIR-V and Vulkan specifications.
PRESERVE, NEAREST_EVEN = 4461, 4462
NVIDIA, NVK, DOZEN = 4, 24, 23


def facts(**changes):
    return discovery.physical_devices()[0].describe() | changes


@pytest.mark.parametrize("driver", [NVIDIA, NVK, DOZEN, 0])
def test_only_nvidias_own_vulkan_driver_is_taken_for_it(driver):
    card = facts(
        name="NVIDIA GeForce RTX 4090", driver_id=driver, driver_version=24 << 22 | 1 << 14
    )
    assert discovery._traits(card).exact_float16_pack == (driver == NVIDIA)
    assert discovery._version(card).endswith("24.1.0" if driver == NVIDIA else "24.4.0")


@pytest.mark.parametrize(
    ("version", "is_own"),
    [
        (b"OpenGL ES 3.2 NVIDIA 550.54.15", True),
        (b"OpenGL ES 3.1 (4.5.0 NVIDIA 550.54.15)", False),
        (b"OpenGL ES 3.2 Mesa 24.1.0", False),
    ],
)
def test_only_nvidias_own_gles_driver_is_taken_for_it(monkeypatch, version, is_own):
    monkeypatch.setitem(vars(gl), "glGetString", lambda name: version)
    assert api.is_nvidia() == is_own


@pytest.mark.parametrize(
    ("widths", "alike", "preserves", "expected"),
    [
        ([16, 32, 64], False, True, {(NEAREST_EVEN, 32), (PRESERVE, 32)}),
        ([16, 32], True, False, {(NEAREST_EVEN, 16), (NEAREST_EVEN, 32)}),
        ([16], False, True, {(PRESERVE, 32)}),
        ([], False, False, set()),
    ],
)
def test_shaders_ask_for_the_float_modes_that_a_device_has(widths, alike, preserves, expected):
    offer = facts(
        nearest_even_widths=widths, widths_round_alike=alike, preserves_specials=preserves
    )
    plain = build(COPY, "vulkan1.1").code
    code = float_modes.with_modes(plain, float_modes.modes_for(offer))
    words, at, modes = array("I", code), 5, set()
    while at < len(words):
        if words[at] == 4 << 16 | 16:
            modes.add((words[at + 2], words[at + 3]))
        at += words[at] >> 16
    assert modes == expected
    assert (b"SPV_KHR_float_controls" in code) == bool(expected)
    assert b"SPV_KHR_float_controls" not in plain


def test_a_driver_that_truncates_is_refused(gpu_spec, monkeypatch):
    def truncating(words):
        # 1 + 2^-23 + 2^-24 is a tie, which goes up.
        words[words == np.float32(1 + 2**-22).view(np.uint32)] -= 1

    with pytest.raises(gcb.DeviceError, match=r"does not round.*GCBACKEND_DEVICE"):
        open_spoilt(gpu_spec, monkeypatch, truncating)


@pytest.mark.parametrize(("special", "instead"), [(0x7F800000, 0x7F7FFFFF), (0xFFFFFFFF, 0)])
def test_a_driver_without_infinity_or_nan_is_refused(gpu_spec, monkeypatch, special, instead):
    with pytest.raises(gcb.DeviceError, match="loses infinities or NaNs"):
        open_spoilt(gpu_spec, monkeypatch, lambda words: np.place(words, words == special, instead))


@pytest.mark.parametrize("truncates", [False, True])
def test_a_float16_pack_is_trusted_only_if_it_passes(gpu_spec, monkeypatch, truncates):
    def packing(words):
        *_, by_hand, packed = words.reshape(5, -1)
        packed[:] = by_hand - (truncates & (by_hand == 0x3C02))

    initialise = GpuBackend.__init__

    def claiming(self, limits, commands, traits, timer):
        initialise(self, limits, commands, traits._replace(exact_float16_pack=True), timer)

    gcb.device(gpu_spec)
    monkeypatch.setattr(GpuBackend, "__init__", claiming)
    defines = dict(open_spoilt(gpu_spec, monkeypatch, packing)._defines)
    assert ("EXACT_FLOAT16_PACK" in defines) != truncates


def test_a_real_driver_keeps_the_traits_that_it_is_known_for(gpu_spec):
    device = gcb.device(gpu_spec)
    traits = device._adapter._open.args[1]
    assert ("EXACT_FLOAT16_PACK" in dict(device._backend._defines)) == traits.exact_float16_pack


def open_spoilt(spec, monkeypatch, spoil):
    """A new backend, whose answers to the trial of floats are changed on their way back."""
    device, judge = gcb.device(spec), floats.judge

    def spoilt(answers):
        spoil(answers.view(np.uint32))
        return judge(answers)

    monkeypatch.setattr(floats, "judge", spoilt)
    return device._adapter._open(device.limits)


def test_a_reset_without_a_gl_error_loses_the_device(gles_spec):
    code = """
        from gcbackend.runtime.gles import resets
        # As a driver does, this reports each reset once.
        statuses = []
        resets.status_query = lambda: lambda: statuses.pop() if statuses else 0

        def run_ahead(x):
            for _ in range(3000):
                incremented(x)

        for wait in (gcb.Tensor.numpy, lambda x: x.device.synchronize(), run_ahead):
            x = incremented(gcb.zeros(2, "uint32"))
            statuses.append(0x8255)
            try:
                wait(x)
            except gcb.DeviceError as error:
                print("reset the GPU" in str(error), gcb.device() is not x.device)
        print(incremented(gcb.zeros(2, "uint32")).numpy())
    """
    assert run_python(code, gles_spec) == "True True\n" * 3 + "[1 1]"


@pytest.mark.parametrize(("resets_at_first", "is_believed"), [(0, True), (1, True), (2, False)])
def test_resets_are_believed_unless_each_new_context_has_one(
    monkeypatch, resets_at_first, is_believed
):
    opened, closed = [], []

    def open_context(display, reports_resets=True):
        opened.append(reports_resets)
        return len(opened)

    def query():
        return 0x8254 if len(opened) <= resets_at_first else 0

    monkeypatch.setattr(resets.egl, "open_context", open_context)
    monkeypatch.setattr(resets.egl, "close_context", lambda _, context: closed.append(context))
    monkeypatch.setattr(resets, "status_query", lambda: query)
    assert resets.open_context(0) == (len(opened), query if is_believed else None)
    assert (opened[-1], closed) == (is_believed, list(range(1, resets_at_first + 1)))


@pytest.mark.parametrize(
    ("minor", "extensions", "suffix"),
    [
        (2, b"", ""),
        (1, b"GL_KHR_robustness", "KHR"),
        (1, b"GL_EXT_robustness", "EXT"),
        (1, b"", None),
    ],
)
def test_resets_are_asked_for_by_the_name_that_a_driver_has(monkeypatch, minor, extensions, suffix):
    version = {api.MAJOR_VERSION: 3, api.MINOR_VERSION: minor}
    functions = {f"glGetGraphicsResetStatus{each}": each for each in ("", "KHR", "EXT")}
    functions["glGetString"] = lambda name: extensions
    functions["glGetIntegerv"] = lambda name, out: setattr(out._obj, "value", version[name])
    for name, function in functions.items():
        monkeypatch.setitem(vars(gl), name, function)
    assert resets.status_query() == suffix


def test_rows_round_alike_where_gles_has_no_fma(gles_spec):
    code = """
        from scipy import ndimage
        from gcbackend.runtime.gles import api
        offered = api.has_extension
        api.has_extension = lambda name: name != "GL_EXT_gpu_shader5" and offered(name)
        x, results = np.random.default_rng(0).integers(0, 1 << 16, (70, 300), np.uint16), []
        for row in "nvidia", "mali":
            with gcb.device(tuning=row) as device:
                results.append(gcb.gaussian(x, sigma=2).numpy())
        error = results[0] - ndimage.gaussian_filter(x / 1, 2, mode="nearest", radius=6)
        print(device._backend.traits.gpu_shader5, np.array_equal(*results), abs(error).max() < 1)
    """
    assert run_python(code, gles_spec) == "False True True"


def test_a_shader_too_long_for_nvidia_is_linked_with_its_loops(gles_spec, tmp_path):
    code = """
        from gcbackend.runtime.gles import api, programs
        api.is_nvidia = lambda: True
        x = gcb.zeros(2, "uint32")
        compile = programs._compile

        def short_of_room(program, source, path):
            print("unrolled" if b"unroll all" in source else "rolled", end=" ")
            compile(program, source.replace(b"#pragma optionNV(unroll all)", b"too long"), path)

        programs._compile = short_of_room
        print(incremented(x).numpy())
    """
    caches = dict.fromkeys(("GCBACKEND_CACHE_DIR", "MESA_SHADER_CACHE_DIR"), str(tmp_path))
    outputs = [run_python(code, gles_spec, **caches) for _ in range(2)]
    assert outputs == ["unrolled rolled [1 1]", "[1 1]"]

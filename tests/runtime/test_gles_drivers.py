"""Other EGL libraries, clocks and compilers, played by mocks over the GLES driver at hand."""

import ctypes
import json
import math
import sys
from types import SimpleNamespace

import pytest
from support.plans import increment, incremented, run
from support.processes import run_python

import gcbackend as gcb
from gcbackend.core.errors import RefusedShaderError
from gcbackend.core.plan import Plan
from gcbackend.runtime import libraries
from gcbackend.runtime.gles import api, egl, programs
from gcbackend.runtime.gles.api import gl


@pytest.mark.parametrize(
    ("extensions", "displays"),
    [
        (b"EGL_EXT_platform_device EGL_EXT_device_enumeration", [7]),
        (b"EGL_EXT_platform_device EGL_EXT_device_base", [7]),
        (b"EGL_EXT_platform_device EGL_EXT_device_query EGL_ANGLE_platform_angle_d3d", []),
        (b"EGL_EXT_device_base", []),
        (None, []),
    ],
)
def test_devices_are_listed_only_where_egl_can_list_them(monkeypatch, extensions, displays):
    functions = {
        "eglQueryString": lambda display, name: extensions,
        "eglQueryDevicesEXT": lambda most, devices, count: setattr(count._obj, "value", 1),
        "eglGetPlatformDisplayEXT": lambda platform, device, attributes: 7,
    }
    for name, function in functions.items():
        monkeypatch.setitem(vars(gl), name, function)
    assert egl.device_displays() == displays


@pytest.mark.parametrize("listed", ["[]", "[1]"])
def test_the_default_display_serves_where_no_listed_one_does(gles_spec, listed):
    code = f"""
        from gcbackend.runtime.gles import egl
        from gcbackend.runtime.gles.api import gl
        working, initialize = egl.device_displays()[0], gl.eglInitialize
        egl.device_displays = lambda: {listed}
        gl.eglInitialize = lambda display, *rest: display != 1 and initialize(display, *rest)
        gl.eglGetDisplay = lambda native: working
        print(incremented(gcb.zeros(2, "uint32")).numpy())
    """
    assert run_python(code, "gles") == "[1 1]"


@pytest.mark.parametrize(
    ("gives_all", "has_gles", "source"), [(False, True, 2), (True, True, 3), (False, False, 3)]
)
def test_core_functions_come_from_the_libraries_under_egl_1_4(
    monkeypatch, gives_all, has_gles, source
):
    def library(which):
        if which == "egl":
            return SimpleNamespace(eglGetError=ctypes.c_void_p(1), eglGetProcAddress=lambda name: 3)
        if not has_gles:
            raise OSError
        return SimpleNamespace(glFlush=ctypes.c_void_p(2), glQueryCounterEXT=ctypes.c_void_p(2))

    extensions = ["EGL_KHR_client_get_all_proc_addresses"] * gives_all
    monkeypatch.setattr(api, "_library", library)
    monkeypatch.setattr(api, "egl_extensions", lambda display: extensions)
    names = "eglGetError", "glFlush", "glQueryCounterEXT", "eglQueryDevicesEXT", "eglInitialize"
    assert list(map(api._address, names)) == [1, source, 3, 3, None]


def test_a_device_works_under_egl_1_4_with_no_surfaceless_contexts(gles_spec):
    try:
        api._library("gles")
    except OSError:
        pytest.skip("the GLES library is not installed")
    code = """
        import ctypes
        from gcbackend.runtime.gles import api
        from gcbackend.runtime.gles.api import gl
        library, query, make_current = api._library("egl"), gl.eglQueryString, gl.eglMakeCurrent
        look_up, destroy = library.eglGetProcAddress, gl.eglDestroySurface
        look_up.restype = ctypes.c_void_p
        library.eglGetProcAddress = lambda name: name.endswith((b"EXT", b"KHR")) and look_up(name)
        gl.eglQueryString = lambda *given: (
            query(*given).replace(b"get_all_proc", b"").replace(b"surfaceless_context", b"")
        )
        gl.eglMakeCurrent = lambda display, draw, read, context: (
            bool(draw or not context) and make_current(display, draw, read, context)
        )
        gl.eglDestroySurface = lambda *given: print(destroy(*given))
        print(incremented(gcb.zeros(2, "uint32")).numpy())
        gcb.device()._backend._context.close("the test is over")
    """
    assert run_python(code, gles_spec) == "[1 1]\n1"


@pytest.mark.parametrize(
    ("platform", "folder", "names"),
    [
        ("win32", "bin", ["vulkan-1.dll", "libEGL.dll", "libGLESv2.dll"]),
        ("darwin", "lib", ["libvulkan.1.dylib", "libEGL.dylib", "libGLESv2.dylib"]),
    ],
)
def test_libraries_are_sought_where_the_system_would_not_look(
    monkeypatch, tmp_path, platform, folder, names
):
    (tmp_path / folder).mkdir()
    for name in names:
        (tmp_path / folder / name).touch()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(libraries, "sys", SimpleNamespace(platform=platform, prefix=str(tmp_path)))
    for library, name in zip(("vulkan", "egl", "gles"), names, strict=True):
        assert libraries.candidates(library)[:2] == [name, str(tmp_path / folder / name)]
    assert ("libMoltenVK.dylib" in libraries.candidates("vulkan")) == (platform == "darwin")


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's names")
def test_a_later_name_is_tried_and_the_usual_one_is_reported(gles_spec):
    code = """
        from gcbackend.runtime import libraries
        for names in (["usual.so", "rare.so"], ["usual.so", "libEGL.so.1"]):
            libraries.candidates = lambda library: names
            try:
                print(gcb.device().kind)
            except gcb.DeviceError as error:
                print("usual.so" in str(error))
    """
    assert run_python(code, gles_spec) == "True\ngles"


@pytest.fixture
def jumps(gles_spec, monkeypatch):
    """Append to it, and the driver reports a jump of its clock, once."""
    if gcb.device(gles_spec)._backend.clock != "device":
        pytest.skip("this driver has no timer")
    pending, get = [], gl.glGetIntegerv

    def get_integer(name, out):
        get(name, out)
        if name == api.GPU_DISJOINT:
            out._obj.value = pending.pop() if pending else 0

    monkeypatch.setitem(vars(gl), "glGetIntegerv", get_integer)
    return pending


def timed_call(device):
    with gcb.profile() as profile:
        gcb.relu(gcb.zeros(4, device=device))
    device.synchronize()
    return profile


def test_times_taken_while_the_clock_jumped_are_nan(gles_spec, jumps):
    devices = gcb.device(gles_spec), gcb.device(gles_spec, limits="minimum")
    profiles = list(map(timed_call, devices))
    jumps.append(1)
    # The two share a context, which tells only the first.
    assert [math.isnan(profile.events[0].seconds) for profile in profiles] == [True, True]
    jumps.append(1)
    assert timed_call(devices[0]).events[0].seconds >= 0
    assert not jumps


def test_tables_and_traces_leave_out_spoilt_times(gles_spec, jumps, tmp_path):
    x = gcb.zeros(4, device=gles_spec)
    with gcb.profile() as profile:
        gcb.relu(x).numpy()
        jumps.append(1)
        assert math.isnan(profile.events[0].gb_per_second)
        gcb.tanh(x)
    _, *rows, note = profile.table().splitlines()
    assert [row.split()[:2] for row in rows] == [["tanh", "1"], ["total", "1"]]
    assert note.endswith("clock jumped: 1")
    profile.save(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text(), parse_constant=pytest.fail)
    spoilt, _ = trace["traceEvents"]
    assert (spoilt["name"], spoilt["dur"], spoilt["args"]["GB/s"]) == ("relu", 0, None)


@pytest.mark.parametrize("error", [0, api.OUT_OF_MEMORY, api.INVALID_OPERATION])
def test_a_refused_shader_names_the_driver_and_changes_nothing(gles_spec, monkeypatch, error):
    device = gcb.device(gles_spec)
    x, y = (gcb.zeros(2, "uint32", device=device) for _ in range(2))
    incremented(x).numpy()
    # The first launch's program exists already.
    plan = Plan((increment(2), increment(2, 5, REFUSED_WITH=error)))
    before, errors, get_error = device.stats().dispatches, [], gl.glGetError
    with monkeypatch.context() as patch:
        patch.setattr(programs, "_load", lambda program, entry: False)
        patch.setitem(vars(gl), "glLinkProgram", lambda program: errors.append(error))
        patch.setitem(vars(gl), "glGetError", lambda: errors.pop() if errors else get_error())
        with pytest.raises(RefusedShaderError, match=r"increment\.comp: the GLES driver") as caught:
            run(plan, x, y)
        assert not y.numpy().any()
    assert f"{device.name} ({device._adapter.version})" in str(caught.value)
    assert device.stats().dispatches == before
    run(plan, x, y)
    assert y.numpy().tolist() == [5, 5]

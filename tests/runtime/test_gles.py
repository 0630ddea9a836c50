import numpy as np
import pytest
from support.plans import incremented
from support.processes import run_python

import gcbackend as gcb
from gcbackend.core.plan import Snippet, Variant
from gcbackend.runtime.gles import clearing, nvidia, programs


def test_a_callers_context_is_left_current(gles_spec):
    code = """
        import ctypes
        from gcbackend.runtime.gles import egl
        current = ctypes.CDLL("libEGL.so.1").eglGetCurrentContext
        current.restype = ctypes.c_void_p
        display = gcb.device()._adapter._open.args[0]
        gcb.zeros(1).numpy()
        print(current())
        egl.open_context(display)
        own = current()
        print(incremented(gcb.zeros(2, "uint32")).numpy(), own is not None and current() == own)
    """
    assert run_python(code, gles_spec) == "None\n[1 1] True"


def test_a_gl_error_loses_the_device_and_a_fresh_one_opens(gles_spec):
    code = """
        from gcbackend.runtime.gles.api import gl
        x = gcb.zeros(2, "uint32")
        x.device._backend._context.post(gl.glBindBuffer, 0, 0)
        for use in (x.numpy, lambda: incremented(x)):
            try:
                use()
            except gcb.DeviceError as error:
                print("device is lost" in str(error), "0x0500" in str(error))
        print(gcb.device() is x.device, incremented(gcb.zeros(2, "uint32")).numpy())
    """
    assert run_python(code, gles_spec) == "True True\nTrue True\nFalse [1 1]"


def test_a_buffer_that_the_driver_refuses_is_a_memory_error(gles_spec):
    device = gcb.device(gles_spec)
    kept = gcb.zeros(2, "uint32", device=device)
    # On NVIDIA, a pool that has grown asks Vulkan.
    with pytest.raises(MemoryError, match=r"out of memory|OutOfDeviceMemory"):
        device._backend.create_block(1 << 20, -1)
    assert incremented(kept).numpy().tolist() == [1, 1]


def test_a_shader_that_the_driver_refuses_is_a_shader_error(gles_spec):
    device = gcb.device(gles_spec)
    with pytest.raises(
        gcb.ShaderError, match=r"mine\.comp: the GLES driver of .+ refused this shader: \S"
    ):
        device._backend._context.call(programs.link, b"#version 310 es\noops", Variant("mine.comp"))
    assert incremented(gcb.zeros(2, "uint32", device=device)).numpy().tolist() == [1, 1]


def test_program_binaries_are_reused_and_a_refused_one_is_replaced(gles_spec, tmp_path):
    code = """
        import os
        from gcbackend.runtime.gles import nvidia, programs
        compile, load = programs._compile, programs._load
        programs._compile = lambda *arguments: (print("compiled", end=" "), compile(*arguments))
        if os.environ["SPOIL"]:
            programs._load = lambda program, entry: load(program, entry[:4] + bytes(64))
        print(incremented(gcb.zeros(2, "uint32")).numpy())
    """
    caches = dict.fromkeys(("GCBACKEND_CACHE_DIR", "MESA_SHADER_CACHE_DIR"), str(tmp_path))
    outputs = [run_python(code, gles_spec, SPOIL=spoil, **caches) for spoil in ("", "", "yes")]
    assert ["compiled" in output for output in outputs] == [True, False, True]
    assert all(output.endswith("[1 1]") for output in outputs)


def test_the_rewrite_for_nvidia_hides_only_indices_of_input_arrays():
    declarations = (
        "layout(binding = 0) readonly buffer Table { uint table[]; };\n"
        "layout(binding = 1) readonly buffer Source { uint data[]; } source;\n"
        "layout(binding = 2) buffer Target { uint data[]; } target;\n"
        "uint f(uint table[2]) { uint subtable[2]; target.data[0] = subtable[1];\n"
    )
    uses = "return table[source.data[table[1] >> 2][k]]; }"
    adapted = nvidia.adapt(f"#version 310 es\n{declarations}{uses}", ())
    assert adapted.replace("gl_WorkGroupID.y", "Y").endswith(
        f"{declarations}return "
        "table[uint(gcb_component(source.data[uint(table[uint(1) + Y] >> 2) + Y], uint(k))) + Y]; }"
    )


def test_shaders_rewritten_for_nvidia_give_the_same_results(gles_spec):
    code = """
        from gcbackend.runtime.gles import api
        api.is_nvidia = lambda: True
        x = np.arange(120, dtype=np.int32).reshape(2, 3, 4, 5)
        print((gcb.gather(gcb.permute(x), [3, 0], 1).numpy() == x.T[:, [3, 0]]).all())
        image = np.random.default_rng(0).integers(0, 256, (40, 64), np.uint8)
        wrapped = gcb.dilate(image, (1, 3), border="wrap").numpy()
        print((wrapped == np.max([np.roll(image, k, 1) for k in (-1, 0, 1)], 0)).all())
    """
    assert run_python(code, gles_spec) == "True\nTrue"


def test_large_blocks_are_imported_from_vulkan_and_given_back(gles_spec):
    code = """
        import os
        from gcbackend.runtime.gles import api, buffers
        api.is_nvidia = lambda: True
        imported, import_buffer = [], buffers.import_buffer
        buffers.import_buffer = lambda *given: imported.append(given[1]) or import_buffer(*given)
        gcb.zeros(4).numpy()
        print(len(imported))
        descriptors = []
        for mebibytes in 33, 41, 49:
            values = np.arange(mebibytes << 18, dtype=np.uint32)
            assert (gcb.asarray(values).numpy() == values).all()
            descriptors.append(len(os.listdir("/proc/self/fd")))
        print([nbytes >> 20 for nbytes in imported], descriptors[2] <= descriptors[1])
    """
    assert run_python(code, gles_spec) == "0\n[33, 41, 49] True"


@pytest.mark.parametrize(
    "body, unrolls",
    [
        ("return before(1.0);", True),
        ("for (int y = -2; y <= 2; y++) for (int x=-2;x<3;++x) sum += at(y, x);", True),
        ("for (int y = -15; y <= 15; y++) for (int x = -15; x <= 15; x++) sum += at(y, x);", False),
        ("for (uint i = 0u; i < 100000u; i++) z *= z;", False),
        ("for (int i = 0; i < TURNS; i++) z *= z;", False),
        ("do { z *= z; } while (++i < 4);", False),
    ],
)
def test_nvidia_is_told_to_unroll_only_if_a_users_loops_are_short(body, unrolls):
    adapted = nvidia.adapt("#version 310 es\n", [Snippet("body", body)])
    assert ("unroll all" in adapted) == unrolls


@pytest.mark.parametrize(
    "loop, is_hidden",
    [
        ("for (int i = 0; i < 1; i--) if (i < -2) break;", True),
        ("while (i < min(1, n)) if (i-- < -2) break;", True),
        ("for (int i = -R; i <= R; i++) s += at(0, i);", False),
        ("for (int i = 3; i > 0; i -= 2) s += at(0, i);", False),
    ],
)
def test_nvidia_cannot_count_a_loop_that_may_move_away_from_its_bound(loop, is_hidden):
    adapted = nvidia.adapt(f"#version 310 es\n{loop}", [Snippet("body", loop)])
    assert (loop not in adapted) == is_hidden


def test_nvidia_is_spared_the_word_precise():
    adapted = nvidia.adapt("#version 310 es\nprecise float imprecise = fma(a, b, c);", [])
    assert adapted.endswith("\nfloat imprecise = fma(a, b, c);")


def test_an_interrupted_read_does_not_write_its_array_later(gles_spec):
    code = """
        import signal, threading
        x, out = gcb.zeros(4, "uint8"), np.ones(4, np.uint8)
        release = threading.Event()
        x.device._backend._context.post(release.wait)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            x.numpy(out=out)
        except KeyboardInterrupt:
            release.set()
        print(x.numpy(), out)
    """
    assert run_python(code, gles_spec) == "[0 0 0 0] [1 1 1 1]"


def test_zeros_cover_more_than_one_launch_can(gles_spec, monkeypatch):
    monkeypatch.setattr(clearing, "_LAUNCH_BYTES", 4096)
    x = gcb.asarray(np.ones(10_000, np.uint8), device=gles_spec)
    x.device._backend.clear(x._memory)
    assert not x.numpy().any()


def test_no_flush_holds_more_work_than_one_launch_may(gles_spec):
    device = gcb.device(gles_spec, limits={"max_launch_work": 1 << 14})
    x = gcb.zeros(1 << 16, device=device)
    gcb.relu(x).numpy()
    before = device.stats()
    gcb.relu(x)
    device.synchronize()
    after = device.stats()
    assert after.submits - before.submits >= (after.dispatches - before.dispatches) // 2 > 1


def test_the_rewrite_for_nvidia_merges_returns_only_where_nothing_else_governs_them():
    def adapted(body):
        return nvidia.adapt(f"#version 310 es\nint f() {{ {body} }}", ()).partition("int f() ")[2]

    chain = "if (a) return 1; if (g(b)) return 2; return 3;"
    assert adapted(chain) == "{ return (a) ? (1) : ((g(b)) ? (2) : (3)); }"
    for kept in (
        "if (a) x = 1; else if (b) return 2; return 3;",
        "for (; x < 2; x++) if (b) return 2; return 3;",
        "if (a) if (b) return 2; return 3;",
    ):
        assert adapted(kept) == f"{{ {kept} }}"

"""How a whole shader meets its tensors, parameters and workgroups, plainly and under jit."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.processes import run_python
from whole_shaders import ADD, ADD_TEXT, BUMP_BOTH, INVERT_VECTORS, glsl, needs_vulkan, words

import gcbackend as gcb

plain_and_jitted = pytest.mark.parametrize("wrap", [lambda fn: fn, gcb.jit], ids=["plain", "jit"])


def test_a_shader_is_one_launch_and_is_compiled_once(gpu):
    x, y = words(20), words(20)
    assert ADD(x, y, groups=3, step=5) is None
    before = gpu.stats()
    gcb.Shader(ADD_TEXT)(y, x, groups=3, step=7)
    after = gpu.stats()
    assert (after.dispatches - before.dispatches, after.compiles - before.compiles) == (1, 0)
    assert_array_equal(x.numpy(), np.arange(20) + 12)


def test_tensors_go_in_the_order_of_the_bindings(gpu_spec):
    declarations = """layout(binding = 0x10) writeonly buffer Result { float result[]; };
        layout(set = 0, binding = 5) buffer Unused { float unused[]; };
        layout(binding = 9) readonly buffer B { float b[]; };
        layout(binding = 9) readonly buffer Pairs { vec2 pairs[]; };
        layout(binding = 2, set = 0) readonly buffer A { float scale; float a[]; };"""
    shader = gcb.Shader(glsl(declarations, "result[1] = scale * a[1] - b[0] - pairs[1].y;"))
    with gcb.device(gpu_spec, limits="minimum"):
        result = gcb.asarray([7.0, 7.0, 7.0])
        shader([10.0, 2.0, 3.0], gcb.zeros(1), np.float32([1, 2, 3, 4]), result, groups=1)
    assert result.numpy().tolist() == [7, 25, 7]


@pytest.mark.parametrize("groups", [(3, 4, 2), (2, 5), (6,), (2, 0, 2), 0])
def test_groups_have_three_dimensions(gpu, groups):
    body = """uvec3 at = gl_WorkGroupID, n = gl_NumWorkGroups;
        uint i = (at.z * n.y + at.y) * n.x + at.x;
        seen[2u * i] = uvec4(at, 0); seen[2u * i + 1u] = uvec4(n, 0);"""
    shader = gcb.Shader(glsl("layout(binding = 0) buffer S { uvec4 seen[]; };", body))
    seen, grid = gcb.zeros((30, 2, 4), "uint32"), (*np.atleast_1d(groups), 1, 1)[:3]
    shader(seen, groups=groups)
    expected = np.zeros(seen.shape, np.uint32)
    for i, at in enumerate(np.ndindex(grid[::-1])):
        expected[i, :, :3] = at[::-1], grid
    assert_array_equal(seen.numpy(), expected)


@pytest.mark.parametrize("block", ["layout(push_constant) uniform P", "uniform Parameters"])
def test_parameters_of_every_form(gpu, block):
    declarations = f"""layout(binding = 0) buffer R {{ float r[]; }};
        {block} {{
            int self; vec3 v; bool flag; float w[9]; mat3x2 m; layout(row_major) mat2 n[2];
        }} p;"""
    body = """vec2 u = p.m * p.v, t = p.n[1] * u;
        r[0] = float(p.self); r[1] = p.flag ? p.w[8] : p.w[1];
        r[2] = u.x; r[3] = u.y; r[4] = t.x; r[5] = t.y;"""
    shader, r = gcb.Shader(glsl(declarations, body)), gcb.zeros(6)
    m, n, v = np.arange(6).reshape(3, 2).T, np.arange(8.0).reshape(2, 2, 2), (1, 10, 100)
    for flag in True, False:
        shader(r, groups=1, self=-3, v=v, flag=flag, w=range(9), m=m, n=n.astype(">f4"))
        assert r.numpy().tolist() == [-3, 8 if flag else 1, *m @ v, *n[1] @ m @ v]


@plain_and_jitted
@pytest.mark.parametrize("start, stop", [(0, 37), (3, 40), (256, 261), (16, 48), (0, 300), (9, 9)])
def test_no_byte_outside_a_view_changes(gpu, wrap, start, stop):
    expected = np.arange(300).astype(np.uint8)
    x = gcb.asarray(expected)
    wrap(lambda part: INVERT_VECTORS(part, groups=3))(x[start:stop])
    expected[start:stop] ^= 255
    assert_array_equal(x.numpy(), expected)


def test_an_array_has_the_length_of_its_tensor(gpu):
    declarations = """layout(binding = 0) readonly buffer A { uint a[]; };
        layout(binding = 1) writeonly buffer N { int n; };"""
    # The validation layer mistakes a buffer that is only measured for one that is written.
    body = "n = a.length() > 1000 ? int(a[0]) : a.length();"
    shader, n = gcb.Shader(glsl(declarations, body)), gcb.zeros((), "int32")
    x = words(100)
    cases = {100: x, 5: x[:5], 7: x[3:10], 9: x[64:73], 1: x[2], 0: x[:0]}
    for length, part in (cases | {3: gcb.zeros(10, "uint8")}).items():
        shader(part, n, groups=1)
        assert n.numpy() == length


@plain_and_jitted
@pytest.mark.parametrize("source, dest", [(0, 0), (0, 1), (1, 0), (3, 64), (64, 20)])
def test_what_is_only_read_acts_as_a_copy(gpu, wrap, source, dest):
    x, expected = words(100), np.arange(100)
    wrap(lambda a, b: ADD(a, b, groups=3, step=1000))(x[source:][:30], x[dest:][:30])
    expected[dest:][:24] = np.arange(24) + source + 1000
    assert_array_equal(x.numpy(), expected)


@plain_and_jitted
@pytest.mark.parametrize("first, second", [(0, 0), (3, 3), (0, 5), (6, 1), (0, 64)])
def test_two_bindings_write_one_memory(gpu, wrap, first, second):
    x, expected = words(80), np.arange(80)
    wrap(lambda a, b: BUMP_BOTH(a, b, groups=1))(x[first:][:5], x[second:][:5])
    expected[first:][:5] += 1
    expected[second:][:5] += 100
    assert_array_equal(x.numpy(), expected)


def test_jit_keeps_shaders_in_order_among_other_calls(gpu):
    state, settings = words(16), {"step": 1}

    def steps(x, step):
        before, y = state + 0, gcb.zeros(16, "uint32")
        ADD((x * 2)[::-1].copy(), y, groups=1, step=step)
        ADD(y, state, groups=2, step=settings["step"])
        ADD(state, state, groups=2, step=step)
        return before, y + state

    def results(fn):
        state.copy_from(words(16))
        for step in 3, 3, 4:
            settings["step"] = 10 * step
            yield [x.numpy().tolist() for x in (*fn(words(16, step), step), state)]

    assert list(results(gcb.jit(steps))) == list(results(steps))
    assert state.numpy().tolist() == [*range(86, 70, -2), *[44] * 8]


def test_jit_starts_afresh_from_what_the_function_makes(gpu):
    shaders = [ADD]

    @gcb.jit
    def steps(x):
        constant, new = words(16), gcb.empty(8, "uint32")
        BUMP_BOTH(constant, gcb.zeros(1, "uint32"), groups=1)
        shaders[0](constant, new, groups=1, step=1)
        return new + x

    x = words(8)
    assert [steps(x).numpy()[1] for _ in range(2)] == [4, 4]
    assert "<shader>" in steps.explain(x)
    shaders[0] = gcb.Shader(ADD_TEXT.replace("+ step", "- step"))
    assert steps(x).numpy()[1] == 2


@plain_and_jitted
def test_error_flags_pass_through(gpu, wrap):
    bad, y = gcb.gather(words(8), gcb.asarray([99] * 8), 0), words(8)
    wrap(lambda a, b: ADD(a, b, groups=1, step=0))(bad, y)
    with pytest.raises(IndexError, match="gather"):
        y.numpy()


def test_a_profile_lists_it(gpu):
    x, y = words(8), words(8)
    with gcb.profile() as profile:
        ADD(x, y, groups=1, step=1)
    assert [(event.name, event.bytes) for event in profile.events] == [("shader", 64)]


def test_indices_past_the_end_touch_nothing(gpu):
    needs_vulkan(gpu)
    declarations = """layout(binding = 0) buffer A { uint a[]; };
        layout(binding = 1) buffer B { uint fixed_size[4]; uvec2 b[]; };"""
    body = """uint i = gl_GlobalInvocationID.x;
        fixed_size[i] = 1;
        bool counted = i != 2 && atomicAdd(b[i].y, 1) + a[i << 24] >= 0;
        for (uint n = 0; n < 2; a[i] += ++n) if (counted) b[i - 1].x = 7;"""
    x = gcb.zeros((4, 64), "uint32")
    gcb.Shader(glsl(declarations, body, "450"))(x[0, :3], x[1, :10], groups=30)
    expected = np.zeros(x.shape)
    expected[0, :3], expected[1, :10] = 3, [1, 1, 1, 1, 7, 1, 0, 1, 7, 0]
    assert_array_equal(x.numpy(), expected)


@pytest.mark.parametrize(
    "call, error, words_of_it",
    [
        (lambda x: ADD(x, groups=1, step=1), TypeError, r"2 tensors.*\(A, B\); got 1"),
        (lambda x: ADD(x, x, x, groups=1, step=1), TypeError, "got 3"),
        (lambda x: ADD(x, x, groups=1), TypeError, "missing.*'step'"),
        (lambda x: ADD(x, x, groups=1, stpe=1), TypeError, "'stpe'; the shader has 'step'"),
        (lambda x: ADD(x, x, groups=1, step=1.5), TypeError, r"'step' \(uint\) takes one integer"),
        (lambda x: ADD(x, x, groups=1, step=[1, 2]), TypeError, "one integer"),
        (lambda x: ADD(x, x, groups=1, step=-1), ValueError, "cannot hold -1"),
        (gcb.jit(lambda x: ADD(x, x, groups=1, step=x[0])), TypeError, "'step' is a push constant"),
        (lambda x: ADD(x, x, groups=1.0, step=1), TypeError, "groups"),
        (lambda x: ADD(x, x, groups=(1, -1), step=1), ValueError, "groups"),
        (lambda x: ADD(x, x, groups=(1, 1, 1, 1), step=1), ValueError, "groups"),
        (lambda x: ADD(x[::2], x, groups=1, step=1), ValueError, "tensor 0 is a view with gaps"),
        (lambda x: ADD(x, x[::-1], groups=1, step=1), ValueError, "tensor 1 is a view"),
        (lambda x: ADD(x, x.numpy(), groups=1, step=1), TypeError, "writes to 'B'"),
        (lambda x: ADD(x, gcb.broadcast_to(x, (8,)), groups=1, step=1), ValueError, "read-only"),
        (lambda x: BUMP_BOTH(x[1:], x[:-1], groups=1), ValueError, "overlap"),
        (lambda x: ADD(x, x, groups=1, step=1), gcb.DeviceError, "reference device"),
        (gcb.jit(lambda x: ADD(x, x, groups=1, step=1)), gcb.DeviceError, "reference device"),
    ],
)
def test_bad_calls(call, error, words_of_it):
    with gcb.device("reference"), pytest.raises(error, match=words_of_it):
        call(words(8))


def test_a_tensor_must_suit_its_buffer():
    shader = gcb.Shader(glsl("layout(binding = 0) buffer F { vec2 f[3]; };", "f[2].x = 1.0;"))
    with gcb.device("reference"):
        with pytest.raises(ValueError, match="'F', has 20 bytes, but must have 24"):
            shader(gcb.zeros(5), groups=1)
        with pytest.raises(TypeError, match="float64, but the shader declares float32"):
            shader(gcb.asarray(np.zeros(6)), groups=1)
        with pytest.raises(TypeError, match="int32, but the shader declares float32"):
            shader(gcb.asarray([1, 2, 3, 4, 5, 6]), groups=1)
        counter = gcb.Shader(glsl("layout(binding = 0) buffer N { int n[]; };", "n[0]++;"))
        with pytest.raises(TypeError, match="int64, but the shader declares int32"):
            counter(gcb.asarray(np.arange(6, dtype=np.int64)), groups=1)


def test_a_call_past_the_limits_is_refused(cramped):
    x, large = words(8), words(1025)
    for tensors, groups, cause in [
        ((x, large), 1, "needs 4,100, but max_binding_bytes is 4,096"),
        ((x, x), 3, "max_group_count"),
        ((x, x), (1, 3), "max_group_count"),
        ((x, x), (1, 1, 1 << 40), "in y or z"),
    ]:
        with pytest.raises(gcb.DeviceError, match=cause):
            ADD(*tensors, groups=groups, step=1)
    ADD(x, large[1:], groups=1, step=9)
    assert large.numpy()[:10].tolist() == [0, *range(9, 17), 9]


def test_the_rewrite_for_nvidia_suits_any_grid(gles_spec):
    declarations = """layout(binding = 0) readonly buffer A { vec2 a[]; };
        layout(binding = 1) buffer B { float b[]; };"""
    body = "int n = 0; while (n < 2) b[gl_WorkGroupID.y] += a[0][n++];"
    code = f"""
        from gcbackend.runtime.gles import api
        api.is_nvidia = lambda: True
        shader, b = gcb.Shader({glsl(declarations, body, size="local_size_x = 1")!r}), gcb.zeros(2)
        shader([1.0, 2.0, 4.0, 8.0], b, groups=(1, 2))
        print(b.numpy())
    """
    assert run_python(code, gles_spec) == "[3. 3.]"


def test_dask_takes_a_shader_only_over_one_chunk(gpu):
    import dask.array as da

    from gcbackend.dask import apply

    shader = pickle.loads(pickle.dumps(ADD))

    def added(x):
        shader(x, y := gcb.empty(x.shape, x.dtype), groups=2, step=1)
        return y

    with pytest.raises(ValueError, match="shader"):
        apply(added, da.arange(16, dtype="uint32", chunks=8))
    result = apply(added, da.arange(16, dtype="uint32", chunks=16), device=gpu)
    assert_array_equal(result.compute(scheduler="synchronous"), np.arange(1, 17))


def test_buffers_that_share_a_binding_are_named_together(gpu):
    shader = gcb.Shader(ADD_TEXT.replace("binding = 1", "binding = 0"))
    with pytest.raises(TypeError, match=r"1 tensor, one for each binding \(A and B\); got 2"):
        shader(words(8), words(8), groups=1, step=1)

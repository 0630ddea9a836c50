"""`gcbackend compile --plan`, proven by a loader that knows only plan.json; and users' classes."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from glsl_samples import compile_command, validate, write
from numpy.testing import assert_array_equal
from onnx.reference import ReferenceEvaluator
from scipy import ndimage

import gcbackend as gcb
from gcbackend.cli.compile import calls

pytestmark = pytest.mark.usefixtures("in_empty_folder")

LOADER = Path(__file__).with_name("plan_loader.py")
CRAMPED = "--limits max_binding_bytes=4096,max_group_count=2"
KERNELS = '''import gcbackend as gcb

class Slope(gcb.SimpleKernel):
    border_size = gcb.BorderSize(1)
    params = {"gain": 1.0}
    body = "return gain * (at(0,1) - at(0,-1));"

class Broken(gcb.SimpleKernel):
    body = """
        return oops;
    """

class Masked(gcb.SimpleKernel):
    inputs = ("image", "mask")
    channels = 2
    params = {"m": [[1, 0], [0, 1]]}
    body = "return (m * vec2(image(0,0,2), mask(0,0)))[channel];"

OFFSETS, TOTAL = gcb.asarray(range(21), "uint8"), gcb.zeros(4)

@gcb.jit
def pipeline(x, size=3):
    grown = gcb.dilate(x + OFFSETS, size)
    return {"turned": grown.T, "parts": (grown.max(), x[:2])}

def accumulate(x):
    return gcb.add(TOTAL, x, out=TOTAL)

def count(x):
    return x.size
'''
MODEL = """
    <ir_version: 10, opset_import: ["": 17]>
    sample (float[n, 4, 3, 3] x, int64[2] shape, float[1] shift) => (float[] b, float[] a) {
        c = Conv<pads=[1, 1, 1, 1]>(x, weights)
        a = Relu(c)
        flat = Reshape(a, shape)
        b = Add(flat, shift)
    }
"""


@pytest.fixture
def kernels(monkeypatch):
    """A module named `my_kernels` in the current folder."""
    write(Path(), "my_kernels.py", KERNELS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_kernels", None)


def noise(*shape, dtype="uint8", below=100):
    return np.random.default_rng(shape).integers(0, below, shape).astype(dtype)


def exported(options, folder="plan"):
    assert compile_command("--plan", *options.split(), "-o", folder) == 0
    return json.loads(Path(folder, "plan.json").read_text())


def loaded(options, *inputs):
    """The plan, and the outputs that the loader gets from it."""
    described = (f"--shape {','.join(map(str, x.shape))} --dtype {x.dtype}" for x in inputs)
    plan = exported(f"{options} {' '.join(described)} --target gles3.1")
    for number, x in enumerate(inputs):
        x.tofile(f"plan/{number}.bin")
    subprocess.run([sys.executable, "-I", "-S", LOADER, "plan"], check=True)
    return plan, [
        np.ndarray(entry["shape"], entry["dtype"], Path(f"plan/{number}.bin").read_bytes())
        for number, entry in enumerate(plan["buffers"])
        if entry["role"] == "output"
    ]


def roles(plan):
    return [buffer["role"] for buffer in plan["buffers"]]


@pytest.mark.parametrize("limits", ["--limits minimum", CRAMPED])
def test_permute(limits):
    x = noise(2, 3, 37, 29, dtype="float32")
    plan, (y,) = loaded(f"permute --arg axes=0,2,3,1 {limits}", x)
    assert_array_equal(y, x.transpose(0, 2, 3, 1))
    largest = max(bound["size"] for launch in plan["launches"] for bound in launch["bindings"])
    assert (largest <= 4096) == (limits == CRAMPED)


def test_several_inputs_and_several_outputs():
    x, y = noise(5, 33), noise(5, 7)
    assert_array_equal(loaded("concat --arg axis=1", x, y)[1][0], np.hstack([x, y]))
    _, parts = loaded("split --arg sizes=3,-1 --arg axis=1", x)
    for part, expected in zip(parts, np.split(x, [3], axis=1), strict=True):
        assert_array_equal(part, expected)


def test_constant_arguments_become_tables():
    x = noise(9, 40)
    plan, (y,) = loaded("gather --arg indices=8,0,-2", x)
    assert_array_equal(y, x[[8, 0, -2]])
    assert "table" in roles(plan)


@pytest.mark.parametrize(
    ("options", "oracle"),
    [
        ("threshold --arg lower=50 --arg true_value=7", lambda x: 7 * (x > 50)),
        (
            "dilate --border constant --arg constant=200,0,90",
            lambda x: np.dstack(
                [
                    ndimage.maximum_filter(x[..., n], 3, mode="constant", cval=value)
                    for n, value in enumerate((200, 0, 90))
                ]
            ),
        ),
        (
            "warp_affine --arg matrix=[[1,0,2],[0,1,0]] --arg size=9,21",
            lambda x: np.pad(x[:, :-2], ((0, 0), (2, 0), (0, 0))),
        ),
    ],
)
def test_an_option_is_no_input_of_the_plan(options, oracle):
    x = noise(9, 21, 3)
    plan, (y,) = loaded(options, x)
    assert_array_equal(y, oracle(x))
    assert roles(plan)[:2] == ["input", "output"]
    assert set(roles(plan)[2:]) <= {"table", "temporary"}


def test_a_result_that_is_a_view_is_written_out():
    x = noise(1, 21)
    assert_array_equal(loaded("broadcast_to --arg shape=3,21", x)[1][0], np.tile(x, (3, 1)))


@pytest.mark.parametrize("wrap", [lambda fn: fn, gcb.jit], ids=["plain", "jit"])
def test_views_far_into_their_buffers_and_results_that_share_one(monkeypatch, wrap):
    def parts(x):
        y = x[31:] + x[20:29]
        return y[7:].T, y, y, x

    monkeypatch.setattr(calls, "_function_call", lambda *_: wrap(parts))
    x = noise(40, 33)
    for result, expected in zip(loaded("parts", x)[1], parts(x), strict=True):
        assert_array_equal(result, expected)


@pytest.mark.parametrize("last", [8, 9])
def test_a_bad_index_raises_the_error_flag(last):
    x = noise(9, 40)
    plan, (y,) = loaded("gather", x, np.array([3, last], np.int32))
    assert_array_equal(y[0], x[3])
    assert np.fromfile(f"plan/{roles(plan).index('alarm')}.bin", np.uint32)[:1].any() == (last == 9)


def test_a_plan_with_a_temporary():
    x = noise(150, 160, dtype="int32")
    plan, (y,) = loaded("dilate --arg size=127", x)
    assert_array_equal(y, ndimage.maximum_filter(x, 127, mode="nearest"))
    assert "temporary" in roles(plan)


def test_an_output_that_is_written_in_part_is_zeroed():
    x = noise(9, 21)
    _, (y,) = loaded("median --border undefined", x)
    assert_array_equal(y, np.pad(ndimage.median_filter(x, 3)[1:-1, 1:-1], 1))


def test_quantization_reaches_the_plan():
    x = noise(50, dtype="int8")
    plan, (y,) = loaded("dequantize --quantization 0.5,3", x)
    assert_array_equal(y, 0.5 * (x - 3))
    assert plan["buffers"][0]["quantization"] == {"scale": 0.5, "zero_point": 3, "axis": None}


def test_a_users_kernel_with_a_parameter(kernels):
    x = noise(9, 21, dtype="float32")
    _, (y,) = loaded("my_kernels:Slope --arg gain=0.5 --border wrap", x)
    assert_array_equal(y, 0.5 * (np.roll(x, -1, 1) - np.roll(x, 1, 1)))


def test_a_kernel_of_several_inputs(kernels):
    image, mask = noise(30, 41, 3), noise(30, 41, dtype="int16")
    _, (y,) = loaded("my_kernels:Masked --arg m=((1,1),(0,2))", image, mask)
    assert_array_equal(y, np.dstack([image[..., 2] + mask, 2 * mask]))
    assert compile_command("my_kernels:Masked", "-o", "a.spv") == 0


def test_a_jitted_pipeline_with_a_tensor_of_its_module(kernels):
    x = noise(9, 21)
    # The second time, the module has been imported already.
    for size in 3, 5:
        _, results = loaded(f"my_kernels:pipeline --arg size={size}", x)
        grown = ndimage.maximum_filter(x + np.arange(21), size, mode="nearest")
        for result, expected in zip(results, [grown.T, grown.max(), x[:2]], strict=True):
            assert_array_equal(result, expected)


def test_a_table_that_its_module_writes_to_is_refused(kernels, capsys):
    write(Path(), "my_kernels.py", f"{KERNELS}\nOFFSETS += 1")
    assert compile_command("--plan", "my_kernels:pipeline", "--shape", "9,21", "-o", "plan") == 1
    assert "tables are constant" in capsys.readouterr().err


@pytest.fixture
def model():
    """It is in model.onnx too, with its weights beside it."""
    model, weights = onnx.parser.parse_model(MODEL), noise(4, 4, 3, 3, dtype="f4", below=4) - 2
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    oracle = ReferenceEvaluator(model.SerializeToString())
    onnx.save(model, "model.onnx", save_as_external_data=True, location="data", size_threshold=0)
    return oracle


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_model(model, dtype):
    x, shift = noise(2, 4, 3, 3, dtype="f4", below=9), np.float32([7])
    options = f"model.onnx --arg shape=2,-1 --arg dtype={dtype} --depfile a.d"
    plan, results = loaded(options, x, shift)
    expected = model.run(None, {"x": x, "shift": shift, "shape": np.array([2, -1])})
    for result, wanted in zip(results, expected, strict=True):
        assert_array_equal(result, wanted, strict=True)
    assert roles(plan)[:5] == ["input", "input", "output", "output", "table"]
    assert {"model.onnx", str(Path.cwd() / "data")} <= set(Path("a.d").read_text().split())


def test_a_model_needs_shapes_only_where_it_leaves_them_open(model, capsys):
    assert compile_command("--plan", "model.onnx", "-o", "plan") == 1
    assert "the shape of 'x' open" in capsys.readouterr().err
    Path("model.onnx").unlink()
    header = '<ir_version: 10, opset_import: ["": 17]>'
    text = f"{header} sample (int8[2, 3] x) => (int8[] y) {{ y = Neg(x) }}"
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    first = exported("model.onnx")["buffers"][0]
    assert (first["shape"], first["dtype"]) == ([2, 3], "int8")


def test_the_vulkan_plan_differs_only_in_its_code():
    options = "gaussian --shape 30,41,3 --dtype uint8 --arg sigma=1.5"
    vulkan, gles = exported(options, "v"), exported(f"{options} --target gles3.1", "g")
    assert json.dumps(vulkan | {"target": "gles3.1"}).replace(".spv", ".glsl") == json.dumps(gles)
    assert vulkan["schema"] == 1
    for file in vulkan["shaders"]:
        validate(f"v/{file}")


def test_infinite_parameters_leave_the_json_valid():
    exported("activation --shape 8 --arg name=bounded_relu --arg a=1e999")
    json.loads(Path("plan/plan.json").read_text(), parse_constant=pytest.fail)


def test_a_class_compiles_to_one_file_and_its_module_is_a_dependency(kernels):
    codes = set()
    for options in ("", "--dtype uint8 --border reflect"):
        arguments = f"my_kernels:Slope {options} -o a.spv --depfile a.d"
        assert compile_command(*arguments.split()) == 0
        validate("a.spv")
        codes.add(Path("a.spv").read_bytes())
    assert len(codes) == 2
    assert "my_kernels.py" in Path("a.d").read_text()


def test_an_error_in_a_class_points_into_its_module(kernels, capsys):
    assert compile_command("my_kernels:Broken") == 1
    assert capsys.readouterr().err.startswith(f"{Path.cwd() / 'my_kernels.py'}:10: 'oops'")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("blur --shape 4,4", "one of 'abs', 'absdiff'"),
        ("permute --shape 4,4 --arg axes=0,0", "axes"),
        ("permute --shape 4,4 --arg axis=0", "axis"),
        ("permute --shape 4,4 --arg axes", "NAME=VALUE"),
        ("permute --shape 4x4", "shape must be integers"),
        ("permute --shape 4,4 --dtype real", "real"),
        ("permute --shape 4,4 --dtype int8 --dtype int8", "--dtype once"),
        ("permute --shape 99999,99999", "max_tensor_bytes"),
        ("permute --shape 4,4 --limits huge", "'minimum'"),
        ("permute --shape 4,4 --limits max_invocations=1", "at least 128"),
        ("permute --shape 4,4 --limits offset_alignment=24", "power of two"),
        ("split --shape 4,4 --shape 2 --dtype int32", "--arg"),
        ("add --shape 4,4", "'y'"),
        ("absent:Slope --shape 4,4", "No module named 'absent'"),
        ("my_kernels.py:Slope --shape 4,4", "not its file: my_kernels:Slope"),
        ("my_kernels:accumulate --shape 4", "a plan keeps no state"),
        ("my_kernels:count --shape 4", "must be tensors, got int"),
        ("absent.onnx", "absent.onnx"),
        ("my_kernels:gcb --shape 4,4", "no subclass"),
        ("my_kernels:Slope --shape 4,4 --arg loss=1", "loss"),
    ],
)
def test_a_bad_call_is_refused_and_writes_nothing(kernels, options, words, capsys):
    assert compile_command("--plan", *options.split(), "-o", "plan") == 1
    assert words in capsys.readouterr().err
    assert not Path("plan").exists()

"""Devices for the tests. `--apis` or GCBACKEND_DEVICE chooses the adapters; a missing one fails.

These fixtures make a device the default, poison its new memory and guard every allocation:

    gpu      each API
    cramped  each API with tiny limits
    lowered  each API with thresholds so low that small tensors reach every strategy
    unusual  as `lowered`, for GPUs with other subgroups, workgroups, registers and sectors
    device   each API with its own and with minimum limits, and the reference

`gpu_spec`, `gles_spec` and `any_spec` are only strings.
"""

import os

import pytest
from hypothesis import HealthCheck, settings
from support import validation
from support.fallbacks import no_fallbacks
from support.guards import guarded
from support.spreading import repeated_elsewhere
from support.tunings import TUNINGS

import gcbackend as gcb

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("repeatable")

CRAMPED = {
    "max_binding_bytes": 4096,
    "max_group_count": 2,
    "max_invocations": 128,
    "max_shared_bytes": 16384,
    "max_bindings": 4,
}


def pytest_addoption(parser):
    parser.addoption(
        "--apis",
        default=os.environ.get("GCBACKEND_DEVICE"),
        help="GPU specs with commas between them; by default vulkan, and gles if it has a driver",
    )
    parser.addoption(
        "--every-api",
        action="store_true",
        help="run each case on every API; by default most tests share their cases out",
    )
    parser.addoption(
        "--validation",
        choices=["auto", "on", "off"],
        default="auto",
        help="whether to use Vulkan's validation layer; auto uses it if it is installed",
    )
    parser.addoption(
        "--machine-steps", type=int, default=600, help="steps of random programs on each API"
    )
    parser.addoption(
        "--machine-seeds", type=int, default=2, help="tests that share those steps, a seed each"
    )


def pytest_configure(config):
    os.environ.setdefault("GCBACKEND_CACHE_DIR", str(config.rootpath / ".shader_cache"))
    # What `gcbackend tune` has kept for this user must not change the plans under test.
    os.environ["GCBACKEND_TUNING_DIR"] = os.devnull
    config.option.apis = config.option.apis or _available_apis()


def _available_apis():
    try:
        gcb.device("gles")
    except gcb.DeviceError:
        return "vulkan"
    return "vulkan,gles"


def pytest_report_header(config):
    return f"GPU APIs: {config.option.apis}"


def _gpu_specs(config):
    return [spec for spec in config.getoption("apis").split(",") if spec != "reference"]


def pytest_generate_tests(metafunc):
    specs = _gpu_specs(metafunc.config)

    def each_api(name, **options):
        return {f"{spec}-{name}": (spec, options) for spec in specs}

    def tuned(name):
        return each_api(name, tuning=TUNINGS[name])

    native = {spec: (spec, {}) for spec in specs}
    minimum = each_api("minimum", limits="minimum")
    devices = {
        "gpu": native,
        "cramped": each_api("cramped", limits=CRAMPED),
        "lowered": tuned("lowered"),
        "unusual": tuned("narrow") | tuned("wide"),
        "device": native | minimum | {"reference": ("reference", {})},
    }
    choices = devices | {
        "gpu_spec": {spec: spec for spec in specs},
        "gles_spec": {spec: spec for spec in specs if spec.startswith("gles")},
        "any_spec": {spec: spec for spec in (*specs, "reference")},
    }
    choices["machine_seed"] = {f"seed{n}": n for n in range(metafunc.config.option.machine_seeds)}
    for fixture, cases in choices.items():
        if fixture in metafunc.fixturenames:
            indirect = fixture in devices
            metafunc.parametrize(fixture, list(cases.values()), ids=list(cases), indirect=indirect)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.option.every_api:
        repeated = repeated_elsewhere(items, _gpu_specs(config))
        config.hook.pytest_deselected(items=[item for item in items if item in repeated])
        items[:] = [item for item in items if item not in repeated]


@pytest.fixture(scope="session")
def validation_log(pytestconfig, tmp_path_factory):
    """The file that Vulkan's validation layer writes to, or None without the layer."""
    choice = pytestconfig.getoption("validation")
    if choice == "off" or (choice == "auto" and not validation.is_installed()):
        yield None
        return
    path = tmp_path_factory.mktemp("validation") / "log"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in validation.variables(path).items():
            patch.setenv(name, value)
        gcb.device("vulkan")
    assert path.exists(), "the layer is not installed, or Vulkan was opened before the first test"
    with path.open() as log:
        yield log


@pytest.fixture(autouse=True)
def _silent_validation(validation_log):
    yield
    if validation_log and (messages := validation_log.read()):
        pytest.fail(f"Vulkan's validation layer objects:\n{messages[:4000]}", pytrace=False)


def _guarded_default(request):
    spec, options = request.param
    with gcb.device(spec, **options) as device, guarded(device), no_fallbacks(device):
        yield device


device = pytest.fixture(_guarded_default, name="device")
gpu = pytest.fixture(_guarded_default, name="gpu")
cramped = pytest.fixture(_guarded_default, name="cramped")
lowered = pytest.fixture(_guarded_default, name="lowered")
unusual = pytest.fixture(_guarded_default, name="unusual")

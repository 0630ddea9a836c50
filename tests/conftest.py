"""Devices for the tests. `--apis` or GCBACKEND_DEVICE chooses the adapters; a missing one fails."""

import os

import pytest
from hypothesis import HealthCheck, settings
from support.guards import guarded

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
        default=os.environ.get("GCBACKEND_DEVICE") or "vulkan",
        help="the GPU devices to test, as specs with commas between them",
    )


def pytest_generate_tests(metafunc):
    specs = [spec for spec in metafunc.config.getoption("apis").split(",") if spec != "reference"]
    native = {spec: (spec, None) for spec in specs}
    minimum = {f"{spec}-minimum": (spec, "minimum") for spec in specs}
    choices = {
        "gpu": native,
        "cramped": {f"{spec}-cramped": (spec, CRAMPED) for spec in specs},
        "device": native | minimum | {"reference": ("reference", None)},
    }
    for fixture, cases in choices.items():
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, cases.values(), ids=list(cases), indirect=True)


def _default_device(request):
    spec, limits = request.param
    with gcb.device(spec, limits=limits) as device, guarded(device):
        yield device


device = pytest.fixture(_default_device, name="device")
gpu = pytest.fixture(_default_device, name="gpu")
cramped = pytest.fixture(_default_device, name="cramped")

"""Runs a piece of a test in a Python of its own, and builds mock drivers."""

import os
import shutil
import subprocess
import sys
import textwrap

import pytest

_IMPORTS = "import numpy as np, gcbackend as gcb; from support.plans import incremented\n"


def start_python(code, device="", **variables):
    path = os.pathsep.join(sys.path)
    return subprocess.Popen(
        [sys.executable, "-c", _IMPORTS + textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": path, "GCBACKEND_DEVICE": device} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """What the process printed. It must exit with status 0 and nothing on stderr."""
    try:
        output, errors = process.communicate(timeout=120)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, ""), f"status {process.returncode}: {errors}"
    return output.strip()


def run_python(code, device="", **variables):
    return finish(start_python(code, device, **variables))


def build_library(source, folder):
    if sys.platform != "linux" or sys.maxsize < 1 << 32 or not shutil.which("c++"):
        pytest.skip("the mock needs 64-bit Linux and a C++ compiler")
    library = folder / f"{source.stem}.so"
    flags = "-std=c++17", "-shared", "-fPIC", "-Wl,-Bsymbolic"
    subprocess.run(["c++", *flags, source, "-o", library, "-ldl"], check=True)
    return library

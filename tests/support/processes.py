"""Runs a piece of a test in a Python of its own."""

import os
import subprocess
import sys
import textwrap

_IMPORTS = "import numpy as np, gcbackend as gcb; from support.plans import incremented\n"


def run_python(code, device="", **variables):
    """What the code printed. It must exit with status 0 and nothing on stderr."""
    path = os.pathsep.join(sys.path)
    done = subprocess.run(
        [sys.executable, "-c", _IMPORTS + textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": path, "GCBACKEND_DEVICE": device} | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, ""), f"status {done.returncode}: {done.stderr}"
    return done.stdout.strip()

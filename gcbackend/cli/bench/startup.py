"""The time from starting a new Python process to its first result."""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The process reports its own time, since leaving takes some libraries a good while.
_SCRIPT = """
import io, sys, time
import numpy as np
x = np.load(io.BytesIO(sys.stdin.buffer.read()))
{program}
finished, reply = time.time(), io.BytesIO()
np.savez(reply, result=result, finished=finished)
sys.stdout.buffer.write(reply.getvalue())
"""
# Where gcbackend, NVIDIA's driver and Mesa's keep their shaders.
_CACHES = ("GCBACKEND_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH", "MESA_SHADER_CACHE_DIR")


class NewProcess:
    """Runs a program that makes the array `result` from the array `x`, with `sys.argv`.

    The paths of `files` follow the arguments. A `cold` process finds no shader cached.
    """

    def __init__(
        self, program: str, *arguments: str, files: Sequence[bytes] = (), cold: bool = False
    ) -> None:
        self._files, self._is_cold = files, cold
        self._command = [sys.executable, "-c", _SCRIPT.format(program=program), *arguments]
        # Of the latest call.
        self.seconds = 0.0

    def __call__(self, x: NDArray[Any]) -> NDArray[Any]:
        request = io.BytesIO()
        np.save(request, x)
        with tempfile.TemporaryDirectory() as folder:
            command = self._command.copy()
            for number, contents in enumerate(self._files):
                (path := Path(folder, f"file_{number}")).write_bytes(contents)
                command.append(str(path))
            variables = os.environ | dict.fromkeys(_CACHES if self._is_cold else (), folder)
            started = time.time()
            process = subprocess.run(
                command, input=request.getvalue(), capture_output=True, env=variables
            )
        if process.returncode:
            last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ChildProcessError(f"the new process failed ({process.returncode}): {last_line}")
        reply = np.load(io.BytesIO(process.stdout))
        self.seconds = float(reply["finished"]) - started
        return np.asarray(reply["result"])

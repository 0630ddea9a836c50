"""The `gcbackend` command. Each module's `add_parser` sets `run`, which gives the exit status."""

import argparse
import errno
import os
import sys
from collections.abc import Sequence

from gcbackend.cli import bench, compile, demo, devices, install_swiftshader, tune
from gcbackend.core.errors import DeviceError, ShaderError

_COMMANDS = (devices, demo, install_swiftshader, bench, tune, compile)
_REFUSALS = (ValueError, TypeError, IndexError, OSError, MemoryError, DeviceError)
_FAILED = 1
# As a shell reports SIGINT and SIGPIPE.
_INTERRUPTED = 130
_READER_GONE = 141


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        try:
            return _run(arguments)
        finally:
            print(end="", flush=True)
    except OSError as error:
        if not _reader_has_left(error):
            raise
        # Python flushes again at exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _READER_GONE


def _run(arguments: Sequence[str] | None) -> int:
    parser = argparse.ArgumentParser(
        "gcbackend", description="Tensor and image kernels for any GPU."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(subparsers)
    args = parser.parse_args(arguments)
    try:
        return int(args.run(args))
    except ShaderError as error:  # It begins with file:line, for editors and build tools.
        print(error, file=sys.stderr)
    except _REFUSALS as error:
        if _reader_has_left(error):
            raise
        print(f"gcbackend: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return _INTERRUPTED
    return _FAILED


def _reader_has_left(error: Exception) -> bool:
    # Windows reports a closed pipe as EINVAL. The same error for a bad path names that path.
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)

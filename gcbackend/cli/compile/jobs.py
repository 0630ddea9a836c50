"""What each SOURCE stands for, and compiling many at once."""

import argparse
import difflib
import os
import re
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from gcbackend.cli.compile.calls import record_call
from gcbackend.cli.compile.catalogue import built_ins
from gcbackend.compiler import Program
from gcbackend.compiler.flatten import INCLUDES, SHADERS, Flattened
from gcbackend.compiler.program import translate
from gcbackend.core.plan import Shader

_CLASS_NAME = re.compile(r"[\w.]+:\w+")
_BAR_WIDTH = 40


class Job(NamedTuple):
    """`name` names the output. `own` is a user's file; without one the shader is ours."""

    name: str
    shader: Shader
    own: Path | None = None


class Result(NamedTuple):
    name: str
    program: Program
    files: Sequence[Path]


def jobs_for(source: str, args: argparse.Namespace) -> list[Job]:
    if os.path.exists(source):
        return [Job(Path(source).name, Shader(source), Path(source))]
    if _CLASS_NAME.fullmatch(source):
        return numbered(source.partition(":")[2], record_call(source, args).shaders)
    if source in built_ins():
        return [Job(source, built_ins()[source])]
    close = difflib.get_close_matches(source, built_ins())
    hint = f"did you mean {', '.join(close)}?" if close else "--list names the built-ins"
    raise ValueError(f"{source}: no such file, built-in or module:Class; {hint}")


def numbered(name: str, shaders: Sequence[Shader]) -> list[Job]:
    """Jobs for the shaders of one call."""
    return [Job(f"{name}-{n}" if n > 1 else name, shader) for n, shader in enumerate(shaders, 1)]


def compile_all(jobs: Sequence[Job], args: argparse.Namespace) -> list[Result]:
    """Threads suffice, since glslang runs without the GIL. The first job's error is raised."""
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        futures = [pool.submit(_compile, job, args) for job in jobs]
        if len(jobs) > 1 and sys.stderr.isatty():
            _show_progress(as_completed(futures), len(jobs))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def _compile(job: Job, args: argparse.Namespace) -> Result:
    given = (define.partition("=") for define in args.defines)
    defines = dict(job.shader.defines) | {name: value for name, _, value in given}
    shader = job.shader._replace(defines=tuple(defines.items()))
    # A user's common.glsl must win in their file, and lose in ours.
    folders = [*args.folders, INCLUDES] if job.own else [INCLUDES, *args.folders]
    source = Flattened(job.own or SHADERS / shader.path, shader, folders)
    return Result(job.name, translate(source, args.target, optimize=args.optimize), source.files)


def _show_progress(steps: Iterable[object], total: int) -> None:
    for done, _ in enumerate(steps, 1):
        bar = "#" * (_BAR_WIDTH * done // total)
        print(f"\r[{bar:{_BAR_WIDTH}}] {done}/{total}", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)

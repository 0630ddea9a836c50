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

from gcbackend.cli.compile.calls import is_model, record_call
from gcbackend.cli.compile.catalogue import built_ins
from gcbackend.cli.compile.recording import Recording
from gcbackend.compiler import Program
from gcbackend.compiler.executables import Executable
from gcbackend.compiler.flatten import INCLUDES, SHADERS, Flattened
from gcbackend.compiler.glslang import Glslang
from gcbackend.compiler.program import translate
from gcbackend.core.plan import Variant

_CLASS_NAME = re.compile(r"[\w.]+:\w+")
_BAR_WIDTH = 40


class Job(NamedTuple):
    name: str
    shader: Variant
    # The user's shader file, if the shader is not one of ours.
    own: Path | None = None
    # The files of the user's call.
    files: Sequence[Path] = ()


class Result(NamedTuple):
    name: str
    program: Program
    files: Sequence[Path]


def jobs_for(source: str, args: argparse.Namespace) -> list[Job]:
    if os.path.exists(source):
        return [Job(Path(source).name, Variant(source), Path(source))]
    if _CLASS_NAME.fullmatch(source):
        return jobs_of_call(source, record_call(source, args))
    if source in built_ins():
        return [Job(source, built_ins()[source])]
    close = difflib.get_close_matches(source, built_ins())
    hint = f"did you mean {', '.join(close)}?" if close else "--list names the built-ins"
    raise ValueError(f"{source}: no such file, built-in or module:Class; {hint}")


def jobs_of_call(operation: str, recording: Recording) -> list[Job]:
    """One job for each shader of a call."""
    name = Path(operation).stem if is_model(operation) else operation.rpartition(":")[2]
    return [
        Job(f"{name}-{n}" if n > 1 else name, shader, files=recording.files)
        for n, shader in enumerate(recording.shaders, 1)
    ]


def compile_all(jobs: Sequence[Job], args: argparse.Namespace) -> list[Result]:
    """Threads suffice, since glslang runs without the GIL. The first job's error is raised."""
    compiler = None if args.compiler is None else _find_compiler(args.compiler)
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        futures = [pool.submit(_compile, job, args, compiler) for job in jobs]
        if len(jobs) > 1 and sys.stderr.isatty():
            _show_progress(as_completed(futures), len(jobs))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def _find_compiler(program: str) -> Glslang:
    if compiler := Executable.named(program):
        return compiler
    raise ValueError(f"--compiler {program}: no such program; name a glslang or a glslc")


def _compile(job: Job, args: argparse.Namespace, compiler: Glslang | None) -> Result:
    given = (define.partition("=") for define in args.defines)
    defines = dict(job.shader.defines) | {name: value for name, _, value in given}
    shader = job.shader._replace(defines=tuple(defines.items()))
    # A user's common.glsl must win in their file, and lose in ours.
    folders = [*args.folders, INCLUDES] if job.own else [INCLUDES, *args.folders]
    source = Flattened(job.own or SHADERS / shader.path, shader, folders)
    program = translate(source, args.target, optimize=args.optimize, compiler=compiler)
    return Result(job.name, program, list(dict.fromkeys([*source.files, *job.files])))


def _show_progress(steps: Iterable[object], total: int) -> None:
    for done, _ in enumerate(steps, 1):
        bar = "#" * (_BAR_WIDTH * done // total)
        print(f"\r[{bar:{_BAR_WIDTH}}] {done}/{total}", end="", file=sys.stderr, flush=True)
    print(file=sys.stderr)

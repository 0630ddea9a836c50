"""Carry out `gcbackend compile`: work out the jobs, compile them, and write every file."""

import argparse
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from gcbackend.cli.compile import outputs, plans
from gcbackend.cli.compile.calls import parse_limits, record_call
from gcbackend.cli.compile.catalogue import built_ins
from gcbackend.cli.compile.jobs import Job, Result, compile_all, jobs_for, jobs_of_call

Files = Iterator[tuple[Path, bytes]]


def run(args: argparse.Namespace) -> int:
    if args.list:
        print(*built_ins(), sep="\n")
    elif args.plan:
        _export_plan(args)
    else:
        _compile_sources(args)
    return 0


def _compile_sources(args: argparse.Namespace) -> None:
    if args.all:
        jobs = [Job(name, shader) for name, shader in built_ins().items()]
    else:
        jobs = [job for source in args.sources for job in jobs_for(source, args)]
    if not jobs:
        raise ValueError("an empty input needs no shader: give a --shape that has elements")
    results = compile_all(jobs, args)
    output = args.output or ""
    if not output or output.endswith(("/", os.sep)) or os.path.isdir(output) or len(jobs) > 1:
        paths = _paths_in_folder(results, args)
    else:
        paths = [Path(output)]
    _write(list(_shader_files(results, paths, args)), results)


def _export_plan(args: argparse.Namespace) -> None:
    recording = record_call(args.plan, args)
    results = compile_all(jobs_of_call(args.plan, recording), args)
    paths = _paths_in_folder(results, args)
    shaders = {
        shader: (path.name, result.program)
        for shader, path, result in zip(recording.shaders, paths, results, strict=True)
    }
    plan = {
        "schema": plans.SCHEMA,
        "operation": args.plan,
        "target": args.target,
        "limits": asdict(parse_limits(args)),
        **({"tuning": args.tuning} if args.tuning else {}),
        **plans.describe(recording, shaders),
    }
    others = [("plan.json", outputs.as_json(plan)), *plans.table_files(recording)]
    files = [(Path(args.output, name), data) for name, data in others]
    _write([*_shader_files(results, paths, args), *files], results)


def _paths_in_folder(results: Sequence[Result], args: argparse.Namespace) -> list[Path]:
    folder = Path(args.output or ".")
    if folder == outputs.STANDARD_OUTPUT or (folder.exists() and not folder.is_dir()):
        raise ValueError(f"there are several files to write, so -o must be a folder, not {folder}")
    return [folder / (result.name + outputs.suffix(args.target, args.format)) for result in results]


def _shader_files(
    results: Sequence[Result], paths: Sequence[Path], args: argparse.Namespace
) -> Files:
    pairs = list(zip(paths, results, strict=True))
    for path, (name, program, _) in pairs:
        as_c = args.format == "c"
        yield path, outputs.c_array(program.code, args.target, name, path) if as_c else program.code
    if args.reflect:
        each = {path.name: result.program.reflection.as_json() for path, result in pairs}
        yield args.reflect, outputs.as_json(each[paths[0].name] if len(pairs) == 1 else each)
    if args.depfile:
        yield args.depfile, outputs.depfile((path, result.files) for path, result in pairs)


def _write(files: Sequence[tuple[Path, bytes]], results: Sequence[Result]) -> None:
    outputs.write_all(files, {file for result in results for file in result.files})

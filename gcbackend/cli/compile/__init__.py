"""`gcbackend compile`: shaders and plans for programs in other languages."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from gcbackend.compiler import TARGET_ENVS
from gcbackend.core.tuning import ROWS


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "compile",
        help="compile shaders, or export an operation's plan; needs no device",
        description="Compile compute shaders to SPIR-V or to flattened GLSL ES 3.10.",
    )
    what = parser.add_argument_group("what to compile").add_argument
    what("sources", nargs="*", metavar="SOURCE", help="a file, a built-in's name or module:Class")
    what("--list", action="store_true", help="print the built-ins' names")
    what("--all", action="store_true", help="compile every built-in")
    what(
        "--plan",
        metavar="OP",
        help="export a function, module:Class, module:function or model.onnx as plan.json",
    )
    _add_compiler_options(parser.add_argument_group("compiling").add_argument)
    _add_output_options(parser.add_argument_group("output").add_argument)
    _add_call_options(parser.add_argument_group("the call, for --plan and classes").add_argument)
    parser.set_defaults(run=partial(_run, parser))


def _add_compiler_options(add: Callable[..., object]) -> None:
    add("--target", "--target-env", choices=TARGET_ENVS, default=TARGET_ENVS[0])
    add("-D", dest="defines", **_repeated("NAME[=VALUE]"), help="define a macro")
    add("-I", dest="folders", **_repeated("DIR"), type=Path, help="look for includes here")
    add("-O", dest="optimize", action="store_true", help="optimise SPIR-V for speed")
    add("--compiler", metavar="PROGRAM", help="a glslang or glslc, in place of the bundled one")


def _add_output_options(add: Callable[..., object]) -> None:
    add("-o", dest="output", metavar="OUT", help="a file, - for stdout, or a folder for several")
    add("--format", choices=("bin", "c"), default="bin", help="the code itself, or a C array")
    add("--reflect", type=Path, metavar="FILE", help="describe bindings and parameters as JSON")
    add("--depfile", type=Path, metavar="FILE", help="list the files read, for Make or Ninja")


def _add_call_options(add: Callable[..., object]) -> None:
    add("--shape", **_repeated("N,N,..."), help="an input's shape; once for each input")
    add("--dtype", **_repeated("DTYPE"), help="for all inputs or once for each (default float32)")
    add("--quantization", metavar="SCALE[,ZERO_POINT]", help="the first input's quantization")
    add("--border", help="short for --arg border=BORDER")
    add("--arg", **_repeated("NAME=VALUE"), help="any other argument, such as axes=0,2,3,1")
    add("--limits", default="minimum", help="minimum (the default), or NAME=VALUE,... to change it")
    add("--tuning", choices=ROWS, help="the family of GPU to plan for (default nvidia)")


def _repeated(metavar: str) -> dict[str, Any]:
    return {"action": "append", "default": [], "metavar": metavar}


def _run(parser: argparse.ArgumentParser, args: argparse.Namespace) -> int:
    if sum(map(bool, (args.sources, args.list, args.all, args.plan))) != 1:
        parser.error("give one of: SOURCE..., --list, --all, --plan OP")
    if args.plan and not (args.output and (args.shape or args.plan.endswith(".onnx"))):
        parser.error("--plan needs -o DIR, and --shape for all but a model")
    if args.all and not args.output:
        parser.error("--all needs -o DIR")

    from gcbackend.cli.compile.command import run

    return run(args)

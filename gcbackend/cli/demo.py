"""`gcbackend demo`: a pipeline of moves and filters on a picture, checked against the reference."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import gcbackend as gcb
from gcbackend.cli.pictures import Picture, draw_test_card, read_picture, write_side_by_side

# Each step takes the result of the one before.
_STEPS: dict[str, Callable[[Any], Any]] = {
    "upload": lambda picture: gcb.asarray(picture),
    "gather: swap red and blue": lambda x: gcb.gather(x, [2, 1, 0, 3][: x.shape[2]], axis=2),
    "permute to planes": lambda x: gcb.permute(x, (2, 0, 1)),
    "split the planes": lambda x: gcb.split(x, len(x)),
    "gaussian 5x5 on each": lambda planes: [gcb.gaussian(x, 5, layout="CHW") for x in planes],
    "concat the planes": lambda planes: gcb.concat(planes),
    "permute to pixels": lambda x: gcb.permute(x, (1, 2, 0)),
    "download": lambda x: x.numpy(),
}


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("demo", help="run a pipeline on a picture, and check it")
    parser.add_argument(
        "image", nargs="?", type=Path, metavar="IMAGE", help="a PNG or JPEG (default: a test card)"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("demo-output"),
        metavar="DIR",
        help="the folder for the before-and-after picture (default: %(default)s)",
    )
    parser.add_argument("--device", metavar="SPEC", help="as `gcbackend devices` lists them")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    before = read_picture(args.image) if args.image else draw_test_card()
    path = _output_path(args.image, args.output)
    device = gcb.device(args.device)
    height, width, channels = before.shape
    print(f"device: {device.name} ({device.spec})")
    print(f"picture: {args.image or 'test card'}, {width}x{height}, {channels} x {before.dtype}\n")

    _run_steps(before, device)  # The first run compiles the shaders.
    after, times = _run_steps(before, device)
    for step, seconds in times.items():
        print(f"  {step:26} {seconds * 1e3:9.3f} ms")

    expected, _ = _run_steps(before, gcb.device("reference"))
    if wrong := np.count_nonzero(after != expected):
        raise gcb.DeviceError(
            f"{wrong} of {after.size} values differ from the reference; "
            "please report this, with the output of `gcbackend devices`"
        )
    print("\nThe result matches the reference exactly.")
    write_side_by_side(path, before, after)
    print(f"Before and after: {path}")
    return 0


def _output_path(image: Path | None, folder: Path) -> Path:
    path = folder / f"{image.stem if image else 'test-card'}-before-after.png"
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; -o takes a folder")
    if image and path.exists() and path.samefile(image):
        raise ValueError(f"{path} is the input itself; choose another folder with -o")
    return path


def _run_steps(picture: Picture, device: gcb.Device) -> tuple[Picture, dict[str, float]]:
    value, times = picture, {}
    with device:
        for name, step in _STEPS.items():
            start = time.perf_counter()
            value = step(value)
            device.synchronize()
            times[name] = time.perf_counter() - start
    return value, times

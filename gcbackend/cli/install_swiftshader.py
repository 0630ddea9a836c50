"""`gcbackend install-swiftshader`."""

import argparse
from typing import Any

from gcbackend.runtime.vulkan import swiftshader


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "install-swiftshader", help="install a software Vulkan driver for this user, without root"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    print(f"SwiftShader is installed in {swiftshader.install_swiftshader()}")
    return 0

"""Installs SwiftShader in this Python environment, unless it is there or the machine has a GPU."""

import sys

import gcbackend as gcb
from gcbackend.runtime.device import Rank
from gcbackend.runtime.vulkan import swiftshader


def main() -> None:
    if swiftshader.find():
        return
    adapters = [adapter for adapter in gcb.devices() if adapter.kind == "vulkan"]
    if any(adapter._rank < Rank.SOFTWARE for adapter in adapters):
        return
    print("No GPU was found; installing SwiftShader, a software Vulkan driver.", file=sys.stderr)
    try:
        swiftshader.install_swiftshader(swiftshader.environment_folder())
    except gcb.DeviceError as error:
        if not adapters:
            sys.exit(f"gcbackend: {error}")
        print(f"It could not be installed, so {adapters[0].name} is used.", file=sys.stderr)


if __name__ == "__main__":
    main()

"""Runs on a target: `probe.py API CALL...` prints a line of JSON for the device and for each call.

The kernel under the driver does nothing, so shaders are compiled and never run.
"""

import json
import resource
import sys
import time
from typing import Any

from calls import CALLS, for_small_calls

import gcbackend as gcb
from gcbackend.core.plan import Variant
from gcbackend.runtime import vulkan

# Of processor time, after which a compiler is taken to hang.
_PATIENCE_SECONDS = 120


def main(api: str, *names: str) -> None:
    # Under qemu the extension module comes from another copy of the package, and these need it.
    vulkan.__path__ += [f"{path}/gcbackend/runtime/vulkan" for path in sys.path]
    from gles_statistics import GlesStatistics
    from vulkan_statistics import VulkanStatistics

    statistics = GlesStatistics() if api == "gles" else VulkanStatistics()
    usual = gcb.device(api)
    if usual._adapter._driver.family == "software":
        sys.exit(f"the target's driver did not open, and {usual.name} did")
    lowered = gcb.device(api, tuning=for_small_calls(usual._target.tuning))
    for device in (usual, lowered):
        statistics.watch(device._backend)
    print(json.dumps({"device": usual.name}), flush=True)

    seen: set[Variant] = set()
    for name in names:
        call = CALLS[name]
        device = lowered if call.is_small else usual
        built = device._backend.built = set()
        start = time.process_time()
        _limit_processor_time(start + _PATIENCE_SECONDS)
        result: dict[str, Any] = {"call": name}
        try:
            with device:
                call.function(*(gcb.Tensor(info, device) for info in call.inputs))
                device.synchronize()
        except Exception as error:
            result["error"] = f"{type(error).__name__}: {error}"
        else:
            result["seconds"] = time.process_time() - start
            result["figures"] = statistics.collect(device._backend, built - seen)
            seen |= built
        print(json.dumps(result), flush=True)


def _limit_processor_time(seconds: float) -> None:
    hard = resource.getrlimit(resource.RLIMIT_CPU)[1]
    resource.setrlimit(resource.RLIMIT_CPU, (round(seconds), hard))


if __name__ == "__main__":
    main(*sys.argv[1:])

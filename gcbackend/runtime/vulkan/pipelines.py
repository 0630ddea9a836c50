"""Builds pipelines, and keeps what the driver compiled for each in the disk cache.

Each pipeline has a cache of its own, so a process reads only what it uses, and processes have
nothing to merge.
"""

import hashlib
import struct
from contextlib import suppress
from typing import NamedTuple, Self

from gcbackend.compiler import cache
from gcbackend.core.errors import RefusedShaderError
from gcbackend.runtime.vulkan import _native, float_modes

# VkPipelineCacheHeaderVersionOne: its length, its version, vendor, device, and the cache's UUID.
_HEADER = struct.Struct("<4I16s")
# A larger entry would push too many others out.
_MOST_BYTES = cache.MAX_FOLDER_BYTES // 2


class Builder(NamedTuple):
    """For one device and driver."""

    driver_name: str
    modes: tuple[float_modes.Mode, ...]
    # What the driver's cache data must begin with.
    header: bytes
    key: str

    @classmethod
    def of(
        cls, facts: "_native.Facts", driver_name: str, modes: tuple[float_modes.Mode, ...]
    ) -> Self:
        ids = facts["vendor_id"], facts["device_id"], facts["cache_uuid"]
        header = _HEADER.pack(_HEADER.size, 1, *ids)
        # Drivers have kept their UUID across versions and word sizes whose data differ.
        versions = driver_name, facts["driver_id"], facts["driver_version"], facts["identity"]
        key = cache.key_of("pipeline", header, *versions, struct.calcsize("P"))
        return cls(driver_name, modes, header, key)

    def build(self, context: _native.Context, code: bytes, bindings: int) -> _native.Pipeline:
        spirv = float_modes.with_modes(code, self.modes)
        key = cache.key_of(self.key, bindings, hashlib.sha256(spirv).digest())
        # A driver trusts these bytes. The disk cache has checked their owner and their checksum.
        if (saved := cache.load(key)) and self._fits(saved):
            with suppress(RefusedShaderError):
                return context.build_pipeline(spirv, bindings, saved)
        pipeline = context.build_pipeline(spirv, bindings, b"")
        if self._fits(data := pipeline.cache_data()):
            cache.store(key, data)
        return pipeline

    def refusal(self, result: str, path: str) -> RefusedShaderError:
        message = f"the Vulkan driver of {self.driver_name} refused this shader: {result}"
        return RefusedShaderError(message, path)

    def _fits(self, data: bytes) -> bool:
        """Software drivers give only a header, which is not worth a file."""
        return data.startswith(self.header) and _HEADER.size < len(data) <= _MOST_BYTES

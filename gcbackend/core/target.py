"""All that a plan may know of the device that will run it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gcbackend.core.limits import Limits
from gcbackend.core.tuning import DEFAULT, Tuning


class Traits(NamedTuple):
    """What shaders are told about a driver. Each true one is defined, in capitals."""

    # SwiftShader takes up to a minute to compile a shader whose loops are unrolled.
    keep_loops: bool = False
    # NVIDIA's GLES compiler inlines a long function only if one place calls it. Otherwise the
    # arrays that its arguments index end up in memory, as they do in a very long loop.
    inlines_little: bool = False
    # packHalf2x16 rounds to nearest even, subnormals too. No specification promises that.
    exact_float16_pack: bool = False
    # Shaders may compute in float16, which is an optional feature.
    float16_arithmetic: bool = False
    # GLES shaders have `fma` and `precise` from this extension, as Vulkan's always do.
    gpu_shader5: bool = False
    # Subgroups of 32 invocations multiply 16x16 matrices of float16, and sum in float32.
    cooperative_matrices: bool = False


@dataclass(frozen=True, eq=False)
class Target:
    """Every call looks up its plan by this, so it is hashed by identity."""

    limits: Limits
    traits: Traits = Traits()  # noqa: RUF009 (immutable)
    tuning: Tuning = DEFAULT

    @cached_property
    def alignment(self) -> int:
        """Moving a view by a multiple of this changes nothing in a plan but its bindings."""
        return max(self.limits.offset_alignment, self.tuning.gpu.sector_bytes)

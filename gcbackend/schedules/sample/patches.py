"""Large 8-bit results of linear warps and maps, in patches. See `shaders/sample/patches.glsl`."""

import math
from typing import NamedTuple

from gcbackend.core.integers import ceil_div, divisor
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Parameter, Variant
from gcbackend.core.target import Target
from gcbackend.core.view import View
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample import views
from gcbackend.schedules.sample.kernel import SampleKernel, SamplePass
from gcbackend.schedules.sample.sampler import Defines
from gcbackend.schedules.sample.sampling import Arithmetic, Sampling
from gcbackend.schedules.sample.tiles import SampleTile
from gcbackend.schedules.sample.views import PIXEL, ROW

# So many pixels fill whole words, whatever their channels.
_RUN = WORD_BYTES
# Every device has room for it beside a relay, and the shader's rough addresses still round rightly.
_LARGEST_FOOTPRINT = 15_000


class _Shape(NamedTuple):
    height: int
    width: int
    group_size: int
    stack: int
    # For `footprint.glsl`, or none.
    staging: Defines


class Patches(NamedTuple):
    shader: Variant
    # How many cover a plane.
    down: int
    across: int
    # A workgroup makes the same patch of so many planes, which share its positions and weights.
    planes_a_group: int

    def groups(self, planes: range) -> int:
        return ceil_div(len(planes), self.planes_a_group) * self.down * self.across

    @property
    def parameters(self) -> dict[str, Parameter]:
        return {
            "by_across": divisor(self.across),
            "by_down": divisor(self.down),
            "planes_a_group": self.planes_a_group,
        }


def choose_patches(
    target: Target, sampling: Sampling, kernel: SampleKernel, source: View
) -> Patches | None:
    """None if they do not suit this work."""
    tuning, result, sampler = target.tuning.sample, sampling.result, sampling.sampler
    if kernel.dest.size < tuning.smallest_patched_bytes or not _has_quads(sampling, source, kernel):
        return None
    staged = _staged(target, sampling, source, kernel.group_size) if sampler.is_affine else None
    width, group = tuning.patch_width, kernel.group_size
    shape = staged or _Shape(group * _RUN // width, width, group, tuning.patch_stack, {})
    down, across = ceil_div(result.height, shape.height), ceil_div(result.width, shape.width)
    is_too_wide = across * shape.width > result.width * tuning.most_patch_overhang
    if is_too_wide or shape.height > result.height:
        return None
    planes = 1
    if not staged and sampler.pictures is None:
        spare = result.planes * down * across // tuning.fewest_patches
        planes = max(min(tuning.most_shared_planes, result.planes, spare), 1)
    size = f"ivec2({shape.width}, {shape.height})"
    defines = {"PATCH": size, "GROUP_SIZE": shape.group_size, **shape.staging}
    # A workgroup covers whole rows of its patch. A taller stack would leave out their right ends.
    rows = shape.group_size * _RUN // shape.width
    tile = SampleTile(result.channels, _RUN, 1, math.gcd(shape.stack, rows))
    return Patches(kernel.variant(SamplePass.IN_PATCHES, tile, defines), down, across, planes)


def _has_quads(sampling: Sampling, source: View, kernel: SampleKernel) -> bool:
    """Whether each pixel's taps are two pairs of neighbours in memory, with integer weights."""
    sampler, image = sampling.sampler, sampling.source
    return (
        not sampler.upright
        and sampling.arithmetic is Arithmetic.NARROW_MEAN
        and sampling.border not in (Border.WRAP, Border.UNDEFINED)
        and image.channels <= views.FEW_CHANNELS
        and min(image.height, image.width) > 1
        and source.strides[ROW] >= 0
        and all(
            views.is_interleaved(view) and view.strides[PIXEL] == image.channels
            for view in (source, kernel.dest)
        )
    )


def _staged(target: Target, sampling: Sampling, source: View, largest_group: int) -> _Shape | None:
    """The largest patch whose footprint fits shared memory at any angle. See `footprint.glsl`."""
    tuning, skew = target.tuning.sample, source.strides[ROW] % VECTOR_BYTES
    channels = sampling.source.channels
    *larger, smallest = tuning.staged_patches
    for height, width in [*(x for x in larger if x[0] <= sampling.result.height), smallest]:
        side = math.ceil(math.hypot(height, width)) + 2
        # A row may start anywhere in a vector, and if it is skewed, elsewhere than the one before.
        vectors = ceil_div(side * channels + VECTOR_BYTES - 1, VECTOR_BYTES)
        words = (vectors + bool(skew)) * VECTOR_BYTES // WORD_BYTES
        words += min((each - words) % 32 for each in tuning.staged_pitches)
        pitch = words * WORD_BYTES + skew % WORD_BYTES
        if side * pitch <= min(tuning.footprint_bytes, _LARGEST_FOOTPRINT):
            wanted = max(height * width // tuning.staged_pixels, target.tuning.gpu.subgroup_size)
            group = min(wanted, largest_group)
            runs = height * width // (group * _RUN)
            most = max(tuning.most_words_at_once // channels, 1)
            staging = {
                "FOOTPRINT": side,
                "STAGED_PITCH": pitch,
                "SKEWED": bool(skew),
                "RUNS_AT_ONCE": max(n for n in range(1, most + 1) if runs % n == 0),
            }
            return _Shape(height, width, group, tuning.turned_stack, staging)
    return None

"""The part of a sampler's plan that does not depend on the source's size and offset."""

from enum import IntEnum
from functools import lru_cache

from gcbackend.core.bindings import bind
from gcbackend.core.plan import WORD_BYTES, Parameter, Variant
from gcbackend.core.target import Target
from gcbackend.core.view import View
from gcbackend.schedules.builder import largest_group
from gcbackend.schedules.images import Image
from gcbackend.schedules.sample import variants, views
from gcbackend.schedules.sample.sampler import Defines
from gcbackend.schedules.sample.sampling import Rescaling, SampleWindow
from gcbackend.schedules.sample.tiles import SampleTile, choose_tile, is_regular
from gcbackend.schedules.sample.views import CHANNEL, PICTURE, PIXEL, PLANE, ROW

DefinePairs = tuple[tuple[str, int | str], ...]


class SamplePass(IntEnum):
    DIRECT = 0
    ACCUMULATE = 1
    FINISH = 2
    IN_PATCHES = 3


class SampleKernel:
    """Shaders, and the parameters and binding that all their launches share. See `kernel_for`.

    `source` is from `views.any_crop`, and `outer` is `dest` with its margin. `defines` are the
    sampler's and its values', and `sharing` its `tile_defines`. `by_channel` says that a constant,
    an expression or an input varies with the channel or the picture. The last two arguments are
    `choose_tile`'s.
    """

    def __init__(
        self,
        target: Target,
        window: SampleWindow,
        result: Image,
        source: View,
        dest_buffer: int,
        dest: View,
        outer: View,
        defines: DefinePairs,
        sharing: DefinePairs,
        by_channel: bool,
        shrinkage: int,
        cost: int,
    ) -> None:
        dest, tuning = views.as_images(dest, result), target.tuning.sample
        self._window, self._source, self._tuning = window, source, tuning
        self.dest, self.dest_origin = dest, views.origin(dest)
        height, width = outer.shape[result.height_axis : result.width_axis + 1]
        self.outer = views.as_images(outer, result._replace(height=height, width=width))
        self.written = bind(dest_buffer, *outer.extent, target.limits)
        self.group_size = largest_group(tuning.group_size, target.limits)
        # Unless a plane's channel or picture matters, any number of channels shares one shader.
        knows_pictures = by_channel or not all(map(views.has_even_planes, (source, dest)))
        self._defines = {
            "GROUP_SIZE": self.group_size,
            "CHANNELS": result.channels,
            "PLANAR_CHANNELS": result.planar_channels if knows_pictures else 1,
            **variants.window_defines(window, tuning),
            **dict(defines),
        }
        self.parameters: dict[str, Parameter] = {
            **(window.rescaling or Rescaling())._asdict(),
            "taps": window.taps[::-1],
            "output_size": (result.width, result.height),
            "source_strides": _strides(source, knows_pictures),
            "dest_strides": _strides(dest, knows_pictures),
        }

        # The rest is for the direct pass.
        sector = target.tuning.gpu.sector_bytes
        self.is_coalesced = _has_close_pixels(source, sector) and _can_store(dest, sector)
        self.tile = tile = choose_tile(window, source, dest, tuning, shrinkage, cost, bool(sharing))
        self.shader = self.variant(SamplePass.DIRECT, tile, dict(sharing if tile.rows > 1 else ()))
        self.tiles_a_plane = tile.count_in_plane(result)
        # In a relay, each group starts by repeating the last tiles of the one before.
        is_relay = dict(self.shader.defines)["RELAY"]
        self.tiles_a_group = self.group_size - (tile.stack if is_relay else 0)

    def variant(self, which: SamplePass, tile: SampleTile, further: Defines) -> Variant:
        window = self._window
        defines = {
            **self._defines,
            **variants.tile_defines(tile),
            **variants.load_defines(self._source, tile, is_regular(window, self._tuning)),
            **variants.store_defines(self.dest, self.outer, tile, window.border),
            **further,
        }
        return Variant.of(window.path, PASS=which, **defines)


# The crops of one frame need a few dozen between them, which share a few shaders.
kernel_for = lru_cache(maxsize=512)(SampleKernel)


def _has_close_pixels(view: View, sector_bytes: int) -> bool:
    """Whether going along a row uses a good part of the memory that it touches."""
    channels = view.shape[CHANNEL]
    if channels > views.FEW_CHANNELS and not views.is_interleaved(view):
        return False
    return channels * view.itemsize >= sector_bytes or abs(view.strides[PIXEL]) <= sector_bytes


def _can_store(view: View, sector_bytes: int) -> bool:
    """Whether stores fill their words, which otherwise takes atomics."""
    if not _has_close_pixels(view, sector_bytes):
        return False
    if views.has_runs(view):
        return True
    sizes = view.shape[CHANNEL] * view.itemsize, views.pixel_alignment(view)
    return views.is_interleaved(view) and not any(size % WORD_BYTES for size in sizes)


def _strides(view: View, knows_pictures: bool) -> tuple[int, int, int]:
    """Between pictures, rows and channels. A shader may take each plane for a picture."""
    strides = view.strides
    if view.shape[PLANE] == 1:
        return strides[PICTURE], strides[ROW], strides[CHANNEL]
    return strides[PICTURE if knows_pictures else PLANE], strides[ROW], strides[PLANE]

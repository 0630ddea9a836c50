"""The defines with which a sampler's shader is built. No size, offset or pitch is among them."""

import math
from functools import lru_cache

from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.tuning.sample import SampleTuning
from gcbackend.core.view import View
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample import views
from gcbackend.schedules.sample.sampler import Defines
from gcbackend.schedules.sample.sampling import Sampling
from gcbackend.schedules.sample.tiles import SampleTile, has_constant_stride
from gcbackend.schedules.sample.views import CHANNEL, PIXEL, ROW


def window_defines(sampling: Sampling, tuning: SampleTuning) -> Defines:
    """For `window.glsl` and `arithmetic.glsl`."""
    sampler, image, dtype = sampling.sampler, sampling.source, sampling.dtype
    is_copy = sampler.largest and sampling.taps == 1 and not sampling.rescaling
    is_unrolled = sampling.taps <= tuning.most_unrolled_taps
    if tuning.has_few_registers and not has_constant_stride(sampling, tuning):
        # These windows share no taps, and a run of large ones would all be loaded at once.
        is_unrolled = is_unrolled and sampling.taps <= tuning.most_tiled_taps
    is_unrolled = is_unrolled or sampler.has_fixed_taps
    defines: dict[str, int | str] = {
        "DTYPE": _bits_code(dtype) if is_copy else dtype_code(dtype),
        "CHANNELS": image.channels,
        "QUANTISED": sampling.rescaling is not None,
        "ARITHMETIC": sampling.arithmetic,
        "INTERPOLATES": sampler.interpolates,
        "DROPPED_BITS": sampling.dropped_bits,
        "WEIGHT_BITS": (max(sampler.totals) - 1).bit_length(),
        "TAPS": f"ivec2{sampler.taps[::-1]}" if is_unrolled else "p.taps",
        "BORDER": sampling.border.number,
        "CONTAINED": sampler.contained,
        "NEAR": sampling.border in (Border.REFLECT, Border.REFLECT101)
        and sampler.upright
        and min(image.height, image.width) >= max(sampler.taps),
        **sampler.defines,
    }
    if sampler.stride and has_constant_stride(sampling, tuning):
        defines["STRIDE"] = f"ivec2{sampler.stride[::-1]}"
    return defines


def tile_defines(tile: SampleTile) -> Defines:
    lanes, run, rows, stack, serial = tile
    return {"LANES": lanes, "RUN": run, "ROWS": rows, "STACK": stack, "SERIAL": serial}


def load_defines(view: View, tile: SampleTile, is_regular: bool) -> Defines:
    """For `taps.glsl`. Crops of one image have few answers between them."""
    one_pixel = View(
        view.dtype, (1, 1, 1, 1, view.shape[CHANNEL]), view.strides, view.offset % VECTOR_BYTES
    )
    return _load_defines(one_pixel, tile, is_regular)


@lru_cache(maxsize=256)
def _load_defines(view: View, tile: SampleTile, is_regular: bool) -> Defines:
    cell_bytes, is_interleaved = tile.lanes * view.itemsize, views.is_interleaved(view)
    alignment = views.row_alignment(view)
    is_aligned = tile.lanes != 3 and math.gcd(alignment, view.strides[PIXEL]) % cell_bytes == 0
    is_packed = is_interleaved and (is_aligned or tile.lanes == 3 or cell_bytes <= WORD_BYTES)
    goes_forward = view.strides[PIXEL] >= 0 and (is_interleaved or view.strides[CHANNEL] >= 0)
    has_word_rows = tile.run * tile.rows > 1 and goes_forward and not view.strides[ROW] % WORD_BYTES
    is_shifted = alignment < WORD_BYTES
    return {
        "SOURCE_DTYPE": _bits_code(view.dtype),
        "SOURCE_PIXEL": view.strides[PIXEL],
        "SOURCE_INTERLEAVED": is_interleaved,
        "SOURCE_REVERSED": views.is_reversed(view),
        "SCATTERED": not is_packed,
        "SPLICED": is_packed and not is_aligned,
        "WORD_ROWS": has_word_rows,
        "SHIFTED_ROWS": has_word_rows and is_shifted,
        "STRETCH": is_regular and is_packed and goes_forward and tile.run > 1 and is_shifted,
    }


@lru_cache(maxsize=256)
def store_defines(view: View, tile: SampleTile, border: Border) -> Defines:
    """For `runs.glsl`."""
    is_interleaved = views.is_interleaved(view)
    run_bytes = tile.run * (tile.lanes if is_interleaved else 1) * view.itemsize
    alignment = math.gcd(views.row_alignment(view), tile.run * view.strides[PIXEL], run_bytes)
    unit_bytes = run_bytes if run_bytes in (VECTOR_BYTES // 2, VECTOR_BYTES) else WORD_BYTES
    is_shifted = alignment < WORD_BYTES
    return {
        "DEST_DTYPE": _bits_code(view.dtype),
        "DEST_PIXEL": view.strides[PIXEL],
        "DEST_INTERLEAVED": is_interleaved,
        "DEST_REVERSED": views.is_reversed(view),
        "RAGGED": view.shape[PIXEL] % tile.run != 0 or alignment < unit_bytes,
        "SHIFTED": is_shifted,
        "RELAY": is_shifted and tile.run > 1 and border is not Border.UNDEFINED,
    }


def _bits_code(dtype: DType) -> int:
    """That of the unsigned dtype, so that bits which are only moved share a shader by width."""
    return dtype.itemsize

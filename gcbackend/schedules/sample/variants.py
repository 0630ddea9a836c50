"""The defines with which a sampler's shader is built. No size, offset or pitch is among them."""

import math

from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES
from gcbackend.core.tuning.sample import SampleTuning
from gcbackend.core.view import View
from gcbackend.schedules.borders import Border
from gcbackend.schedules.sample import views
from gcbackend.schedules.sample.sampler import Defines
from gcbackend.schedules.sample.sampling import SampleWindow
from gcbackend.schedules.sample.tiles import SampleTile, has_constant_stride
from gcbackend.schedules.sample.views import CHANNEL, PIXEL, ROW


def window_defines(window: SampleWindow, tuning: SampleTuning) -> Defines:
    """For `window.glsl` and `arithmetic.glsl`."""
    is_copy = window.largest and window.size == 1 and not window.rescaling
    is_unrolled = window.size <= tuning.most_unrolled_taps
    if tuning.has_few_registers and not has_constant_stride(window, tuning):
        # These windows share no taps, and a run of large ones would all be loaded at once.
        is_unrolled = is_unrolled and window.size <= tuning.most_tiled_taps
    is_unrolled = is_unrolled or window.has_fixed_taps
    is_reflected = window.border in (Border.REFLECT, Border.REFLECT101)
    defines: dict[str, int | str] = {
        "DTYPE": _bits_code(window.dtype) if is_copy else dtype_code(window.dtype),
        "QUANTISED": window.rescaling is not None,
        "ARITHMETIC": window.arithmetic,
        "INTERPOLATES": window.interpolates,
        "DROPPED_BITS": window.dropped_bits,
        "WEIGHT_BITS": window.weight_bits,
        "TAPS": f"ivec2{window.taps[::-1]}" if is_unrolled else "p.taps",
        "BORDER": window.border.number,
        "CONTAINED": window.contained,
        "NEAR": is_reflected and window.is_near,
    }
    if window.stride and has_constant_stride(window, tuning):
        defines["STRIDE"] = f"ivec2{window.stride[::-1]}"
    return defines


def tile_defines(tile: SampleTile) -> Defines:
    lanes, run, rows, stack, serial = tile
    return {"LANES": lanes, "RUN": run, "ROWS": rows, "STACK": stack, "SERIAL": serial}


def load_defines(view: View, tile: SampleTile, is_regular: bool) -> Defines:
    """For `taps.glsl`. Crops of one image have few answers between them."""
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


def store_defines(view: View, outer: View, tile: SampleTile, border: Border) -> Defines:
    """For `runs.glsl`. The rows of `outer`, which has the margin too, are cut into runs as well."""
    is_interleaved = views.is_interleaved(view)
    run_bytes = tile.run * (tile.lanes if is_interleaved else 1) * view.itemsize
    starts = map(views.row_alignment, (view, outer))
    alignment = math.gcd(*starts, tile.run * view.strides[PIXEL], run_bytes)
    is_ragged = any(each.shape[PIXEL] % tile.run for each in (view, outer))
    unit_bytes = run_bytes if run_bytes in (VECTOR_BYTES // 2, VECTOR_BYTES) else WORD_BYTES
    is_shifted = alignment < WORD_BYTES
    return {
        "DEST_DTYPE": _bits_code(view.dtype),
        "DEST_PIXEL": view.strides[PIXEL],
        "DEST_INTERLEAVED": is_interleaved,
        "DEST_REVERSED": views.is_reversed(view),
        "RAGGED": is_ragged or alignment < unit_bytes,
        "SHIFTED": is_shifted,
        "RELAY": is_shifted and tile.run > 1 and border is not Border.UNDEFINED,
    }


def _bits_code(dtype: DType) -> int:
    """That of the unsigned dtype, so that bits which are only moved share a shader by width."""
    return dtype.itemsize

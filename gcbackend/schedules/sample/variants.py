"""The shader variant for a sampler and its tiling."""

from gcbackend.core.numbers import DType, dtype_code
from gcbackend.core.plan import VECTOR_BYTES, WORD_BYTES, Shader
from gcbackend.schedules.sample.sampler import Sampler
from gcbackend.schedules.sample.tiles import GROUP_SIZE, Tiling

_Defines = dict[str, int | str]


def sampling_shader(sampler: Sampler, tiling: Tiling, **step_defines: int) -> Shader:
    formula, placements = sampler.formula, (sampler.loaded, sampler.stored)
    is_copy = formula.largest and formula.taps == (1, 1) and not sampler.scales
    knows_pictures = any(placement.needs_pictures for placement in placements)
    defines: _Defines = {
        **{name.upper(): value for name, value in tiling._asdict().items()},
        "GROUP_SIZE": GROUP_SIZE,
        **_load_defines(sampler, tiling),
        **_store_defines(sampler, tiling),
        "DTYPE": _unsigned_code(sampler.dtype) if is_copy else dtype_code(sampler.dtype),
        "CHANNELS": sampler.source.channels,
        "PLANAR_CHANNELS": sampler.source.planar_channels if knows_pictures else 1,
        "QUANTISED": sampler.scales is not None,
        "ARITHMETIC": sampler.arithmetic,
        "INTERPOLATES": formula.interpolates,
        "DROPPED_BITS": sampler.dropped_bits,
        "WEIGHT_BITS": (max(formula.totals) - 1).bit_length(),
        "TAPS": f"ivec2{formula.taps[::-1]}" if sampler.is_unrolled else "p.taps",
        "BORDER": sampler.border.number,
        "FILLS": len(sampler.border.fills),
        "FILL_EVERY": sampler.border.every,
        "CONTAINED": formula.contained,
        "NEAR": formula.upright and min(sampler.source.shape[1:3]) >= max(formula.taps),
        **formula.defines,
        **step_defines,
    }
    # Wider windows would make an undefined border wider too.
    if tiling.rows > 1 and sampler.border.name != "undefined":
        defines |= formula.tile_defines
    snippets = []
    for name, placement in zip(("load_steps", "store_steps"), placements, strict=True):
        if placement.steps:
            defines[name.upper()] = True
            snippets.append(placement.steps.snippet(name))
    return Shader.variant(formula.path, *snippets, **defines)


def _load_defines(sampler: Sampler, tiling: Tiling) -> _Defines:
    loaded = sampler.loaded
    cell_bytes = tiling.lanes * loaded.dtype.itemsize
    # Three lanes are spliced from words, wherever they lie.
    is_aligned = tiling.lanes == 3 or loaded.has_aligned_cells(cell_bytes)
    goes_forward = min(loaded.strides.pixel, loaded.strides.channel) >= 0
    has_word_rows = goes_forward and loaded.row_alignment >= WORD_BYTES
    is_packed = loaded.is_interleaved and is_aligned
    is_regular = sampler.formula.regular and is_packed and goes_forward and tiling.run > 1
    return {
        "STRETCH": is_regular and not has_word_rows,
        "SOURCE": loaded.glsl("p.source_size"),
        "SOURCE_DTYPE": _unsigned_code(loaded.dtype),
        "SCATTERED": not is_packed,
        "WORD_ROWS": tiling.run * tiling.rows > 1 and has_word_rows,
    }


def _store_defines(sampler: Sampler, tiling: Tiling) -> _Defines:
    run_bytes, alignment = tiling.run_bytes(sampler), tiling.run_alignment(sampler)
    unit_bytes = run_bytes if run_bytes in (VECTOR_BYTES // 2, VECTOR_BYTES) else WORD_BYTES
    return {
        "DEST": sampler.stored.glsl("p.output_size"),
        "DEST_DTYPE": _unsigned_code(sampler.stored.dtype),
        "STRANDS": tiling.strands(sampler),
        "RAGGED": sampler.result.width % tiling.run != 0 or alignment < unit_bytes,
        "SHIFTED": alignment < WORD_BYTES,
        "RELAY": tiling.relays(sampler),
    }


def _unsigned_code(dtype: DType) -> int:
    """For bits that are only moved, so that dtypes of one width share a shader."""
    return dtype_code(f"u{dtype.itemsize}")

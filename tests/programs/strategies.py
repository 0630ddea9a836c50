"""Which strategy each launch takes. Only this file looks behind the public API."""

from collections import Counter
from contextlib import contextmanager
from functools import cache
from itertools import product
from unittest import mock

from programs.drawing import ANY, PARTIAL, RAGGED
from programs.generators import MODULES

import gcbackend as gcb

_STENCILS = "ops/weighted_sum", "ops/morphology", "ops/median", "ops/non_maxima", "kernels/user"
_SAMPLERS = "ops/resize", "ops/warp.", "ops/pyr_down", "ops/pool"

# The start of a shader's path, a condition on its defines, and its destinations. A launch counts
# for every row that it meets. SCRATCH says that a plain call's plan has a temporary.
STRATEGIES = {
    "vectors, aligned": ("copy/vectors", "GRAIN == 16", PARTIAL),
    "vectors, spliced": ("copy/vectors", "GRAIN < 16 and ROWS == 1", RAGGED),
    "vectors, several rows": ("copy/vectors", "ROWS > 1", PARTIAL),
    "vectors, fused": ("copy/vectors", "FUSED", PARTIAL),
    "words": ("copy/words", "not RESERVED_WORDS", RAGGED),
    "words, fused": ("copy/words", "FUSED", PARTIAL),
    "words, persistent": ("copy/words", "RESERVED_WORDS", PARTIAL),
    "transpose, aligned": ("copy/transpose", "not HALO", RAGGED),
    "transpose, shifted": ("copy/transpose", "HALO", PARTIAL),
    "transpose, fused": ("copy/transpose", "FUSED", PARTIAL),
    "transpose, gathering": ("copy/transpose", "DEPTH", PARTIAL),
    "transpose, panels": ("copy/transpose", "DEPTH and SCRATCH", ANY),
    "shuffle, aligned": ("copy/shuffle", "DEST_ALIGNED", PARTIAL),
    "shuffle, shifted": ("copy/shuffle", "not DEST_ALIGNED", RAGGED),
    "shuffle, fused": ("copy/shuffle", "FUSED", PARTIAL),
    "shuffle, concat": ("copy/shuffle", "SOURCE_COUNT > 1", PARTIAL),
    "shuffle, split": ("copy/shuffle", "DEST_COUNT > 1", ANY),
    "shuffle, gather": ("copy/gather_picks", "True", ANY),
    "join": ("copy/join", "True", PARTIAL),
    "check_indices": ("copy/check_indices", "True", ANY),
    "map, short rows": ("map/", "CHUNKS == 1", RAGGED),
    "map, long rows": ("map/", "CHUNKS > 1", RAGGED),
    "stencil, direct": (_STENCILS, "not IN_BLOCKS", PARTIAL),
    "stencil, aligned blocks": (_STENCILS, "ROWS and not SHIFTED_STORES", PARTIAL),
    "stencil, shifted blocks": (_STENCILS, "ROWS and SHIFTED_STORES and not PITCH", RAGGED),
    "stencil, skewed blocks": (_STENCILS, "SKEWED and PITCH", PARTIAL),
    "stencil, tall blocks": (_STENCILS, "HOLDS_ROWS and ROWS > 1", PARTIAL),
    "stencil, streamed rows": (_STENCILS, "IN_BLOCKS and not HOLDS_ROWS", PARTIAL),
    "stencil, aligned tiles": (_STENCILS, "IN_TILES and not SHIFTED_STORES", PARTIAL),
    "stencil, shifted tiles": (_STENCILS, "IN_TILES and SHIFTED_STORES", RAGGED),
    "stencil, tiles of pairs": (_STENCILS, "IN_TILES and CAN_PAIR", PARTIAL),
    "stencil, two passes": (_STENCILS, "SCRATCH and LEFT > 4 and not TOP", ANY),
    "stencil, fused": (_STENCILS, "HAS_PROLOGUE or HAS_EPILOGUE", PARTIAL),
    "sampler, pixels": (_SAMPLERS, "PASS == 0 and RUN * ROWS == 1", RAGGED),
    "sampler, tiles": (_SAMPLERS, "PASS == 0 and RUN * ROWS > 1 and not RELAY", RAGGED),
    "sampler, relayed tiles": (_SAMPLERS, "PASS == 0 and RELAY", PARTIAL),
    "sampler, scattered": (_SAMPLERS, "SCATTERED", PARTIAL),
    "sampler, in passes": (_SAMPLERS, "PASS == 2", PARTIAL),
}
# These take bindings smaller than any device's own.
WHEN_CRAMPED = {
    "copy, in passes": (("copy/vectors", "copy/words"), "PASSES", ANY),
}
for module in MODULES:
    STRATEGIES |= getattr(module, "STRATEGIES", {})
    WHEN_CRAMPED |= getattr(module, "WHEN_CRAMPED", {})


def goals(strategies, device):
    """The (strategy, kind of destination) pairs that a device can reach."""
    pairs = {(name, kind) for name, (*_, kinds) in strategies.items() for kind in kinds}
    has_large_groups = device.limits.max_invocations >= 1024
    return {pair for pair in pairs if has_large_groups or pair[0] != "words, persistent"}


@cache
def _names(shader, has_scratch):
    """A shader's own path, and its strategies."""
    rows, defines = (
        (STRATEGIES | WHEN_CRAMPED).items(),
        Counter(dict(shader.defines, SCRATCH=has_scratch)),
    )
    met = [
        name
        for name, (path, condition, _) in rows
        if shader.path.startswith(path) and eval(condition, {}, defines)
    ]
    return shader.path, *met


class Observer:
    """Counts launches by strategy or shader and kind of destination, and keeps their variants."""

    def __init__(self):
        self.launches, self.variants = Counter(), set()

    @contextmanager
    def watching(self, program, scope, *, runs=True):
        # A launch that binds a tensor which the program never reads must be writing it.
        parts = {scope[x.name]._memory: x.parts for x in program.parents if not x.is_read}
        backend = gcb.device()._backend
        run = backend.run

        def observed(plan, buffers, starts=()):
            for launch in plan.launches:
                bound = (buffers[x.buffer] for x in launch.bindings if x.buffer < len(buffers))
                kinds = set(ANY).union(*(parts.get(memory, ()) for memory in bound))
                names = _names(launch.shader, bool(plan.temporaries) and not program.jit)
                self.launches.update(product(names, kinds))
                self.variants.add(launch.shader)
            if runs:
                run(plan, buffers, starts)

        with mock.patch.object(backend, "run", observed):
            yield


def table(launches):
    """Launches for each strategy and shader. A dash is a destination that is not asked for."""
    rows = {name: kinds for name, (*_, kinds) in STRATEGIES.items()}
    rows |= {name: ANY for name, _ in sorted(launches) if name not in rows}
    lines = [f"{'launches':<30}" + "".join(f"{kind:>9}" for kind in RAGGED)]
    for name, kinds in rows.items():
        counts = (launches[name, x] or ("NONE" if x in kinds else "-") for x in RAGGED)
        lines.append(f"{name:<30}" + "".join(f"{count:>9}" for count in counts))
    return "\n".join(lines)

"""Which strategy each launch takes. Only this file looks behind the public API."""

from collections import Counter
from contextlib import contextmanager
from functools import cache
from itertools import product
from unittest import mock

import gcbackend as gcb

# What a strategy must be seen to write. A ragged target is a partial one whose rows start on a
# 16-byte vector and end within one.
ANY = ("any",)
PARTIAL = (*ANY, "partial")
RAGGED = (*PARTIAL, "ragged")

_SAMPLING = "sample/", "reduce/pool"

# The start of a shader's path, a condition on its defines, and its targets. A launch counts for
# every row that it meets. SCRATCH says that a plain call's plan has a temporary.
STRATEGIES = {
    "spans, aligned": ("copy/spans", "UNIT == 16", PARTIAL),
    "spans, spliced": ("copy/spans", "UNIT < 16 and SPANS == 1", RAGGED),
    "spans, several rows": ("copy/spans", "SPANS > 1", PARTIAL),
    "spans, with steps": ("copy/spans", "TRANSFORMS", PARTIAL),
    "units": ("copy/units", "not RESERVED_WORDS", RAGGED),
    "units, with steps": ("copy/units", "TRANSFORMS", PARTIAL),
    "units, resident": ("copy/units", "RESERVED_WORDS", PARTIAL),
    "transpose, aligned": ("copy/transpose", "not HALO", RAGGED),
    "transpose, shifted": ("copy/transpose", "HALO", PARTIAL),
    "transpose, with steps": ("copy/transpose", "TRANSFORMS", PARTIAL),
    "transpose, gathering": ("copy/transpose", "DEPTH", PARTIAL),
    "transpose, strips": ("copy/transpose", "DEPTH and SCRATCH", ANY),
    "shuffle, aligned": ("copy/shuffle", "TARGET_ALIGNED", PARTIAL),
    "shuffle, shifted": ("copy/shuffle", "not TARGET_ALIGNED", RAGGED),
    "shuffle, with steps": ("copy/shuffle", "TRANSFORMS", PARTIAL),
    "shuffle, concat": ("copy/shuffle", "SOURCE_COUNT > 1", PARTIAL),
    "shuffle, split": ("copy/shuffle", "TARGET_COUNT > 1", ANY),
    "shuffle, gather": ("copy/gather_picks", "True", ANY),
    "join": ("copy/join", "True", PARTIAL),
    "check_indices": ("copy/check_indices", "True", ANY),
    "pointwise, short rows": ("map/", "CHUNKS == 1", RAGGED),
    "pointwise, long rows": ("map/", "CHUNKS > 1", RAGGED),
    "stencil, direct": ("stencil/", "not IN_BLOCKS", PARTIAL),
    "stencil, aligned blocks": ("stencil/", "IN_BLOCKS and not SHIFTED_STORES", PARTIAL),
    "stencil, shifted blocks": ("stencil/", "IN_BLOCKS and SHIFTED_STORES and not PITCH", RAGGED),
    "stencil, skewed blocks": ("stencil/", "IN_BLOCKS and SKEWED and PITCH", PARTIAL),
    "stencil, tall blocks": ("stencil/", "HOLDS_ROWS and ROWS > 1", PARTIAL),
    "stencil, streamed rows": ("stencil/", "IN_BLOCKS and not HOLDS_ROWS", PARTIAL),
    "stencil, two passes": ("stencil/", "SCRATCH", ANY),
    "sampling, pixels": (_SAMPLING, "STEP == 0 and RUN * ROWS == 1", RAGGED),
    "sampling, tiles": (_SAMPLING, "RUN * ROWS > 1 and not RELAY", RAGGED),
    "sampling, relayed tiles": (_SAMPLING, "RELAY", PARTIAL),
    "sampling, in parts": (_SAMPLING, "STEP == 2", PARTIAL),
    "scan, along": ("reduce/scan", "ALONG", PARTIAL),
    "scan, across": ("reduce/scan", "not ALONG", PARTIAL),
    "softmax, along": ("reduce/softmax", "ALONG", PARTIAL),
    "softmax, across": ("reduce/softmax", "not ALONG", PARTIAL),
    "softmax, segmented": ("reduce/softmax", "SEGMENTED", PARTIAL),
}
# These take bindings smaller than any device's own.
WHEN_CRAMPED = {
    "moves, in passes": (("copy/spans", "copy/units"), "PASSES", ANY),
    "scan, segmented": ("reduce/scan", "SEGMENTED", ANY),
}


def goals(strategies, device):
    """The (strategy, target) pairs that a device can reach."""
    pairs = {(name, target) for name, (*_, targets) in strategies.items() for target in targets}
    has_large_groups = device.limits.max_invocations >= 1024
    return {pair for pair in pairs if has_large_groups or pair[0] != "units, resident"}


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
    """Counts launches by (strategy or shader, target), and keeps the variants that they use."""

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
                targets = set(ANY).union(*(parts.get(memory, ()) for memory in bound))
                names = _names(launch.shader, bool(plan.temporaries) and not program.jit)
                self.launches.update(product(names, targets))
                self.variants.add(launch.shader)
            if runs:
                run(plan, buffers, starts)

        with mock.patch.object(backend, "run", observed):
            yield


def table(launches):
    """Launches for each strategy and shader. A dash is a target that is not asked for."""
    rows = {name: targets for name, (*_, targets) in STRATEGIES.items()}
    rows |= {name: ANY for name, _ in sorted(launches) if name not in rows}
    lines = [f"{'launches':<30}" + "".join(f"{target:>9}" for target in RAGGED)]
    for name, targets in rows.items():
        counts = (launches[name, x] or ("NONE" if x in targets else "-") for x in RAGGED)
        lines.append(f"{name:<30}" + "".join(f"{count:>9}" for count in counts))
    return "\n".join(lines)

"""Pairs of steps that `jit` fuses."""

from programs.drawing import step
from programs.steps.filters import blur
from programs.steps.moves import gather, permute
from programs.steps.pointwise import cast, scale
from programs.steps.samplers import resize


@step(5)
def move_and_compute(p):
    """Under jit, the move takes the other step on its way."""
    p.most_statements += 1
    p.choice(permute, permute, gather)(p)
    p.choice(scale, cast)(p)


@step(3)
def compute_and_filter(p):
    """Under jit, the filter takes the other step as a prologue or an epilogue."""
    p.most_statements += 1
    for generator in p.choice((scale, blur), (blur, scale), (cast, resize), (resize, cast)):
        generator(p)

"""The calls that `tune` times: one or two for each strategy, on about so many bytes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import gcbackend as gcb
from gcbackend.cli.bench.cases import MEAN, STD, Case


class Workload(NamedTuple):
    """The case describes the inputs and the right result. The call takes them, and `out=`."""

    case: Case
    call: Callable[..., gcb.Tensor]


def workloads(nbytes: int) -> list[Workload]:
    """The first is bound by arithmetic, so it serves to raise the clocks."""

    def image(item: int, *channels: int, odd: bool = False) -> tuple[int, ...]:
        pixels = nbytes // (item * math.prod(channels))
        width = (1 << (pixels.bit_length() // 2)) - 3 * odd
        return (pixels // width, width, *channels)

    def rows(item: int, *row: int) -> tuple[int, ...]:
        return (max(nbytes // (item * math.prod(row)), 1), *row)

    rgb, grey, table = image(1, 3), image(2), rows(4, 50)
    # Rows that a large L1 cache holds, and rows that only the L2 cache does.
    cached, long = min(nbytes // 64, 1 << 14), min(nbytes // 32, 1 << 18)
    smaller = (rgb[0] * 2 // 3, rgb[1] * 2 // 3)
    turn = ((0.96, 0.28, -0.12 * grey[1]), (-0.28, 0.96, 0.16 * grey[0]))
    cases = [
        _case("median", "5x5", image(4), "uint8", size=5),
        _case("permute", "matrix", image(4, odd=True), "float32", axes=(1, 0)),
        _case("permute", "to planes", rgb, "uint8", axes=(2, 0, 1)),
        _case("gather", "rows", table, "float32", count=table[0]),
        _case("gather", "columns", rows(4, cached), "float32", axis=1, count=cached),
        _case("gather", "long rows", rows(4, long), "float32", axis=1, count=long),
        _case("concat", "channels", rows(2, 96), "float16", axis=1, sizes=(64, 32)),
        _case("gaussian", "5x5 RGB", rgb, "uint8", size=5),
        _case("box", "3x3 odd width", image(4, odd=True), "float32", size=3),
        _case("dilate", "15x15", grey, "uint8", size=15),
        _case("resize", "RGB", rgb, "uint8", output=smaller),
        _case("warp_affine", "rotate", grey, "uint8", matrix=turn),
        _case("softmax", "long rows", rows(2, 32000), "float16", axis=1),
        _case("integral", "grey", image(4), "uint8"),
        _case("gelu", "float16", image(2), "float16"),
        _case("preprocess", "to NCHW", (1, *image(2, 3)), "uint8"),
    ]
    return [Workload(case, _call(case)) for case in cases]


def _case(op: str, name: str, shape: tuple[int, ...], dtype: str, **keys: Any) -> Case:
    return Case("tune", op, name, shape, dtype, **keys)


def _call(case: Case) -> Callable[..., gcb.Tensor]:
    arguments = {
        "permute": (case.axes,),
        "resize": (case.output,),
        "warp_affine": (case.matrix, case.shape[:2]),
        **dict.fromkeys(("gather", "concat", "softmax"), (case.axis,)),
        **dict.fromkeys(("median", "gaussian", "box", "dilate"), (case.size,)),
    }.get(case.op, ())

    def call(*inputs: gcb.Tensor, out: gcb.Tensor | None = None) -> Any:
        if case.op == "preprocess":
            return gcb.normalize(inputs[0], MEAN, STD, dtype="float16", to_layout="NCHW", out=out)
        operands = [inputs] if case.op == "concat" else inputs
        return getattr(gcb, case.op)(*operands, *arguments, out=out)

    return call

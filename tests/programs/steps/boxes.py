"""Non-maximum suppression."""

from programs.drawing import ANY, INTEGERS, step
from support.boxes import greedy_nms

STRATEGIES = {"nms": ("nms/keep", "True", ANY)}


@step(3)
def nms(p):
    shape = (*p.choice((), (), (1,), (3,)), p.length(p.choice(5, 100, 300, 1100)))
    boxes = p.input((*shape, 4), ("float32", "float32", "float32", "float16", "int8"))
    given = {
        "scores": p.input(shape, ("float32", "float32", "uint8")),
        "iou_threshold": p.value(lambda rng: rng.randrange(-1, 8) / 16, "float32"),
    }
    if p.chance(0.5):
        given["score_threshold"] = p.value(lambda rng: rng.randrange(-32, 32) / 2, "float32")
    if p.chance(0.5):
        given["classes"] = p.input(shape, (*INTEGERS, "int64", "bool"))
    most, which = p.choice(1, 30, 300, shape[-1] + 1), p.choice(0, 0, 1)

    def oracle(boxes, *values):
        return greedy_nms(boxes, **dict(zip(given, values, strict=True)), max_output=most)[which]

    options = "".join(f"{name}={value}, " for name, value in given.items())
    text = f"gcb.nms({boxes}, {options}max_output={most})[{which}]"
    result = shape[:-1] if which else (*shape[:-1], most)
    p.call(text, oracle, [boxes, *given.values()], result, "int32", out=False)

"""Running a gather whose indices may be out of range."""

from gcbackend.operators.execute import execute
from gcbackend.operators.operation import Operation
from gcbackend.storage import add_alarm
from gcbackend.tensors.calls import check_matches, check_writable
from gcbackend.tensors.tensor import Tensor


def apply_checked(gather: Operation, x: Tensor, indices: Tensor, out: Tensor | None) -> Tensor:
    """Run a gather in mode "raise" without waiting: a bad index makes reading the result raise."""
    result, word = gather.outputs
    if out is None:
        out = Tensor(result, x._device)
    else:
        check_matches(out._info, result, "out")
        check_writable(out, "out")
    # The pool first hands out the word freed last. A gather may still be writing that one, and
    # zeroing it would wait, so take the next.
    _passed_over, alarm = Tensor(word, x._device), Tensor(word, x._device)
    execute(gather, (x, indices), (out, alarm))
    add_alarm(out, alarm)
    return out

"""Running a gather, or a user's kernel, whose indices may be out of range."""

from collections.abc import Sequence

from gcbackend.schedules.op import Op
from gcbackend.tensors.calls import check_matches
from gcbackend.tensors.execute import execute
from gcbackend.tensors.storage import add_error_flag, check_writeable
from gcbackend.tensors.tensor import Tensor


def apply_checked(gather: Op, x: Tensor, indices: Tensor, out: Tensor | None) -> Tensor:
    """Run a gather in mode "raise" without waiting: a bad index makes reading the result raise."""
    result = gather.outputs[0]
    if out is None:
        out = Tensor(result, x._device)
    else:
        check_matches(out._info, result, "out")
        check_writeable(out, "out")
    execute_checked(gather, (x, indices), out)
    return out


def execute_checked(operation: Op, inputs: Sequence[Tensor], out: Tensor) -> None:
    """Run an operation whose second output is an error flag for its first."""
    word, device = operation.outputs[1], out._device
    # The pool first hands out the word freed last. A gather may still be writing that one, and
    # zeroing it would wait, so take the next.
    _passed_over, error_flag = Tensor(word, device), Tensor(word, device)
    execute(operation, inputs, (out, error_flag))
    add_error_flag(out, error_flag)

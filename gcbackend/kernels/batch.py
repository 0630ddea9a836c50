"""The kernel object that writes one source into a batch."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gcbackend.core.arguments import as_integer
from gcbackend.core.info import TensorInfo
from gcbackend.core.layouts import check_same_axes, followed
from gcbackend.core.regions import Window, part_of
from gcbackend.core.status import Status
from gcbackend.kernels.kernel import Kernel, info_of, require_tensor, status_of
from gcbackend.runtime.profiling import kernel_event
from gcbackend.schedules.copy.op import assign
from gcbackend.tensors.execute import execute
from gcbackend.tensors.storage import check_writeable, guard, share_elements
from gcbackend.tensors.tensor import Tensor


class _Batching(NamedTuple):
    source: TensorInfo
    offset: int
    dest: TensorInfo


class ConcatenateBatch(Kernel):
    """Copies a source into a destination from `batch_offset` on along axis 0.

    A source of one rank less is one batch. It is requantised if the two are quantised differently.
    The kernel holds no tensors: `run_op` takes them.
    """

    _batching: _Batching | None = None

    @classmethod
    def validate(cls, src_info: TensorInfo, batch_offset: int, dst_info: TensorInfo) -> Status:
        return status_of(lambda: _checked(src_info, batch_offset, dst_info))

    def configure(self, src_info: TensorInfo, batch_offset: int, dst_info: TensorInfo) -> None:
        self._batching = _checked(src_info, batch_offset, dst_info)

    @property
    def window(self) -> Window:
        """All of the source."""
        return Window((0, length, 1) for length in self._configured(self._batching).source.shape)

    @kernel_event
    def run_op(
        self, src: Tensor, dst: Tensor, window: Iterable[Sequence[int]] | None = None
    ) -> None:
        """Write `src`, or the part of it in `window`, and leave the rest of `dst` as it is."""
        guard(lambda: self._batching)
        source, offset, dest = self._configured(self._batching)
        _check_as_configured(require_tensor(src, "src").info, source, "src")
        _check_as_configured(require_tensor(dst, "dst").info, dest, "dst")
        check_writeable(dst, "dst")
        whole = self.window
        part = part_of(whole, window)
        if part != whole and share_elements(src, dst):
            raise ValueError("dst overlaps src, so it cannot be written one window at a time")
        taken = tuple(slice(start, end) for start, end, _ in part)
        batches = offset if source.ndim < dest.ndim else slice(offset, offset + source.shape[0])
        value, place = src[taken], dst[batches][taken]
        execute(assign("assign", value.info, place.info), [value], [place])
        dst._region = None


def _checked(src_info: TensorInfo, batch_offset: int, dst_info: TensorInfo) -> _Batching:
    source, dest = info_of(src_info, "src_info"), info_of(dst_info, "dst_info")
    offset = as_integer(batch_offset, "batch_offset")
    shape = source.shape if source.ndim == dest.ndim else (1, *source.shape)
    if source.dtype != dest.dtype:
        raise TypeError(f"src has dtype {source.dtype}, but dst has {dest.dtype}")
    if not dest.ndim or shape[1:] != dest.shape[1:]:
        raise ValueError(
            f"src has shape {source.shape}, but dst has {dest.shape}; "
            "they may differ along axis 0 only"
        )
    if not 0 <= offset <= dest.shape[0] - shape[0]:
        raise ValueError(
            f"{shape[0]} batches at batch_offset {offset} do not fit the {dest.shape[0]} of dst"
        )
    written = followed(dest.layout, range(dest.ndim - source.ndim, dest.ndim))
    check_same_axes(written, source.layout, "dst")
    return _Batching(source, offset, dest)


def _check_as_configured(given: TensorInfo, configured: TensorInfo, name: str) -> None:
    for field, error in ("shape", ValueError), ("dtype", TypeError), ("quantization", ValueError):
        if getattr(given, field) != getattr(configured, field):
            raise error(
                f"{name} has {field} {getattr(given, field)}, "
                f"but the kernel was configured for {getattr(configured, field)}"
            )

"""Measure cases on one device: check our result, then time it and the peers'."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gcbackend as gcb
from gcbackend.cli.bench.cases import Case
from gcbackend.cli.bench.check import check
from gcbackend.cli.bench.contender import Contender, Function
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operation import torch_with_cuda
from gcbackend.cli.bench.operations import OPERATIONS, expect
from gcbackend.cli.bench.ours import Ours
from gcbackend.cli.bench.pacing import Paced, paced
from gcbackend.cli.bench.startup import NewProcess

# The copy is as large as the device finishes in this time, so that no cache holds it.
_COPY_SIZES = (16 << 20, 128 << 20, 1 << 30)
_COPY_SECONDS = 0.005


@dataclass
class Measurement:
    case: Case
    nbytes: int
    seconds: float
    dispatches: int
    # The distinct shaders of a first call, for a case whose values change with each frame.
    compiles: int | None = None
    # Beside a crop: the same call on a dense tensor of its shape.
    dense_seconds: float | None = None
    # Beside a case that waits for each call.
    empty_submit_seconds: float | None = None
    peers: dict[str, float] = field(default_factory=dict)
    # With `--fps`: ours as "gcbackend", and the peers'.
    paced: dict[str, Paced] = field(default_factory=dict)
    # Why each other peer is left out.
    absent: dict[str, str] = field(default_factory=dict)


class Session:
    def __init__(self, ours: Ours, peers: Mapping[str, Contender], fps: int | None = None) -> None:
        self._ours = ours
        self._peers = peers
        self._fps = fps
        self._host = Host()

    def measure_copy(self) -> Measurement:
        """The device's own copy, beside PyTorch's if that is among the peers."""
        copy, _ = self._measure_ours(_copy_case(_COPY_SIZES[0]))
        for nbytes in _COPY_SIZES[1:]:
            if copy.seconds > _COPY_SECONDS:
                break
            try:
                copy, _ = self._measure_ours(_copy_case(nbytes))
            except MemoryError:
                break
        if "torch" in self._peers:
            self._add_peer("torch", copy, self._inputs(copy.case))
        return copy

    def measure(self, case: Case) -> Measurement:
        """Raises WrongResultError for a wrong result, and MemoryError for a case too large."""
        measurement, inputs = self._measure_ours(case, self._fps)
        if case.margins:
            measurement.dense_seconds = self._measure_ours(replace(case, margins=()))[0].seconds
        if case.wait and (submit := self._ours.empty_submit()):
            measurement.empty_submit_seconds = _seconds(self._ours, case, submit, [])
        for name in () if case.cuda else self._peers:
            self._add_peer(name, measurement, inputs, self._fps)
        return measurement

    def _inputs(self, case: Case) -> list[NDArray[Any]]:
        return OPERATIONS[case.op].inputs(case, self._host)

    def _measure_ours(
        self, case: Case, fps: int | None = None
    ) -> tuple[Measurement, list[NDArray[Any]]]:
        # Let the device refuse a size before the host spends memory on it.
        gcb.empty(case.shape, case.dtype, device=self._ours.device)
        inputs = self._inputs(case)
        operands = _operands(self._ours, case, inputs)
        function = self._ours.function(case)
        before = self._ours.device.stats().dispatches
        with self._ours.shaders_built() as shaders:
            result = function(*operands)
        dispatches = self._ours.device.stats().dispatches - before
        written = self._check(case, inputs, result)
        del result
        read = OPERATIONS[case.op].bytes_read(case, *inputs)
        seconds = _seconds(self._ours, case, function, operands)
        nbytes, compiles = (read + written) * case.frames, len(shaders) if case.given_as else None
        measurement = Measurement(case, nbytes, seconds, dispatches, compiles)
        if fps and not isinstance(function, NewProcess):
            measurement.paced["gcbackend"] = _paced(self._ours, function, operands, fps)
        return measurement, inputs

    def _check(self, case: Case, inputs: list[NDArray[Any]], result: Any) -> int:
        """Compare a call's results with the oracle, and count their bytes."""
        results = result if isinstance(result, list | tuple) else [result]
        for values, expected in zip(results, expect(case, inputs), strict=True):
            if isinstance(values, gcb.Tensor):
                values = values.numpy(out=self._host.scratch(values.shape, values.dtype))
            elif case.cuda:
                values = values.cpu().numpy()
            check(values, expected, len(results))
        return sum(values.nbytes for values in results)

    def _add_peer(
        self,
        name: str,
        measurement: Measurement,
        inputs: list[NDArray[Any]],
        fps: int | None = None,
    ) -> None:
        peer, case = self._peers[name], measurement.case
        try:
            peer.forget()
            if function := peer.function(case):
                operands = _operands(peer, case, inputs)
                # Loading the peer here has done what a first new process would do for the next.
                if not isinstance(function, NewProcess):
                    peer.wait(function(*operands))
                measurement.peers[name] = _seconds(peer, case, function, operands)
                if fps and not isinstance(function, NewProcess):
                    measurement.paced[name] = _paced(peer, function, operands, fps)
        except Exception as error:  # Whatever another library raises, the run goes on.
            measurement.absent[name] = describe(error)


def _operands(library: Contender, case: Case, inputs: list[NDArray[Any]]) -> list[Any]:
    if case.margins:
        return [_as_crop(library, case, *inputs)]
    if OPERATIONS[case.op].starts_on_host:
        if case.cuda:
            return [torch_with_cuda().from_numpy(x).cuda() for x in inputs]
        return list(map(library.pin, inputs)) if case.pinned else inputs
    return list(map(library.upload, inputs))


def _as_crop(library: Contender, case: Case, image: NDArray[Any]) -> Any:
    """The pixels around it differ from its border's, so the check notices if they are read."""
    widths = [(0, 0)] * case.height_axis + list(case.margins)
    key = tuple(slice(start, start + n) for (start, _), n in zip(widths, image.shape, strict=False))
    frame = np.pad(image, widths + [(0, 0)] * (image.ndim - len(widths)), "wrap")
    return library.upload(frame)[key]


def _seconds(library: Contender, case: Case, function: Function, operands: list[Any]) -> float:
    if isinstance(function, NewProcess):
        function(*operands)
        return function.seconds
    return library.seconds_per_call(library.waiting(function) if case.wait else function, operands)


def _paced(library: Contender, function: Function, operands: list[Any], fps: int) -> Paced:
    return paced(lambda: library.wait(function(*operands)), fps)


def describe(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _copy_case(nbytes: int) -> Case:
    return Case("", "permute", "copy", (nbytes // 4,), "float32", axes=(0,))

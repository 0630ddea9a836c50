"""Measure cases on one device: check our result, then time it and the peers'."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

import gcbackend as gcb
from gcbackend.cli.bench.cases import Case
from gcbackend.cli.bench.check import check
from gcbackend.cli.bench.contender import Contender
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.oracles import expect
from gcbackend.cli.bench.ours import Ours

# The copy is as large as the device finishes in this time, so that no cache holds it.
_COPY_SIZES = (16 << 20, 128 << 20, 1 << 30)
_COPY_SECONDS = 0.005


@dataclass
class Measurement:
    case: Case
    nbytes: int
    seconds: float
    peers: dict[str, float] = field(default_factory=dict)
    # Why each other peer is left out.
    absent: dict[str, str] = field(default_factory=dict)


class Session:
    def __init__(self, ours: Ours, peers: Mapping[str, Contender]) -> None:
        self._ours = ours
        self._peers = peers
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
            self._add_peer("torch", copy, self._host.inputs(copy.case))
        return copy

    def measure(self, case: Case) -> Measurement:
        """Raises WrongResultError for a wrong result, and MemoryError for a case too large."""
        measurement, inputs = self._measure_ours(case)
        for name in self._peers:
            self._add_peer(name, measurement, inputs)
        return measurement

    def _measure_ours(self, case: Case) -> tuple[Measurement, list[NDArray[Any]]]:
        # Let the device refuse a size before the host spends memory on it.
        gcb.empty(case.shape, case.dtype, device=self._ours.device)
        inputs = self._host.inputs(case)
        operands = [self._ours.upload(array) for array in inputs]
        function = self._ours.function(case)
        written = self._check(case, inputs, function(*operands))
        read = written + inputs[1].nbytes if case.op == "gather" else sum(x.nbytes for x in inputs)
        seconds = self._ours.seconds_per_call(function, operands)
        return Measurement(case, read + written, seconds), inputs

    def _check(self, case: Case, inputs: list[NDArray[Any]], result: Any) -> int:
        """Compare a call's results with the oracle, and count their bytes."""
        results = result if isinstance(result, list) else [result]
        for tensor, expected in zip(results, expect(case, inputs), strict=True):
            values = tensor.numpy(out=self._host.scratch(tensor.shape, tensor.dtype))
            check(values, expected, len(results))
        return sum(tensor.nbytes for tensor in results)

    def _add_peer(self, name: str, measurement: Measurement, inputs: list[NDArray[Any]]) -> None:
        peer = self._peers[name]
        try:
            peer.forget()
            if function := peer.function(measurement.case):
                operands = [peer.upload(array) for array in inputs]
                peer.wait(function(*operands))
                measurement.peers[name] = peer.seconds_per_call(function, operands)
        except Exception as error:  # Whatever another library raises, the run goes on.
            measurement.absent[name] = describe(error)


def describe(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}"


def _copy_case(nbytes: int) -> Case:
    return Case("", "permute", "copy", (nbytes // 4,), "float32", axes=(0,))

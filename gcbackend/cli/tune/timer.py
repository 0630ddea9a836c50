"""Plans, checks and times the workloads on a real device, under any facts."""

import math
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gcbackend as gcb
from gcbackend.cli.bench.check import Expected, Index, WrongResultError, check
from gcbackend.cli.bench.clocks import Clocks
from gcbackend.cli.bench.host import Host
from gcbackend.cli.bench.operations import OPERATIONS, expect
from gcbackend.cli.bench.session import describe
from gcbackend.cli.compile.recording import record
from gcbackend.cli.tune.search import RejectedError
from gcbackend.cli.tune.workloads import Workload, workloads
from gcbackend.core.target import Target
from gcbackend.core.tuning import Gpu, tuning_for
from gcbackend.runtime.device import Adapter

# A workload is as large as the device copies in this time, so that no cache holds it.
_COPY_SECONDS = 0.002
_LEAST_BYTES, _MOST_BYTES = 64 << 10, 128 << 20
# The inputs and results of all the workloads take less than so many times one's size.
_MEMORY_FACTOR = 32
_BATCH_SECONDS, _ROUNDS = 0.003, 5
# A call this slow gets one round, or a weak device would run far past its time.
_SLOW_SECONDS = 0.03
# Of the places that bench compares, one in so many. Exact results are also summed whole.
_SPARSENESS = 8
_FAILURES = WrongResultError, gcb.ShaderError, gcb.DeviceError, MemoryError


class _Trial:
    """A workload with its inputs, and what is known of its right result."""

    def __init__(self, workload: Workload, host: Host) -> None:
        case = workload.case
        self.title, self.call = case.title, workload.call
        self.inputs = OPERATIONS[case.op].inputs(case, host)
        self.tensors: list[gcb.Tensor] = []
        self.expected: Expected = expect(case, self.inputs)[0]
        self._total: int | None = None

    def verify(self, values: NDArray[Any]) -> None:
        oracle = self.expected

        def once(index: Index) -> NDArray[Any]:
            # Every check asks for the same places.
            wanted = oracle.at(index)
            self.expected = replace(oracle, at=lambda _: wanted)
            return wanted

        check(values, replace(oracle, at=once), _SPARSENESS)
        if oracle.tolerance is None:
            data = values.reshape(-1).view(np.uint8)
            words, rest = np.split(data, [len(data) // 8 * 8])
            total = int(words.view(np.uint64).sum()) + int(rest.sum())
            if self._total not in (None, total):
                raise WrongResultError("some elements differ from those under other facts")
            self._total = total


class DeviceTimer:
    """It has a device to itself, whose target it changes, so all candidates share the inputs."""

    def __init__(self, adapter: Adapter, start: Gpu) -> None:
        self._adapter, self._start = adapter, start
        self._open()
        self.nbytes = self._fitting_size()
        self._host = Host()
        self._trials = [_Trial(x, self._host) for x in workloads(self.nbytes)]
        self.titles = [trial.title for trial in self._trials]
        self._plans: dict[tuple[Gpu, int], Hashable] = {}
        # For each plan that was checked, None or why it failed.
        self._verdicts: dict[tuple[int, Hashable], str | None] = {}
        self._clocks = Clocks(self._probe)

    def plan(self, gpu: Gpu, workload: int) -> Hashable:
        if (gpu, workload) not in self._plans:
            trial = self._trials[workload]
            infos = [gcb.TensorInfo(array.shape, array.dtype) for array in trial.inputs]
            with self._rejecting(trial):
                made = record(trial.call, infos, self._adapter.limits, tuning_for(gpu))
            tables = [(buffer.nbytes, buffer.contents) for buffer in made.buffers]
            self._plans[gpu, workload] = hash((repr(made.launches), *tables))
        return self._plans[gpu, workload]

    def check(self, gpu: Gpu, workload: int) -> None:
        key, trial = (workload, self.plan(gpu, workload)), self._trials[workload]
        if key not in self._verdicts:
            try:
                with self._rejecting(trial):
                    self._run_and_verify(gpu, trial)
                self._verdicts[key] = None
            except RejectedError as error:
                self._verdicts[key] = str(error)
        if reason := self._verdicts[key]:
            raise RejectedError(reason)

    def seconds(self, gpus: Sequence[Gpu], workloads: Sequence[int]) -> list[list[float]]:
        # The GPU was idle while shaders were compiled.
        with self._rejecting(self._trials[0]):
            self._clocks.raise_to_full()
        times = [self._side_by_side(gpus, workload) for workload in workloads]
        return [list(column) for column in zip(*times, strict=True)]

    def _side_by_side(self, gpus: Sequence[Gpu], workload: int) -> list[float]:
        """In turns, so that drift touches all alike. Noise only adds time, so the least counts."""
        trial, plans = self._trials[workload], [self.plan(gpu, workload) for gpu in gpus]
        distinct = dict(zip(plans, gpus, strict=True))
        with self._rejecting(trial):
            call = partial(trial.call, *self._operands(trial), out=self._result(trial))
            least = {plan: self._batch(gpu, call, 1) for plan, gpu in distinct.items()}
            # The first of these batches are short, until the time of a call is known.
            for _ in range(1 if min(least.values()) > _SLOW_SECONDS else 2 + _ROUNDS):
                for plan, gpu in distinct.items():
                    calls = math.ceil(_BATCH_SECONDS / least[plan])
                    least[plan] = min(least[plan], self._batch(gpu, call, calls))
        return [least[plan] for plan in plans]

    def _run_and_verify(self, gpu: Gpu, trial: _Trial) -> None:
        out, operands = self._result(trial), self._operands(trial)
        # The memory may still hold the right result, from the last candidate.
        self._device._backend.clear(out._memory)
        self._batch(gpu, partial(trial.call, *operands, out=out), 1)
        trial.verify(out.numpy(out=self._host.scratch(out.shape, out.dtype)))

    def _probe(self) -> None:
        trial = self._trials[0]
        self._batch(self._start, partial(trial.call, *self._operands(trial)), 2)

    def _batch(self, gpu: Gpu, call: Callable[[], object], calls: int) -> float:
        device = self._device
        if gpu not in self._targets:
            self._targets[gpu] = replace(device._target, tuning=tuning_for(gpu))
        device._target = self._targets[gpu]
        start = time.perf_counter()
        for _ in range(calls):
            call()
        device.synchronize()
        return (time.perf_counter() - start) / calls

    def _operands(self, trial: _Trial) -> list[gcb.Tensor]:
        if not trial.tensors or trial.tensors[0].device is not self._device:
            trial.tensors = [gcb.asarray(array, device=self._device) for array in trial.inputs]
        return trial.tensors

    def _result(self, trial: _Trial) -> gcb.Tensor:
        return gcb.empty(trial.expected.shape, trial.expected.dtype, device=self._device)

    def _open(self) -> None:
        self._device = gcb.Device(self._adapter, self._adapter.limits, tuning_for(self._start))
        self._targets: dict[Gpu, Target] = {}

    @contextmanager
    def _rejecting(self, trial: _Trial) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            if self._device._backend.lost:
                for each in self._trials:
                    each.tensors = []
                self._open()
            raise RejectedError(f"{trial.title}: {describe(error)}") from None

    def _fitting_size(self) -> int:
        limits, nbytes = self._adapter.limits, _LEAST_BYTES
        # Other programs need memory too.
        room = limits.max_memory_bytes // (2 * _MEMORY_FACTOR)
        most = min(_MOST_BYTES, room, limits.max_tensor_bytes // 2)
        with suppress(MemoryError):
            while 2 * nbytes <= most and self._copy_seconds(2 * nbytes) < _COPY_SECONDS:
                nbytes *= 2
        return nbytes

    def _copy_seconds(self, nbytes: int) -> float:
        x = gcb.zeros(nbytes, "uint8", device=self._device)
        return min(self._batch(self._start, x.copy, 4) for _ in range(_ROUNDS))

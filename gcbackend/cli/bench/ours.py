"""Each op as a user of gcbackend writes it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

import gcbackend as gcb
from gcbackend.cli.bench import changing
from gcbackend.cli.bench.cases import MEAN, STD, Case
from gcbackend.cli.bench.chains import GAIN, OFFSET, chained
from gcbackend.cli.bench.clocks import Clocks
from gcbackend.cli.bench.contender import Contender, Function
from gcbackend.cli.bench.startup import NewProcess
from gcbackend.core.plan import Plan, Shader
from gcbackend.runtime.device import Rank
from gcbackend.runtime.gpu import GpuBackend

_STEPS: dict[str, Function] = {
    "scale": lambda x: gcb.multiply(x, GAIN),
    "shift": lambda x: gcb.add(x, OFFSET),
    "square": lambda x: gcb.multiply(x, x),
    "relu": gcb.relu,
    "tanh": gcb.tanh,
    "sigmoid": gcb.sigmoid,
    "softmax": gcb.softmax,
    "transpose": gcb.permute,
    "repeat": lambda x: gcb.concat([x, x]),
    "thin": lambda x: x[::2],
    "reverse": lambda x: x[::-1],
    "gaussian": gcb.gaussian,
    "box": gcb.box,
    "dilate": gcb.dilate,
    "erode": gcb.erode,
}
_FIRST_RESULT = """
import gcbackend as gcb
result = gcb.permute(gcb.asarray(x, device=sys.argv[1])).numpy()
"""


class Sharpen(gcb.SimpleKernel):
    """A user's kernel, with no tuning."""

    border_size = gcb.BorderSize(1)
    params = {"gain": 1.0}  # noqa: RUF012
    body = "return at(0,0) + gain * (4.0*at(0,0) - at(-1,0) - at(1,0) - at(0,-1) - at(0,1));"

    def reference(self, at: Any, gain: float) -> Any:
        return at(0, 0) + gain * (4 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1))


class Ours(Contender):
    def __init__(self, device: gcb.Device) -> None:
        self.device = device
        self.description = f"{device.name} ({device.spec})"
        self._clocks = _clocks_of(device) if device._adapter._rank < Rank.SOFTWARE else None

    def upload(self, array: NDArray[Any]) -> gcb.Tensor:
        return gcb.asarray(array, device=self.device)

    def function(self, case: Case) -> Function:
        if case.op in ("mixed", "pointwise", "round_trip"):
            chain = gcb.jit(chained(case, _STEPS))
            return (lambda x: chain(self.upload(x)).numpy()) if case.starts_on_host else chain
        if case.op in ("faces", "crops"):
            cut_out = _faces(case) if case.op == "faces" else _crops(case)
            return lambda x: gcb.stack(cut_out(self.upload(x))).numpy()
        if case.given_as:
            return _frames(case)
        functions: dict[str, Function] = {
            "permute": lambda x: gcb.permute(x, case.axes),
            "gather": lambda x, indices: gcb.gather(x, indices, case.axis),
            "concat": lambda *parts: gcb.concat(parts, case.axis),
            "split": lambda x: gcb.split(x, case.sizes, case.axis),
            "box": lambda x: gcb.box(x, case.size),
            "gaussian": lambda x: gcb.gaussian(x, case.size),
            "dilate": lambda x: gcb.dilate(x, case.size),
            "erode": lambda x: gcb.erode(x, case.size),
            "median": lambda x: gcb.median(x, case.size),
            "sharpen": Sharpen(),
            "resize": lambda x: gcb.resize(x, case.output, interpolation=case.interpolation),
            "warp_affine": lambda x: gcb.warp_affine(x, case.matrix, case.image_size),
            "warp_perspective": lambda x: gcb.warp_perspective(x, case.matrix, case.image_size),
            "integral": lambda x: gcb.integral(x),
            "max_pool": lambda x: gcb.max_pool(x, case.size, stride=case.stride),
            "avg_pool": lambda x: gcb.avg_pool(x, case.size, stride=case.stride),
            "softmax": lambda x: gcb.softmax(x, case.axis),
            "relu": lambda x: gcb.relu(x),
            "gelu": lambda x: gcb.gelu(x),
            "cast": lambda x: gcb.cast(x, case.to),
            "preprocess": _preprocess,
            "call": lambda x: gcb.permute(x, case.axes),
            "frame": gcb.jit(lambda x: _preprocess(gcb.resize(x, case.output)[..., ::-1])),
            "upload": self.upload,
            "download": lambda x: x.numpy(),
            "startup": NewProcess(_FIRST_RESULT, self.device.spec),
        }
        return functions[case.op]

    def wait(self, result: Any) -> None:
        self.device.synchronize()

    def warm_up(self) -> None:
        if self._clocks:
            self._clocks.raise_to_full()

    def empty_submit(self) -> Function | None:
        """A call that hands the driver no work, which leaves the cost of submitting and waiting."""
        backend, nothing = self.device._backend, Plan(())
        return (lambda: backend.run(nothing, ())) if isinstance(backend, GpuBackend) else None

    @contextmanager
    def shaders_built(self) -> Iterator[set[Shader]]:
        """Those that the block needs, which is what it would compile with empty caches."""
        backend = self.device._backend
        if not isinstance(backend, GpuBackend):
            yield set()
            return
        backend.built = set()
        try:
            yield backend.built
        finally:
            backend.built = None


def _faces(case: Case) -> Function:
    series = changing.matrices(case)
    return lambda x: [gcb.warp_affine(x, matrix, case.output) for matrix in next(series)]


def _crops(case: Case) -> Function:
    series = changing.crops(case)
    return lambda x: [gcb.resize(x[crop], case.output) for crop in next(series)]


def _frames(case: Case) -> Function:
    series = changing.numbers(case)
    last_step: Function = gcb.threshold if case.op == "threshold" else gcb.multiply
    frame = gcb.jit(lambda x, value: last_step(gcb.gaussian(x), value))

    def frames(x: gcb.Tensor) -> Any:
        with warnings.catch_warnings():
            # Ignoring that advice is what this case measures.
            warnings.filterwarnings("ignore", "jit has traced")
            for value in next(series):
                result = frame(x, value)
        return result

    return frames


def _clocks_of(device: gcb.Device) -> Clocks:
    image = gcb.zeros((4096, 4096), "uint8", device=device)

    def probe() -> None:
        for _ in range(4):
            gcb.median(image, 5)
        device.synchronize()

    # Compiling must not use up the first warm-up.
    probe()
    return Clocks(probe)


def _preprocess(x: gcb.Tensor) -> gcb.Tensor:
    return gcb.normalize(x, MEAN, STD, dtype="float16", to_layout="NCHW")

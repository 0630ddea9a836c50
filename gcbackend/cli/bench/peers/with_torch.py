"""PyTorch, eager and compiled, with torchvision for boxes."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from gcbackend.cli.bench import camera
from gcbackend.cli.bench.cases import LUMA, MEAN, SHARPEN_WEIGHTS, STD, Case, gaussian_weights
from gcbackend.cli.bench.chains import GAIN, OFFSET, chained
from gcbackend.cli.bench.contender import Contender, Function
from gcbackend.cli.bench.operations import OPERATIONS
from gcbackend.cli.bench.peers import torch_networks
from gcbackend.cli.bench.startup import NewProcess

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_INTERPOLATIONS = {"nearest": "nearest-exact", "linear": "bilinear", "area": "area"}
_ANTIALIASED = {"linear": "bilinear", "cubic": "bicubic", "lanczos": "lanczos"}
_MOST_COMPILED_PARTS = 64
# Their shapes depend on values, so they are no single graph.
_DETECTORS = ("nms", "detect", "detect_and_crop")
_STEPS: dict[str, Function] = {
    "scale": lambda x: x * GAIN,
    "shift": lambda x: x + OFFSET,
    "square": lambda x: x * x,
    "relu": torch.relu,
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "softmax": lambda x: x.softmax(-1),
    "transpose": lambda x: x.permute(*reversed(range(x.ndim))).contiguous(),
    "repeat": lambda x: torch.cat([x, x]),
    "thin": lambda x: x[::2],
    "reverse": lambda x: x.flip(0),
}
_FIRST_RESULT = """
import torch
tensor = torch.from_numpy(x).to(sys.argv[1])
result = tensor.permute(*reversed(range(x.ndim))).contiguous().cpu().numpy()
"""


class Torch(Contender):
    def __init__(self) -> None:
        name = torch.cuda.get_device_name() if _DEVICE == "cuda" else "the CPU"
        self.description = f"{torch.__version__} on {name}"
        # TF32 has only the precision of float16. Matrix products leave it off by default.
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True

    def upload(self, array: NDArray[Any]) -> Any:
        return torch.from_numpy(array).to(_DEVICE)

    def pin(self, array: NDArray[Any]) -> Any:
        return _pinned(torch.from_numpy(array))

    def function(self, case: Case) -> Function | None:
        if case.op in _BUILDERS:
            return _BUILDERS[case.op](case)
        if case.op in _PLANAR_FUNCTIONS and not case.volume:
            return _on_planes(case, _PLANAR_FUNCTIONS[case.op](case))
        if case.op in ("mixed", "pointwise"):
            return chained(case, _STEPS)
        mean, std = self.upload(MEAN), self.upload(STD)
        floats = np.dtype(case.dtype).kind == "f"
        total, mean_dtype = (torch.float32, None) if floats else (torch.int32, torch.float32)
        down, across = case.height_axis, case.height_axis + 1
        functions: dict[str, Function] = {
            "permute": lambda x: _copied(x.permute(case.axes)),
            "gather": lambda x, indices: x.index_select(case.axis, indices),
            "concat": lambda *parts: torch.cat(parts, case.axis),
            "split": lambda x: [_copied(part) for part in x.split(case.sizes, case.axis)],
            "integral": lambda x: x.cumsum(across, dtype=total).cumsum(down, dtype=total),
            "softmax": lambda x: x.softmax(case.axis),
            "sum": lambda x: x.sum(case.axes),
            "mean": lambda x: x.mean(case.axes, dtype=mean_dtype),
            "max": lambda x: x.amax(case.axes),
            "argmax": lambda x: x.argmax(case.axis),
            "cumulative_sum": lambda x: x.cumsum(case.axis),
            "histogram": lambda x: x.view(-1).bincount(minlength=256),
            "argsort": lambda x: x.argsort(dim=case.axis, stable=True),
            "top_k": lambda x: x.topk(case.count, case.axis),
            "blend": lambda a, b, mask: _stored(a.float().lerp(b.float(), mask / 255), a.dtype),
            "grey": _grey,
            "matmul": torch.matmul,
            "relu": lambda x: x.relu(),
            "gelu": lambda x: functional.gelu(x),
            "cast": lambda x: x.to(getattr(torch, case.to), copy=True),
            "preprocess": lambda x: _copied(((x - mean) / std).half().permute(0, 3, 1, 2)),
            "call": lambda x: _copied(x.permute(case.axes)),
            "frame": partial(_frame, case, mean[:, None, None], std[:, None, None]),
            "classify": partial(_classify, case, mean[:, None, None], std[:, None, None]),
            "upload": (lambda x: x.to(_DEVICE, copy=True)) if case.pinned else self.upload,
            "startup": NewProcess(_FIRST_RESULT, _DEVICE),
        }
        return functions.get(case.op)

    def wait(self, result: Any) -> None:
        if _DEVICE == "cuda":
            torch.cuda.synchronize()

    def forget(self) -> None:
        torch.cuda.empty_cache()


class CompiledTorch(Torch):
    def function(self, case: Case) -> Function | None:
        if OPERATIONS[case.op].starts_on_host or case.op in ("download", *_DETECTORS):
            return None
        if len(case.sizes) > _MOST_COMPILED_PARTS:
            raise TimeoutError(f"more than {_MOST_COMPILED_PARTS} parts take too long to compile")
        eager = super().function(case)
        return torch.compile(eager, dynamic=False, fullgraph=True) if eager else None

    def forget(self) -> None:
        # Past a few shapes for one function, torch.compile would quietly run it eagerly.
        torch.compiler.reset()
        super().forget()


class CapturedTorch(Torch):
    """A whole network as one CUDA graph."""

    def function(self, case: Case) -> Function | None:
        return torch_networks.captured_network(case) if case.op == "network" else None


def _pinned(x: Any) -> Any:
    return x.pin_memory() if _DEVICE == "cuda" else x


def _download(case: Case) -> Function:
    if not case.pinned:
        return lambda x: x.cpu().numpy()
    out = _pinned(torch.from_numpy(np.empty(case.shape, case.dtype)))
    return lambda x: out.copy_(x).numpy()


def _copied(x: Any) -> Any:
    """As `contiguous`, but a part that is contiguous already gets its own memory too."""
    return x.clone(memory_format=torch.contiguous_format)


def _stored(means: Any, dtype: Any) -> Any:
    """A weighted mean of pixels needs no clamp."""
    return (means if dtype.is_floating_point else means.round_()).to(dtype)


def _grey(x: Any) -> Any:
    red, green, blue = x.split(1, -1)
    return _stored((red * LUMA[0]).add_(green, alpha=LUMA[1]).add_(blue, alpha=LUMA[2]), x.dtype)


def _frame(case: Case, mean: Any, std: Any, x: Any) -> Any:
    planes = functional.interpolate(x.permute(0, 3, 1, 2).float(), case.output, mode="bilinear")
    return ((planes.flip(1) - mean) / std).to(torch.half, memory_format=torch.contiguous_format)


def _on_planes(case: Case, function: Function) -> Function:
    """Run a function of float NCHW tensors on an image, which it sees as channels-last."""
    shape = case.nhwc
    unit_axes = {2: (0, 3), 3: (0,), 4: ()}[len(case.shape)]

    def run(x: Any, *others: Any) -> Any:
        planes = x.view(shape).permute(0, 3, 1, 2)
        if x.is_floating_point():
            result = function(planes, *others)
        else:
            limits = torch.iinfo(x.dtype)
            result = function(planes.float(), *others)
            result = result.round().clamp(limits.min, limits.max).to(x.dtype)
        return result.permute(0, 2, 3, 1).squeeze(unit_axes).contiguous()

    return run


def _padded(planes: Any, size: int) -> Any:
    return functional.pad(planes, (size // 2,) * 4, "replicate")


def _sliding(pool: Function, case: Case) -> Function:
    size = case.size
    return lambda x: pool(pool(_padded(x, size), (size, 1), 1), (1, size), 1)


def _min_pool2d(x: Any, *options: Any) -> Any:
    return -functional.max_pool2d(-x, *options)


def _correlation(case: Case, weights: NDArray[Any]) -> Function:
    size, channels = len(weights), case.nhwc[3]
    bank = torch.tensor(weights, dtype=torch.float32, device=_DEVICE).repeat(channels, 1, 1, 1)
    return lambda x: functional.conv2d(_padded(x, size), bank.to(x.dtype), groups=channels)


def _warp_affine(case: Case) -> Function:
    # The grid runs from -1 to 1 between the outer pixels' centres, and maps output to input.
    half_height, half_width = (np.array(case.image_size) - 1) / 2
    to_pixels = np.array([[half_width, 0, half_width], [0, half_height, half_height], [0, 0, 1]])
    matrix = np.linalg.inv(np.array([*case.matrix, (0, 0, 1)]) @ to_pixels) @ to_pixels
    theta = torch.tensor(matrix[None, :2], dtype=torch.float32, device=_DEVICE)
    grid = functional.affine_grid(theta, [1, 1, *case.image_size], align_corners=True)
    return lambda x: functional.grid_sample(x, grid.expand(len(x), -1, -1, -1), align_corners=True)


def _resize(case: Case) -> Function:
    mode = _INTERPOLATIONS[case.interpolation]
    return lambda x: functional.interpolate(x, case.output, mode=mode)


def _antialiased(case: Case, size: tuple[int, ...], planes: Any) -> Any:
    mode = _ANTIALIASED[case.interpolation]
    return functional.interpolate(planes, size, mode=mode, antialias=True)


def _classify(case: Case, mean: Any, std: Any, *pictures: NDArray[Any]) -> Any:
    def middle(picture: NDArray[Any]) -> Any:
        size, crop = camera.centre_crop(case, *picture.shape[:2])
        planes = torch.from_numpy(picture).to(_DEVICE).permute(2, 0, 1)[None].float()
        return _antialiased(case, size, planes)[0, :, *crop]

    return (torch.stack(list(map(middle, pictures))).clamp_(0, 255) - mean) / std


def _remap(case: Case) -> Function:
    half = (torch.tensor(case.image_size[::-1], device=_DEVICE) - 1) / 2

    def remap(x: Any, positions: Any) -> Any:
        grid = (positions / half - 1).expand(len(x), -1, -1, -1)
        return functional.grid_sample(x, grid, align_corners=True)

    return remap


def _box_ops() -> Any:
    """Only the cases with boxes need torchvision, so only they are left out without it."""
    return importlib.import_module("torchvision.ops")


def _nms(case: Case) -> Function:
    ops = _box_ops()
    return lambda boxes, scores: ops.nms(boxes, scores, camera.MOST_OVERLAP)[: case.count]


def _detect(case: Case) -> Function:
    ops = _box_ops()

    def detect(output: Any) -> Any:
        scores, classes = output[0, 4:].max(0)
        (likely,) = torch.where(scores > camera.LEAST_SCORE)
        boxes = ops.box_convert(output[0, :4, likely].T, "cxcywh", "xyxy")
        scores, classes = scores[likely], classes[likely]
        kept = ops.batched_nms(boxes, scores, classes, camera.MOST_OVERLAP)[: case.count]
        return torch.column_stack([boxes, scores, classes])[kept]

    return detect


def _final_boxes(case: Case) -> Function:
    detect = _detect(case)
    return lambda output: detect(output).cpu().numpy()


def _crop_resize(case: Case) -> Function:
    """The crops stay as it gives them, in float32 NCHW."""
    align = partial(_box_ops().roi_align, output_size=case.output, sampling_ratio=1, aligned=True)
    return lambda x, boxes: align(x.view(case.nhwc).permute(0, 3, 1, 2).float(), [boxes])


def _detected_crops(case: Case) -> Function:
    detect, crop = _detect(case), _crop_resize(case)
    scale = torch.tensor(camera.to_frame(case), device=_DEVICE)
    return lambda frame, output: crop(frame, detect(output)[:, :4] * scale)


_BUILDERS: dict[str, Callable[[Case], Function]] = {
    "download": _download,
    "nms": _nms,
    "detect": _final_boxes,
    "crop_resize": _crop_resize,
    "detect_and_crop": _detected_crops,
    "conv2d": torch_networks.convolution,
    "depthwise": torch_networks.convolution,
    "network": partial(torch_networks.eager_network, device=_DEVICE),
}
_PLANAR_FUNCTIONS: dict[str, Callable[[Case], Function]] = {
    "box": partial(_sliding, functional.avg_pool2d),
    "dilate": partial(_sliding, functional.max_pool2d),
    "erode": partial(_sliding, _min_pool2d),
    "gaussian": lambda case: _correlation(case, np.outer(*[gaussian_weights(case)] * 2)),
    "sharpen": lambda case: _correlation(case, SHARPEN_WEIGHTS),
    "resize": _resize,
    "antialias": lambda case: partial(_antialiased, case, case.output),
    "remap": _remap,
    "warp_affine": _warp_affine,
    "max_pool": lambda case: lambda x: functional.max_pool2d(x, case.size, case.stride),
    "avg_pool": lambda case: lambda x: functional.avg_pool2d(x, case.size, case.stride),
}

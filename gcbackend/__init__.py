"""Tensor and image kernels for any GPU. The names listed here are the public interface."""

from gcbackend import kernels
from gcbackend.core.errors import DeviceError, ShaderError
from gcbackend.core.info import TensorInfo
from gcbackend.core.quantization import Quantization
from gcbackend.core.regions import BorderSize, ValidRegion, Window
from gcbackend.core.status import Status
from gcbackend.graph.jit import jit
from gcbackend.kernels.shader import Shader
from gcbackend.kernels.simple import SimpleKernel
from gcbackend.ops.activations import activation, gelu, relu, sigmoid, tanh
from gcbackend.ops.arithmetic import (
    abs,
    absdiff,
    add,
    conj,
    copysign,
    divide,
    floor_divide,
    multiply,
    negative,
    nextafter,
    positive,
    pow,
    real,
    reciprocal,
    remainder,
    sign,
    square,
    subtract,
)
from gcbackend.ops.bilateral import bilateral
from gcbackend.ops.canny import canny
from gcbackend.ops.cast import cast
from gcbackend.ops.color import convert_color
from gcbackend.ops.comparisons import equal, greater, greater_equal, less, less_equal, not_equal
from gcbackend.ops.concat import concat, stack
from gcbackend.ops.conv_transpose import conv_transpose2d
from gcbackend.ops.convolution import conv2d
from gcbackend.ops.correlate import box, correlate, gaussian, scharr, sobel
from gcbackend.ops.crop_resize import crop_resize
from gcbackend.ops.dtypes import (
    astype,
    bool,
    can_cast,
    finfo,
    float16,
    float32,
    float64,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    isdtype,
    result_type,
    uint8,
    uint16,
    uint32,
    uint64,
)
from gcbackend.ops.elementary import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    erf,
    exp,
    expm1,
    hypot,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    sin,
    sinh,
    sqrt,
    tan,
)
from gcbackend.ops.equalize import clahe, equalize
from gcbackend.ops.filling import empty_like, full, full_like, ones, ones_like, zeros_like
from gcbackend.ops.gather import gather, gather_nd, take, take_along_axis
from gcbackend.ops.histogram import histogram
from gcbackend.ops.integral import integral
from gcbackend.ops.label import label
from gcbackend.ops.logic import (
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    isfinite,
    isinf,
    isnan,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    signbit,
)
from gcbackend.ops.lookup import lookup
from gcbackend.ops.matmul import matmul
from gcbackend.ops.median import median
from gcbackend.ops.morphology import dilate, erode
from gcbackend.ops.namespace import (
    __array_api_version__,
    __array_namespace_info__,
    e,
    inf,
    nan,
    newaxis,
    pi,
)
from gcbackend.ops.nms import nms
from gcbackend.ops.non_maxima import non_maxima_suppression
from gcbackend.ops.nonzero import nonzero
from gcbackend.ops.normalize import normalize
from gcbackend.ops.norms import batch_norm, layer_norm, local_response_norm
from gcbackend.ops.order import argsort, sort, top_k
from gcbackend.ops.otsu import otsu
from gcbackend.ops.pad import pad
from gcbackend.ops.permute import permute
from gcbackend.ops.pool import avg_pool, max_pool
from gcbackend.ops.pyr_down import pyr_down
from gcbackend.ops.quantize import dequantize, quantize
from gcbackend.ops.reductions import (
    all,
    any,
    argmax,
    argmin,
    count_nonzero,
    cumulative_sum,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
)
from gcbackend.ops.remap import remap
from gcbackend.ops.repeats import repeat, tile
from gcbackend.ops.resize import resize
from gcbackend.ops.roll import roll
from gcbackend.ops.rounding import ceil, floor, round, trunc
from gcbackend.ops.selection import clip, maximum, minimum, where
from gcbackend.ops.sequences import arange, linspace
from gcbackend.ops.softmax import softmax
from gcbackend.ops.split import split, unstack
from gcbackend.ops.threshold import threshold
from gcbackend.ops.views import (
    broadcast_arrays,
    broadcast_to,
    expand_dims,
    flip,
    matrix_transpose,
    moveaxis,
    permute_dims,
    reshape,
    squeeze,
)
from gcbackend.ops.warp import warp_affine, warp_perspective
from gcbackend.runtime.device import Device
from gcbackend.runtime.profiling import Profile, profile
from gcbackend.runtime.registry import device, devices
from gcbackend.tensors.creation import asarray, empty, from_dlpack, host_array, zeros
from gcbackend.tensors.tensor import Tensor

__all__ = [
    "BorderSize",
    "Device",
    "DeviceError",
    "Profile",
    "Quantization",
    "Shader",
    "ShaderError",
    "SimpleKernel",
    "Status",
    "Tensor",
    "TensorInfo",
    "ValidRegion",
    "Window",
    "__array_api_version__",
    "__array_namespace_info__",
    "abs",
    "absdiff",
    "acos",
    "acosh",
    "activation",
    "add",
    "all",
    "any",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "asarray",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "avg_pool",
    "batch_norm",
    "bilateral",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "bool",
    "box",
    "broadcast_arrays",
    "broadcast_to",
    "can_cast",
    "canny",
    "cast",
    "ceil",
    "clahe",
    "clip",
    "concat",
    "conj",
    "conv2d",
    "conv_transpose2d",
    "convert_color",
    "copysign",
    "correlate",
    "cos",
    "cosh",
    "count_nonzero",
    "crop_resize",
    "cumulative_sum",
    "dequantize",
    "device",
    "devices",
    "dilate",
    "divide",
    "e",
    "empty",
    "empty_like",
    "equal",
    "equalize",
    "erf",
    "erode",
    "exp",
    "expand_dims",
    "expm1",
    "finfo",
    "flip",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "from_dlpack",
    "full",
    "full_like",
    "gather",
    "gather_nd",
    "gaussian",
    "gelu",
    "greater",
    "greater_equal",
    "histogram",
    "host_array",
    "hypot",
    "iinfo",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "integral",
    "isdtype",
    "isfinite",
    "isinf",
    "isnan",
    "jit",
    "kernels",
    "label",
    "layer_norm",
    "less",
    "less_equal",
    "linspace",
    "local_response_norm",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "lookup",
    "matmul",
    "matrix_transpose",
    "max",
    "max_pool",
    "maximum",
    "mean",
    "median",
    "min",
    "minimum",
    "moveaxis",
    "multiply",
    "nan",
    "negative",
    "newaxis",
    "nextafter",
    "nms",
    "non_maxima_suppression",
    "nonzero",
    "normalize",
    "not_equal",
    "ones",
    "ones_like",
    "otsu",
    "pad",
    "permute",
    "permute_dims",
    "pi",
    "positive",
    "pow",
    "prod",
    "profile",
    "pyr_down",
    "quantize",
    "real",
    "reciprocal",
    "relu",
    "remainder",
    "remap",
    "repeat",
    "reshape",
    "resize",
    "result_type",
    "roll",
    "round",
    "scharr",
    "sigmoid",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sobel",
    "softmax",
    "sort",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "subtract",
    "sum",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "threshold",
    "tile",
    "top_k",
    "trunc",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unstack",
    "var",
    "warp_affine",
    "warp_perspective",
    "where",
    "zeros",
    "zeros_like",
]

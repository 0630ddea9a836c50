"""The table from ONNX's operator types to functions.

A function takes a node's inputs in order and its attributes by name, so one parameter serves for
`axes` whether an opset makes it the one or the other. One that has the parameter `opset` or
`outputs` is also told the model's opset, or how many outputs the node has.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import gcbackend as gcb
from gcbackend.onnx.operators import (
    constants,
    convolutions,
    elementwise,
    layers,
    moves,
    pools,
    reductions,
)
from gcbackend.onnx.operators.order import Order, in_order
from gcbackend.onnx.operators.resize import resize, upsample
from gcbackend.tensors.tensor import Tensor


class Operator(NamedTuple):
    """Inputs are tensors, apart from those at the places in `lists` and `arrays`."""

    function: Callable[..., Any]
    # These decide shapes, so the host must know them. They come as Python's lists and numbers.
    lists: tuple[int, ...] = ()
    # These come as they are: as arrays, if the host knows them.
    arrays: tuple[int, ...] = ()
    # The most that it gives, if there is a limit.
    outputs: int | None = 1
    # False if it looks only at shapes.
    reads_values: bool = True
    # From the second input's shape and the attributes, the order in which to keep it in memory.
    weight_order: Callable[[Sequence[int], Mapping[str, Any]], Order] | None = None


def _elementwise(function: Callable[..., Tensor]) -> Operator:
    @functools.wraps(function)
    def apply(*operands: Tensor, **attributes: Any) -> Tensor:
        return in_order(functools.partial(function, **attributes), *operands)

    return Operator(apply)


_SAME_NAME = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Equal Erf Exp Expm1 Floor Greater"
_SAME_NAME += " IsNaN Less Log Log1p Reciprocal Round Sigmoid Sign Sin Sinh Sqrt Tan Tanh Where"

_ELEMENTWISE: dict[str, Callable[..., Tensor]] = {
    **{name: getattr(gcb, name.lower()) for name in _SAME_NAME.split()},
    # Python's operators wrap integers, where `gcb.add` would saturate them.
    "Add": operator.add,
    "And": gcb.logical_and,
    "BitShift": elementwise.bit_shift,
    "BitwiseAnd": gcb.bitwise_and,
    "BitwiseNot": gcb.bitwise_invert,
    "BitwiseOr": gcb.bitwise_or,
    "BitwiseXor": gcb.bitwise_xor,
    "Div": elementwise.divide,
    "Elu": elementwise.activation("elu"),
    "Gelu": elementwise.gelu,
    "GreaterOrEqual": gcb.greater_equal,
    "HardSigmoid": elementwise.hard_sigmoid,
    "HardSwish": elementwise.activation("hard_swish"),
    "IsInf": elementwise.is_infinite,
    "LeakyRelu": elementwise.activation("leaky_relu"),
    "LessOrEqual": gcb.less_equal,
    "Max": elementwise.chained(gcb.maximum),
    "Mean": elementwise.mean,
    "Min": elementwise.chained(gcb.minimum),
    "Mish": lambda x: x * gcb.tanh(gcb.activation(x, "soft_relu")),
    "Mod": elementwise.mod,
    "Mul": operator.mul,
    "Neg": gcb.negative,
    "Not": gcb.logical_not,
    "Or": gcb.logical_or,
    "PRelu": elementwise.prelu,
    "Relu": elementwise.relu,
    "Selu": elementwise.selu,
    "Softplus": elementwise.activation("soft_relu"),
    "Sub": operator.sub,
    "Sum": elementwise.chained(operator.add),
    "Swish": elementwise.activation("swish"),
    "ThresholdedRelu": lambda x, *, alpha=1.0: gcb.where(x > alpha, x, 0),
    "Xor": gcb.logical_xor,
}

_REDUCTIONS: dict[str, reductions.Reduction] = {
    "ReduceL2": reductions.l2_norm,
    "ReduceMax": reductions.extreme(is_largest=True),
    "ReduceMean": reductions.mean,
    "ReduceMin": reductions.extreme(is_largest=False),
    "ReduceProd": gcb.prod,
    "ReduceSum": gcb.sum,
}

OPERATORS = {
    **{name: _elementwise(function) for name, function in _ELEMENTWISE.items()},
    **{name: Operator(reductions.reducing(x), lists=(1,)) for name, x in _REDUCTIONS.items()},
    "ArgMax": Operator(reductions.position_of(gcb.argmax)),
    "ArgMin": Operator(reductions.position_of(gcb.argmin)),
    "Attention": Operator(layers.attention),
    "AveragePool": Operator(pools.average_pool),
    "BatchNormalization": Operator(layers.batch_norm, arrays=(1, 2, 3, 4)),
    "Cast": Operator(elementwise.cast),
    "CastLike": Operator(elementwise.cast_like, arrays=(1,)),
    "Clip": Operator(elementwise.clip),
    "Concat": Operator(moves.concat),
    "Constant": Operator(constants.constant),
    "ConstantOfShape": Operator(constants.constant_of_shape, lists=(0,)),
    "Conv": Operator(convolutions.conv, weight_order=convolutions.conv_order),
    "ConvTranspose": Operator(
        convolutions.conv_transpose, weight_order=convolutions.conv_transpose_order
    ),
    "CumSum": Operator(reductions.cumulative_sum, lists=(1,)),
    "DepthToSpace": Operator(moves.depth_to_space),
    "Dropout": Operator(elementwise.dropout, lists=(2,), arrays=(1,), outputs=2),
    "Expand": Operator(moves.expand, lists=(1,)),
    "Flatten": Operator(moves.flatten),
    "Gather": Operator(moves.gather, arrays=(1,)),
    "GatherElements": Operator(moves.gather_elements, arrays=(1,)),
    "GatherND": Operator(moves.gather_nd, arrays=(1,)),
    "Gemm": Operator(layers.gemm, weight_order=layers.matrix_order),
    "GlobalAveragePool": Operator(reductions.over_pixels(gcb.mean)),
    "GlobalMaxPool": Operator(reductions.over_pixels(gcb.max)),
    "Identity": Operator(lambda x: x, arrays=(0,)),
    "InstanceNormalization": Operator(layers.instance_norm),
    "LayerNormalization": Operator(layers.layer_norm, outputs=3),
    "LogSoftmax": Operator(reductions.normalizing(reductions.log_softmax)),
    "LRN": Operator(layers.lrn),
    "MatMul": Operator(operator.matmul, weight_order=layers.matrix_order),
    "MaxPool": Operator(pools.max_pool, outputs=2),
    "Pad": Operator(moves.pad, lists=(1, 3)),
    "Pow": Operator(elementwise.power, arrays=(1,)),
    "Range": Operator(constants.arange, lists=(0, 1, 2), arrays=(0, 1, 2)),
    "Reshape": Operator(moves.reshape, lists=(1,)),
    "Resize": Operator(resize, lists=(1, 2, 3)),
    "ScatterND": Operator(moves.scatter_nd, arrays=(1,)),
    "Shape": Operator(constants.shape, arrays=(0,), reads_values=False),
    "Size": Operator(constants.size, arrays=(0,), reads_values=False),
    "Slice": Operator(moves.sliced, lists=(1, 2, 3, 4)),
    "Softmax": Operator(reductions.normalizing(gcb.softmax)),
    "SpaceToDepth": Operator(moves.space_to_depth),
    "Split": Operator(moves.split, lists=(1,), outputs=None),
    "Squeeze": Operator(moves.squeeze, lists=(1,)),
    "Tile": Operator(gcb.tile, lists=(1,)),
    "TopK": Operator(reductions.top_k, lists=(1,), outputs=2),
    "Transpose": Operator(moves.transpose),
    "Unsqueeze": Operator(moves.unsqueeze, lists=(1,)),
    "Upsample": Operator(upsample, lists=(1,)),
}

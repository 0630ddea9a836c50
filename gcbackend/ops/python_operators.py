"""Python's arithmetic and bitwise operators on tensors. They promote and wrap as NumPy's do."""

from typing import Any

import numpy as np

from gcbackend.core.numbers import FLOAT32, is_castable
from gcbackend.ops.arithmetic import raised
from gcbackend.ops.dtypes import counted_dtype
from gcbackend.ops.elementwise import as_arguments, description_of, dtype_of, evaluate
from gcbackend.ops.elementwise_op import Scalar, computed_dtype
from gcbackend.ops.formulas import ARITHMETIC
from gcbackend.ops.matmul import matmul, takes_dtypes
from gcbackend.ops.quantize import dequantize
from gcbackend.tensors.array_arguments import ArrayArgument, as_numpy_would_give
from gcbackend.tensors.host import as_ndarray, assignable
from gcbackend.tensors.tensor import Tensor

_PLAIN = (Tensor, int, float)
_FACTORS = (*_PLAIN, list, tuple)
_BETWEEN_BOOLS = {"add": "bitwise_or", "multiply": "bitwise_and"}


def combine(name: str, x: Any, y: Any) -> Any:
    """`x + y` and the like, where `name` is the formula's and either operand is a tensor."""
    is_reflected = not isinstance(x, Tensor)
    tensor, other = (y, x) if is_reflected else (x, y)
    if type(other) not in _PLAIN or isinstance(tensor, ArrayArgument):
        if isinstance(other, list | tuple):
            other = _listed(name, tensor, other)
        elif not _takes(tensor, other):
            return NotImplemented
        else:
            tensor, other = _real_beside(tensor, other), _real_beside(other, tensor)
        x, y = (other, tensor) if is_reflected else (tensor, other)
    result = _evaluate(name, tensor, x, y)
    if isinstance(tensor, ArrayArgument) and type(other) is not Tensor:
        return as_numpy_would_give(result, x, y)
    return result


def update(name: str, tensor: Tensor, other: Any) -> Any:
    """`tensor += other` and the like."""
    if isinstance(other, list | tuple):
        other = _listed(name, tensor, other)
    elif not (isinstance(other, _PLAIN) or hasattr(other, "__array__")):
        return NotImplemented
    if tensor._info.dtype == np.float16 and name in ARITHMETIC:
        # These round the other operand first. For any other dtype, that makes no difference.
        (other,) = as_arguments((other,), tensor)
        if isinstance(other, Tensor | np.generic) and not description_of(other).quantization:
            other = other.astype(np.float16, copy=False)
    return _evaluate(name, tensor, tensor, other, tensor)


def unary(name: str, tensor: Tensor) -> Tensor:
    """`-tensor` and the like."""
    if name == "negative" and tensor.quantization:
        # It stays quantised, as in any subtraction.
        return evaluate("subtract", 0, tensor)
    result = evaluate(name, tensor)
    return as_numpy_would_give(result, tensor) if isinstance(tensor, ArrayArgument) else result


def matrix_product(x: Any, y: Any) -> Any:
    """`x @ y`. Beside a NumPy array, what the device does not compute in is left to NumPy."""
    if any(hasattr(each, "__array_ufunc__") and not isinstance(each, Tensor) for each in (x, y)):
        return numpy_matmul(x, y)
    return matmul(x, y) if all(isinstance(each, _FACTORS) for each in (x, y)) else NotImplemented


def update_by_matrix(tensor: Tensor, other: Any) -> Tensor:
    """`tensor @= other`."""
    product = matmul(tensor, other)
    if product.shape != tensor.shape:
        raise ValueError(
            f"@= cannot keep the shape {tensor.shape}: the product's is {product.shape}"
        )
    if tensor.dtype.kind != "f":
        raise TypeError(f"@= cannot put a {product.dtype} product in a tensor of {tensor.dtype}")
    tensor[...] = product.astype(tensor.dtype, copy=False)
    return tensor


def numpy_matmul(x: Any, y: Any) -> Any:
    """`numpy.matmul`, where the operands are tensors of one device or plain arrays."""
    tensors = [each for each in (x, y) if isinstance(each, Tensor)]
    if not all(isinstance(each, Tensor) or type(each) is np.ndarray for each in (x, y)):
        return NotImplemented
    if any(each.quantization or each.device is not tensors[0].device for each in tensors):
        return NotImplemented
    return matmul(x, y) if takes_dtypes(x, y) else NotImplemented


def _evaluate(name: str, tensor: Tensor, x: Any, y: Any, out: Tensor | None = None) -> Tensor:
    if name == "pow":
        return raised(x, y, out, converts=True)
    if tensor._info.dtype.kind == "b" and name in _BETWEEN_BOOLS:
        x, y = as_arguments((x, y), out)
        name = _BETWEEN_BOOLS[name] if dtype_of(x) == dtype_of(y) else name
    return evaluate(name, x, y, out=out, converts=True)


def _real_beside(x: Any, other: Any) -> Any:
    """A quantised tensor stays so beside a scalar, but not beside an array."""
    is_array = isinstance(other, np.ndarray | ArrayArgument) and other.ndim > 0
    return dequantize(x) if is_array and isinstance(x, Tensor) and x.quantization else x


def _listed(name: str, tensor: Tensor, numbers: list[Any] | tuple[Any, ...]) -> Any:
    """A list takes the dtype that one of its numbers would."""
    array = as_ndarray(numbers)
    if tensor.quantization or tensor.dtype.kind == "b" or not is_castable(array.dtype):
        return array
    own = counted_dtype(tensor) if tensor.shape or tensor.dtype != np.float64 else FLOAT32
    dtype = computed_dtype(name, [Scalar(own, is_weak=False), Scalar(array.dtype)])
    return assignable(numbers, dtype).astype(dtype)


def _takes(tensor: Tensor, other: Any) -> bool:
    """Subclasses of ndarray have their own rules. NumPy alone computes in complex and float64."""
    if not (type(other) is np.ndarray or isinstance(other, np.generic)):
        return isinstance(other, _PLAIN)
    own = counted_dtype(tensor)
    return is_castable(other.dtype) and is_castable(own) and own != np.float64

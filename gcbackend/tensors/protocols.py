"""How a tensor answers NumPy and Python's operators.

Whatever has no form in ops/on_device.py sees the tensor as an array, of real values if it is
quantised.
"""

import operator
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, TypeVar

import numpy as np

from gcbackend.core.numbers import dequantize_values
from gcbackend.tensors.storage import Storage

_Method = Callable[[Any, Any], Any]
_Self = TypeVar("_Self")

_OPERATORS = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.remainder: operator.mod,
    np.power: operator.pow,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.left_shift: operator.lshift,
    np.right_shift: operator.rshift,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
}
_WRITE_TO_FIRST = (np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask)
_READ_NO_VALUES = (
    np.shape,
    np.ndim,
    np.size,
    np.result_type,
    np.can_cast,
    np.common_type,
    np.iscomplexobj,
    np.isrealobj,
)
_ARRAY = np.empty(0)


@cache
def on_device() -> dict[Callable[..., Any] | str, Callable[..., Any]]:
    # The one import that points up. It waits until now, because the ops import `Tensor`.
    from gcbackend.ops.on_device import ON_DEVICE

    return ON_DEVICE


def _unary(key: Callable[..., Any]) -> Callable[[_Self], _Self]:
    def method(self: Any) -> Any:
        return on_device()[key](self)

    return method


def _forms(
    key: Callable[..., Any], in_place: Callable[..., Any]
) -> tuple[_Method, _Method, _Method]:
    """An operator's three methods: plain, reflected and in place."""

    def update(self: Any, other: Any) -> Any:
        return on_device()[in_place](self, other)

    return _operator(key, reflected=False), _operator(key, reflected=True), update


def _operator(key: Callable[..., Any], reflected: bool) -> _Method:
    def method(self: Any, other: Any) -> Any:
        operands = (other, self) if reflected else (self, other)
        result = on_device()[key](*operands)
        # Array types such as Dask's would decline a tensor, but take its values.
        if result is NotImplemented and hasattr(other, "__array_ufunc__"):
            return key(*on_host(operands))
        return result

    return method


def _comparison(key: Callable[..., Any]) -> _Method:
    def method(self: Any, other: Any) -> Any:
        return on_device()[key](self, other)

    return method


class ArrayProtocols(Storage):
    __slots__ = ()

    # Python reflects a comparison by itself.
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __hash__ = Storage.__hash__

    __add__, __radd__, __iadd__ = _forms(operator.add, operator.iadd)
    __sub__, __rsub__, __isub__ = _forms(operator.sub, operator.isub)
    __mul__, __rmul__, __imul__ = _forms(operator.mul, operator.imul)
    __truediv__, __rtruediv__, __itruediv__ = _forms(operator.truediv, operator.itruediv)
    __floordiv__, __rfloordiv__, __ifloordiv__ = _forms(operator.floordiv, operator.ifloordiv)
    __mod__, __rmod__, __imod__ = _forms(operator.mod, operator.imod)
    __pow__, __rpow__, __ipow__ = _forms(operator.pow, operator.ipow)
    __matmul__, __rmatmul__, __imatmul__ = _forms(operator.matmul, operator.imatmul)
    __and__, __rand__, __iand__ = _forms(operator.and_, operator.iand)
    __or__, __ror__, __ior__ = _forms(operator.or_, operator.ior)
    __xor__, __rxor__, __ixor__ = _forms(operator.xor, operator.ixor)
    __lshift__, __rlshift__, __ilshift__ = _forms(operator.lshift, operator.ilshift)
    __rshift__, __rrshift__, __irshift__ = _forms(operator.rshift, operator.irshift)
    __neg__, __pos__ = _unary(operator.neg), _unary(operator.pos)
    __abs__, __invert__ = _unary(operator.abs), _unary(operator.invert)

    @property
    def _data(self) -> Any:
        """What `masked_array + tensor` reads. It asks none of NumPy's protocols first."""
        return on_host(self)

    def __array_function__(
        self, function: Any, types: Collection[Any], args: Any, kwargs: Any
    ) -> Any:
        others = [kind for kind in types if not issubclass(kind, ArrayProtocols)]
        if any(kind.__array_function__ is not np.ndarray.__array_function__ for kind in others):
            # Another library's array decides, and it may know of no operands but NumPy's.
            if not _holds_tensors(args):
                return NotImplemented
            return function(*on_host(args), **_inputs_changed(kwargs, on_host))
        # A subclass of ndarray, such as a masked array, means more than its values.
        if all(kind is np.ndarray for kind in others):
            result = _try_on_device(function, args, kwargs)
            if result is not NotImplemented:
                return result
        if function in _WRITE_TO_FIRST:
            _refuse_tensors(function, args[:1])
        if function not in _READ_NO_VALUES:
            args, kwargs = _read_only(args), _inputs_changed(kwargs, _read_only)
        return _ARRAY.__array_function__(function, (np.ndarray,), args, kwargs)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        # `array + tensor` arrives here, and not at __radd__.
        is_operator = ufunc is np.matmul or isinstance(inputs[0], np.ndarray | np.generic)
        if method == "__call__" and not options and is_operator:
            result = _try_on_device(_OPERATORS.get(ufunc, ufunc), inputs, {})
            if result is not NotImplemented:
                return result
        written = inputs[:1] if method == "at" else options.get("out", ())
        _refuse_tensors(ufunc, written)
        return getattr(ufunc, method)(*on_host(inputs), **_inputs_changed(options, on_host))


def _try_on_device(key: Any, args: Any, kwargs: Any) -> Any:
    return on_device()[key](*args, **kwargs) if key in on_device() else NotImplemented


def _refuse_tensors(function: Callable[..., Any], written: Any) -> None:
    if _holds_tensors(written):
        raise TypeError(f"numpy.{function.__name__} writes to NumPy arrays only, not to a Tensor")


def _holds_tensors(value: Any) -> bool:
    if type(value) in (list, tuple):
        return any(map(_holds_tensors, value))
    return isinstance(value, ArrayProtocols)


def on_host(value: Any) -> Any:
    """With each tensor as an array of the numbers that it stands for."""
    if type(value) in (list, tuple):
        return type(value)(map(on_host, value))
    if not isinstance(value, ArrayProtocols):
        return value
    stored, quantization = np.asarray(value), value._info.quantization
    return dequantize_values(stored, quantization) if quantization else stored


def _read_only(value: Any) -> Any:
    """As `on_host`. A write to such an array, or to a view of it, could not reach the tensor."""
    if type(value) in (list, tuple):
        return type(value)(map(_read_only, value))
    if isinstance(value, ArrayProtocols):
        value = np.asarray(on_host(value))
        value.flags.writeable = False
    return value


def _inputs_changed(kwargs: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    return {name: value if name == "out" else change(value) for name, value in kwargs.items()}

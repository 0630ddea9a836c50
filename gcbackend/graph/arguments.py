"""The arguments of a jitted function: their signature, and the arrays among them."""

import array
import functools
import weakref
from collections.abc import Callable, Hashable
from typing import Any, cast

import numpy as np

from gcbackend.graph.trees import contents_of, leaves_of, mapped
from gcbackend.runtime.device import ENTERED, Device
from gcbackend.tensors.array_arguments import ArrayArgument
from gcbackend.tensors.calls import device_of
from gcbackend.tensors.creation import asarray
from gcbackend.tensors.host import as_ndarray, narrowed
from gcbackend.tensors.tensor import Tensor

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_PLAIN = frozenset([int, bool, str, type(None)])
_ARRAY_PROTOCOLS = ("__array__", "__dlpack__", "__array_interface__", "__array_struct__")


class _UnhashableError(Exception):
    """Has the value."""


def signature_of(
    arguments: Arguments, tensors: list[Tensor], objects: list[Any]
) -> tuple[Any, ...] | None:
    """All that a trace may depend on, or None if there is an array or something unhashable.

    The tensors are appended, in the order of `mapped`, and so are the objects that may have state.
    """
    args, kwargs = arguments
    signature: list[Any] = []
    try:
        for each in args:
            signature.append(_described(each, tensors, objects))
        for name, each in kwargs.items():
            signature.append((name, _described(each, tensors, objects)))
    except _UnhashableError:
        return None
    if not tensors:
        # Then only the default device says where the function runs.
        signature.append(ENTERED.get()[-1:])
    return tuple(signature)


def check_hashable(arguments: Arguments) -> None:
    args, kwargs = arguments
    for name, argument in (*enumerate(args), *kwargs.items()):
        try:
            _described(argument, [], [])
        except _UnhashableError as error:
            raise TypeError(
                f"argument {name!r} has an unhashable {type(error.args[0]).__name__}, but jit "
                "keeps a trace for each value of an argument that is no tensor or array: "
                "pass a hashable value, such as a tuple"
            ) from None


def check_written(arguments: Arguments, written: list[int]) -> None:
    """`written` counts tensors and arrays alike."""
    given = (leaf for leaf in leaves_of(arguments) if isinstance(leaf, Tensor) or is_array(leaf))
    if any(number in written and is_array(leaf) for number, leaf in enumerate(given)):
        raise TypeError(
            "the function writes to an argument that is an array, which would not change: "
            "pass a Tensor"
        )


def call_on_copies(fn: Callable[..., Any], arguments: Arguments) -> Any:
    """The lists and dicts are copies of the caller's, so a change to one would be lost."""
    before = contents_of(arguments)
    result = fn(*arguments[0], **arguments[1])
    if list(map(id, contents_of(arguments))) != list(map(id, before)):
        raise TypeError(
            "the function changes a list or dict among its arguments, which jit cannot repeat at "
            "later calls: change a tensor in place with +=, out= or copy_from, or return the value"
        )
    return result


def with_arrays_uploaded(arguments: Arguments, otherwise: Device | None = None) -> Arguments:
    """They go to the device of the tensors among the arguments, if there are any."""
    leaves = leaves_of(arguments)
    device = device_of(*leaves) or otherwise
    arrays = {id(leaf): leaf for leaf in leaves if is_array(leaf)}
    if not arrays:
        return arguments
    tensors = {key: _uploaded(each, device) for key, each in arrays.items()}
    uploaded: Arguments = mapped(arguments, lambda leaf: tensors.get(id(leaf), leaf))
    return uploaded


def _uploaded(array: Any, device: Device | None) -> Tensor:
    tensor = asarray(array, device=device)
    is_long = tensor.dtype == np.int64 and narrowed(as_ndarray(array)) == np.int64
    return tensor if is_long else ArrayArgument.of(tensor)


def _described(tree: Any, tensors: list[Tensor], objects: list[Any]) -> tuple[Any, ...]:
    if isinstance(tree, Tensor):
        tensors.append(tree)
        # Not where a view starts, so that one trace serves every row, or every crop of a size.
        strides = None if tree._view is None or tree._view.is_dense else tree._view.strides
        return tree._info, tree._device, tree._region, strides, tree._writeable, type(tree)
    kind = type(tree)
    if kind in _PLAIN:
        return kind, tree
    if isinstance(tree, tuple):
        return kind, *[_described(item, tensors, objects) for item in tree]
    if isinstance(tree, float | complex | np.generic):
        # By its bits, since 0.0 equals -0.0 and no NaN equals itself.
        return kind, np.asarray(tree).dtype, np.asarray(tree).tobytes()
    if isinstance(tree, list | dict):
        count, items = len(tensors), tuple(tree.items() if isinstance(tree, dict) else tree)
        description = kind, _described(items, tensors, objects)
        if len(tensors) > count:
            return description
    # Some libraries hash their arrays, by identity.
    if is_array(tree):
        raise _UnhashableError(tree)
    try:
        hash(tree)
    except TypeError:
        raise _UnhashableError(tree) from None
    objects.append(tree)
    # No later argument can equal one that is compared by identity and has gone.
    is_unique = compares_by_identity(kind) and kind.__weakrefoffset__
    return kind, weakref.ref(tree) if is_unique else tree


def compares_by_identity(kind: Any) -> bool:
    return bool(kind.__eq__ is object.__eq__)


def is_array(leaf: Any) -> bool:
    return _is_array_type(cast(Hashable, type(leaf)))


@functools.lru_cache(maxsize=256)
def _is_array_type(kind: type) -> bool:
    if issubclass(kind, Tensor | np.generic):
        return False
    return kind in (memoryview, array.array) or any(hasattr(kind, x) for x in _ARRAY_PROTOCOLS)

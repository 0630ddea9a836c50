"""DLPack's capsules, with what NumPy's own lack: CUDA's memory, and bfloat16."""

import ctypes
from collections.abc import Iterator
from contextlib import suppress
from ctypes import POINTER, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any, NamedTuple

import numpy as np

from gcbackend.core.errors import DeviceError
from gcbackend.core.info import TensorInfo
from gcbackend.core.numbers import Array, DType
from gcbackend.core.view import View, dense_strides
from gcbackend.runtime import cuda

CPU, CUDA = 1, 2
_CUDA_MANAGED = 13
# With the pinned memory of CUDA and ROCm.
_HOST_READS = CPU, 3, 11, _CUDA_MANAGED
# PyTorch's numbers for a "cuda" that has no index.
_CURRENT_CARD = -1, 255
_VERSION = 1, 0
_IS_COPIED = 2
# By code and bits.
_BFLOAT16 = 4, 16
_DTYPES = {
    (code, dtype.itemsize * 8): dtype
    for code, letters in {0: "bhiq", 1: "BHIQ", 2: "efd", 5: "FD", 6: "?"}.items()
    for dtype in map(np.dtype, letters)
}
# Strided elements are copied with all that lies between them, at most this much at a time.
PART_BYTES = 64 << 20


class _Tensor(ctypes.Structure):
    """DLTensor, which is also how a capsule with no version starts. Strides count elements."""

    _fields_ = (
        ("data", c_size_t),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code_and_bits", c_uint8 * 2),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _Versioned(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager_and_deleter", c_size_t * 2),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


class Host(tuple[int, int]):
    """What a tensor says of its device, since an export is a host copy unless CUDA is asked for.

    PyTorch 2.13 passes its `device=` on only if that is not unequal to this.
    """

    def __ne__(self, other: object) -> bool:
        is_cuda = isinstance(other, tuple) and other[:1] == (CUDA,)
        return not (is_cuda or self == other)


class Borrowed(NamedTuple):
    """Another library's elements. The view's offset is an address."""

    view: View
    # It is never marked as used, so the library has its memory back when this goes.
    capsule: object


class _Base:
    """Lets an array keep something alive."""

    def __init__(self, address: int, nbytes: int, owner: object) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (nbytes,),
            "data": (address, False),
        }


def card_of(obj: Any) -> cuda.Card | None:
    """The card that another library's array is on, if DLPack can bring it from there."""
    if isinstance(obj, np.ndarray) or not hasattr(obj, "__dlpack_device__"):
        return None
    try:
        kind, number = obj.__dlpack_device__()
    except (BufferError, TypeError, ValueError):
        # JAX's sharded arrays are on no one device. NumPy reads them, as it does their rare dtypes.
        return None
    if kind not in (CUDA, _CUDA_MANAGED):
        return None
    dtype = getattr(obj, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype not in _DTYPES.values() and dtype.name != "bfloat16":
        return None
    return cuda.card(number)


def card_asked_for(dl_device: tuple[int, int] | None) -> cuda.Card | None:
    if dl_device is None or dl_device[0] != CUDA:
        return None
    number = dl_device[1]
    try:
        return cuda.current_card() if number in _CURRENT_CARD else cuda.card(number)
    except DeviceError as error:
        raise BufferError(f"a tensor cannot be exported to CUDA: {error}") from None


def borrow(obj: Any, card: cuda.Card | None) -> Borrowed:
    """On a card, its library has `cuda.STREAM` wait for the work that writes the elements."""
    if card:
        # PyTorch exports only from the current device.
        with card.current():
            capsule = _capsule_from(obj, stream=cuda.STREAM)
    else:
        capsule = _capsule_from(obj)
    tensor, _ = _contents(capsule)
    if tensor.device[0] not in (*_HOST_READS, card and CUDA):
        raise BufferError(
            f"the input is on DLPack's device type {tensor.device[0]}, but only the host's memory "
            "and CUDA's can be read: copy it to the host first"
        )
    dtype, rank = _dtype_of(tensor), tensor.ndim
    view = View.dense(dtype, tensor.shape[:rank] if rank else (), tensor.data + tensor.byte_offset)
    if tensor.strides:
        # CuPy divides a negative stride as if it had no sign, which wrapping undoes.
        strides = (c_int64(stride * dtype.itemsize).value for stride in tensor.strides[:rank])
        view = view._replace(strides=tuple(strides))
    return Borrowed(view, capsule)


def on_host(obj: Any, card: cuda.Card | None) -> Array:
    """Another library's elements, where they lie if that is the host, or else downloaded."""
    view, capsule = borrow(obj, card)
    if not view.size:
        # Its address may be null, which NumPy before 2.4 misreads.
        return np.empty(view.shape, view.dtype)
    if card is None:
        start, stop = view.extent
        return view.shifted(-start).array(np.asarray(_Base(start, stop - start, capsule)))
    array = np.empty(view.shape, view.dtype)
    if view.is_dense:
        card.copy(array.ctypes.data, view.offset, view.nbytes)
        return array
    for key in parts(view, PART_BYTES):
        start, stop = view.at(key).extent
        spanned = np.empty(stop - start, np.uint8)
        card.copy(spanned.ctypes.data, start, len(spanned))
        place = tuple(slice(side.start, side.stop) for side in key)
        array[place] = view.at(key).shifted(-start).array(spanned)
    return array


def parts(view: View, most_bytes: int) -> Iterator[tuple[range, ...]]:
    """Keys that cover the view, each of elements that span at most so many bytes."""
    pending = [tuple(map(range, view.shape))] if view.size else []
    while pending:
        part = view.at(key := pending.pop())
        start, stop = part.extent
        if stop - start <= most_bytes:
            yield key
            continue
        _, axis = max((abs(part.strides[axis]), axis) for axis in part.varying_axes)
        middle = part.shape[axis] // 2
        for half in key[axis][middle:], key[axis][:middle]:
            pending.append((*key[:axis], half, *key[axis + 1 :]))


def host_capsule(array: Array, options: dict[str, Any]) -> Any:
    """Of an array that is a copy already. `options` are those of `__dlpack__`."""
    is_bfloat16 = array.dtype.name == "bfloat16"
    capsule = (array.view(np.uint16) if is_bfloat16 else array).__dlpack__(**options)
    tensor, versioned = _contents(capsule)
    if is_bfloat16:
        tensor.code_and_bits[:] = _BFLOAT16
    if versioned:
        versioned.flags |= _IS_COPIED
    return capsule


def cuda_capsule(
    info: TensorInfo, card: cuda.Card, pointer: cuda.Pointer, options: dict[str, Any]
) -> Any:
    """Of a finished, dense copy, which any stream may therefore read."""
    # NumPy's deleter is safe in any thread and at exit. So it exports a stand-in, which is edited.
    element = np.zeros(1, info.dtype)
    base = np.asarray(_Base(element.ctypes.data, element.nbytes, (element, pointer)))
    stand_in = np.ndarray(info.shape, info.dtype, base, 0, (0,) * len(info.shape))
    others = {name: options[name] for name in options.keys() - {"stream", "dl_device"}}
    tensor, _ = _contents(capsule := host_capsule(stand_in, others))
    tensor.data, tensor.device[:] = pointer.address, (CUDA, card.number)
    for axis, stride in enumerate(dense_strides(info.shape, 1) if tensor.strides else ()):
        tensor.strides[axis] = stride
    return capsule


def _capsule_from(obj: Any, **options: Any) -> object:
    # PyTorch may owe a view its minus sign, and exports it without.
    if hasattr(obj, "resolve_neg"):
        obj = obj.resolve_neg()
    # Older libraries take no version.
    with suppress(TypeError):
        return obj.__dlpack__(max_version=_VERSION, **options)
    return obj.__dlpack__(**options)


def _contents(capsule: object) -> tuple[_Tensor, _Versioned | None]:
    if _is_capsule(capsule, b"dltensor"):
        return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), None
    if _is_capsule(capsule, b"dltensor_versioned"):
        versioned = _Versioned.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
        if versioned.version[0] == _VERSION[0]:
            return versioned.tensor, versioned
    raise BufferError(f"__dlpack__ gave {capsule!r}, which is no unused capsule of version 0 or 1")


def _dtype_of(tensor: _Tensor) -> DType:
    code, bits = tensor.code_and_bits
    if tensor.lanes == 1 and (code, bits) in _DTYPES:
        return _DTYPES[code, bits]
    if tensor.lanes == 1 and (code, bits) == _BFLOAT16:
        try:
            import ml_dtypes
        except ImportError:
            raise BufferError("NumPy has bfloat16 only after `pip install ml_dtypes`") from None
        bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    raise BufferError(
        f"the input has DLPack's type {code} with {tensor.lanes} x {bits} bits, but only NumPy's "
        "dtypes and bfloat16 can be read: view it as integers first"
    )


_ARGUMENTS = ctypes.py_object, ctypes.c_char_p
_is_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, *_ARGUMENTS)(("PyCapsule_IsValid", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(c_size_t, *_ARGUMENTS)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

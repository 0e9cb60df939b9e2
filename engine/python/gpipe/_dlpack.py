"""Arrays on a GPU, as DLPack describes them."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np

_CUDA, _CUDA_MANAGED = 2, 13
_KINDS = {0: ("i", [1, 2, 4, 8]), 1: ("u", [1, 2, 4, 8]), 2: ("f", [2, 4, 8]), 6: ("b", [1])}
_DTYPES: dict[tuple[int, int], np.dtype[Any]] = {
    (code, 8 * size): np.dtype(f"{kind}{size}")
    for code, (kind, sizes) in _KINDS.items()
    for size in sizes
}
_LEGACY_DEFAULT_STREAM = 1


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


_open_capsule = ctypes.PYFUNCTYPE(POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class GpuArray(NamedTuple):
    capsule: object  # the memory is the caller's for as long as this lives
    address: int
    gpu: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None


def is_on_gpu(array: Any) -> bool:
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return False
    return array.__dlpack_device__()[0] in (_CUDA, _CUDA_MANAGED)


def borrow(array: Any, name: str) -> GpuArray:
    """The array's library makes the default stream wait for it, and a run waits for that stream."""
    capsule = array.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
    tensor = _open_capsule(capsule, b"dltensor").contents
    dtype = _DTYPES.get((tensor.code, tensor.bits))
    if dtype is None or tensor.lanes != 1:
        raise ValueError(f"{name}: gpipe cannot read this type; convert the array to float32")
    steps = tensor.strides[: tensor.ndim] if tensor.strides else None
    return GpuArray(
        capsule,
        (tensor.data or 0) + tensor.byte_offset,
        tensor.device,
        dtype,
        tuple(tensor.shape[: tensor.ndim]),
        tuple([step * dtype.itemsize for step in steps]) if steps else None,
    )

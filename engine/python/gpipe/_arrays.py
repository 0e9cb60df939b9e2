"""Arrays on their way to the library and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _dlpack
from ._library import DTYPES, IMAGE_BYTES, TYPES, CImage, library

AXES = "tzcyx"


def as_array(given: Any, name: str) -> Any:
    """A NumPy array, with no copy where that can be; or the same array, if it is on a GPU."""
    if type(given) is np.ndarray or _dlpack.is_on_gpu(given):
        return given
    array = np.asanyarray(given)
    if np.any(getattr(array, "mask", False)):
        raise ValueError(f"{name}: the masked samples would count; pass array.filled(0)")
    if array.ndim < 2 and not isinstance(given, np.ndarray):
        raise ValueError(
            f"{name}: this {type(given).__name__} is no array of 2 or more dimensions; a `load` "
            "takes an array, an Image, a path, or a table as a dict of columns"
        )
    return np.asarray(array)


def as_target(given: Any, name: str) -> Any:
    """The same for an array to fill, which a copy would not do for."""
    if _dlpack.is_on_gpu(given):
        return given
    is_array = isinstance(given, np.ndarray)
    array = np.asarray(given) if is_array or hasattr(given, "__dlpack__") else None
    if array is None or (array.flags.owndata and not is_array):
        raise ValueError(f"{name}: only an array in memory can be filled, not {type(given)}")
    if not array.flags.writeable:
        raise ValueError(f"{name}: the array to fill is read-only")
    if not array.dtype.isnative or array.dtype == bool:
        raise ValueError(f"{name}: an array of {array.dtype} cannot be filled")
    return array


def describe(array: Any, axes: str, name: str, held: list[object]) -> CImage:
    """Adds to `held` what must live for as long as the library may touch the samples."""
    image = CImage(IMAGE_BYTES, axes=axes.encode())
    if isinstance(array, np.ndarray):
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        image.data = array.__array_interface__["data"][0]
    else:
        array = _dlpack.borrow(array, name)
        image.data, image.on_gpu, image.gpu = array.address, True, array.gpu
    held.append(array)
    kind, shape, strides = TYPES.get(array.dtype), array.shape[:5], array.strides
    if kind is None:
        raise ValueError(f"{name}: an image has integers or real numbers, not {array.dtype}")
    image.type, image.dimensions = kind, len(array.shape)
    image.shape[: len(shape)] = shape
    if strides:
        image.strides[: len(shape)], image.has_strides = strides[:5], True
    return image


class _Handed:
    """Memory that the library has handed over."""

    def __init__(self, address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._address, self._free = address, library.gpipe_free
        self.__array_interface__ = {
            "data": (address, False),
            "shape": shape,
            "typestr": dtype.str,
            "version": 3,
        }

    def __del__(self) -> None:
        self._free(self._address)


def own(address: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array that frees what the library has handed over."""
    return np.asarray(_Handed(address, shape, dtype))


def axes_of_output(shape: list[int], axes: str) -> str:
    """Those of the input, and before them the others that an image of this shape needs."""
    for index in (2, 1, 0):
        if shape[index] > 1 and AXES[index] not in axes:
            axes = AXES[index] + axes
    return axes


def adopt(image: CImage, axes: str) -> NDArray[Any]:
    """The samples of an output, whose other axes have one sample each."""
    kept = "".join([a for a in AXES if a in axes])
    array = own(image.data, tuple([image.shape[AXES.index(a)] for a in kept]), DTYPES[image.type])
    return array if kept == axes else array.transpose([kept.index(a) for a in axes])

"""gpipe.h, for ctypes."""

import ctypes
import os
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_void_p

import numpy as np

OK, FAILED, INVALID, RUNNING = range(4)

# In the order of gpipe_type, which starts at 1.
_TYPE_NAMES = "u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8".split()
DTYPES = {code: np.dtype(name) for code, name in enumerate(_TYPE_NAMES, 1)}
TYPES = {dtype: code for code, dtype in DTYPES.items()} | {np.dtype(bool): 1}


class CImage(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("data", c_void_p),
        ("type", c_int),
        ("dimensions", c_int),
        ("axes", c_char_p),
        ("shape", c_int64 * 5),
        ("strides", c_int64 * 5),
        ("has_strides", c_int),
        ("on_gpu", c_int),
        ("gpu", c_int),
        ("rgb", c_int),
        ("pixel_width", c_double),
        ("pixel_height", c_double),
        ("z_step", c_double),
        ("frame_interval", c_double),
        ("channel_names", POINTER(c_char_p)),
        ("channel_colors", POINTER(c_int32)),
    ]


class CColumn(ctypes.Structure):
    _fields_ = [
        ("size", c_size_t),
        ("name", c_char_p),
        ("rows", c_int64),
        ("numbers", c_void_p),
        ("texts", c_void_p),
    ]


IMAGE_BYTES, COLUMN_BYTES = ctypes.sizeof(CImage), ctypes.sizeof(CColumn)

# Each has its result, then its arguments.
_FUNCTIONS: dict[str, tuple[type | None, ...]] = {
    "version": (c_char_p,),
    "graph_new": (c_void_p, c_char_p, c_char_p, c_size_t, POINTER(c_char_p)),
    "graph_error": (c_char_p, c_void_p),
    "graph_free": (None, c_void_p),
    "run_new": (c_void_p, c_void_p),
    "set": (None, c_void_p, c_char_p, c_char_p),
    "bind_path": (None, c_void_p, c_char_p, c_char_p),
    "bind_image": (None, c_void_p, c_char_p, POINTER(CImage)),
    "bind_column": (None, c_void_p, c_char_p, POINTER(CColumn)),
    "want": (None, c_void_p, c_char_p, POINTER(CImage)),
    "wait": (c_int, c_void_p, c_double),
    "progress": (c_double, c_void_p),
    "run_free": (None, c_void_p),
    "error": (c_char_p, c_void_p),
    "warning": (c_char_p, c_void_p, c_int),
    "take_image": (c_int, c_void_p, c_char_p, POINTER(CImage)),
    "free": (None, c_void_p),
    "get_column": (c_int, c_void_p, c_char_p, c_int, POINTER(CColumn)),
    "take_numbers": (c_void_p, c_void_p, c_char_p, c_int),
    "main": (c_int, c_int, POINTER(c_char_p)),
}


def _load() -> ctypes.CDLL:
    beside = os.path.join(os.path.dirname(__file__), "libgpipe.so.1")
    try:
        loaded = ctypes.CDLL(os.environ.get("GPIPE_LIBRARY") or beside)
    except OSError as error:
        raise ImportError(f"{error}; install gpipe with pip, or set GPIPE_LIBRARY") from None
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(loaded, f"gpipe_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()


def encode(text: str | os.PathLike[str] | bytes, what: str) -> bytes:
    """For C, where a NUL would silently end it."""
    if type(text) is str:
        encoded = text.encode("utf-8", "surrogateescape")
    elif isinstance(text, str | bytes | os.PathLike):
        encoded = os.fsencode(text)
    else:
        raise TypeError(f"{what} must be text, not {type(text).__name__}")
    if 0 in encoded:
        raise ValueError(f"{what} has a NUL character: {text!r:.80}")
    return encoded

"""Arrays on a GPU, or on the emulator, made with the driver alone."""

import ctypes
import os
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np

EMULATOR = Path(os.environ["GPIPE_LIBRARY"]).parent / "tests/emulator/libcuda.so.1"


def find_driver():
    """Whichever is loaded first also answers to its name when gpipe asks."""
    for name in (EMULATOR, "libcuda.so.1"):
        try:
            driver, context = ctypes.CDLL(name), c_void_p()
        except OSError:
            continue
        if driver.cuInit(0) == 0 and driver.cuDevicePrimaryCtxRetain(byref(context), 0) == 0:
            driver.cuCtxSetCurrent(context)
            return driver
    return None


driver = find_driver()
open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class OnGpu:
    """A view of a copy of `whole`."""

    def __init__(self, whole, view=lambda array: array):
        self.whole, self.address = np.array(whole, order="C"), c_uint64()
        self.view, self.bytes = view(self.whole), c_size_t(self.whole.nbytes)
        self.shape, self.dtype = self.view.shape, self.view.dtype
        assert driver.cuMemAlloc_v2(byref(self.address), self.bytes) == 0
        assert driver.cuMemcpyHtoDAsync_v2(self.address, self.on_host(), self.bytes, None) == 0

    def __del__(self):
        driver.cuMemFree_v2(self.address)

    def on_host(self):
        return c_void_p(self.whole.ctypes.data)

    def get(self):
        assert driver.cuMemcpyDtoHAsync_v2(self.on_host(), self.address, self.bytes, None) == 0
        assert driver.cuStreamSynchronize(None) == 0
        return self.whole

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        capsule = self.view.__dlpack__()
        data_and_device = (c_uint64 * 2).from_address(open_capsule(capsule, b"dltensor"))
        data_and_device[0] += self.address.value - self.whole.ctypes.data
        data_and_device[1] = 2
        return capsule

"""Launches a code object through a HIP library: AMD's own, or the stand-in."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Argument = Array | np.generic


class HipError(Exception):
    pass


class Hip:
    def __init__(self, library: str) -> None:
        self._library = ctypes.CDLL(library)
        self._library.hipGetErrorString.restype = c_char_p
        self._call("hipInit", 0)

    def launch(
        self,
        hsaco: bytes,
        name: str,
        grid: tuple[int, int],
        threads: int,
        lds: int,
        arguments: Sequence[Argument],
    ) -> None:
        """Arrays are copied to the device, and back."""
        module, kernel = c_void_p(), c_void_p()
        self._call("hipModuleLoadData", byref(module), hsaco)
        self._call("hipModuleGetFunction", byref(kernel), module, name.encode())
        arrays = {i: a for i, a in enumerate(arguments) if isinstance(a, np.ndarray)}
        addresses = {index: self._upload(array) for index, array in arrays.items()}
        values = [np.array(addresses.get(index, each)) for index, each in enumerate(arguments)]
        pointers = (c_void_p * len(values))(*(value.ctypes.data for value in values))
        sizes = (*grid, 1, threads, 1, 1, lds)
        self._call("hipModuleLaunchKernel", kernel, *sizes, None, pointers, None)
        self._call("hipDeviceSynchronize")
        for index, array in arrays.items():
            host, device = c_void_p(array.ctypes.data), c_void_p(addresses[index])
            self._call("hipMemcpyDtoH", host, device, c_size_t(array.nbytes))
            self._call("hipFree", device)
        self._call("hipModuleUnload", module)

    def _upload(self, array: Array) -> int:
        device, size = c_void_p(), c_size_t(array.nbytes)
        self._call("hipMalloc", byref(device), size)
        self._call("hipMemcpyHtoD", device, c_void_p(array.ctypes.data), size)
        return device.value or 0

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._library, function)(*arguments):
            raise HipError(f"{function}: {self._library.hipGetErrorString(status).decode()}")

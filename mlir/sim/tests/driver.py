"""Runs PTX through a CUDA driver library: NVIDIA's own, or the one that wraps the simulator."""

import ctypes
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


class DriverError(Exception):
    pass


@dataclass(frozen=True)
class TensorMap:
    """The arguments of cuTensorMapEncodeTiled, with a kernel argument's index for the address."""

    argument: int
    data_type: int
    sizes: Sequence[int]
    strides: Sequence[int]
    box: Sequence[int]
    steps: Sequence[int]
    swizzle: int = 0
    fills_with_nan: bool = False


Argument = Array | TensorMap | np.generic


class Driver:
    def __init__(self, library: str) -> None:
        self._library = ctypes.CDLL(library)
        device, context = c_int(), c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", byref(device), 0)
        self._call("cuDevicePrimaryCtxRetain", byref(context), device)
        self._call("cuCtxSetCurrent", context)

    def load(self, ptx: str) -> c_void_p:
        module = c_void_p()
        self._call("cuModuleLoadData", byref(module), ptx.encode())
        return module

    def launch(
        self,
        module: c_void_p,
        name: str,
        grid: tuple[int, int],
        threads: int,
        shared: int,
        arguments: Sequence[Argument],
    ) -> None:
        """Arrays are copied to the device, and back if they are writeable."""
        kernel = c_void_p()
        self._call("cuModuleGetFunction", byref(kernel), module, name.encode())
        self._call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        arrays = {i: a for i, a in enumerate(arguments) if isinstance(a, np.ndarray)}
        addresses = {index: self._upload(array) for index, array in arrays.items()}
        values = [
            self._encode(argument, addresses[argument.argument])
            if isinstance(argument, TensorMap)
            else np.array(addresses.get(index, argument))
            for index, argument in enumerate(arguments)
        ]
        pointers = (c_void_p * len(values))(*(value.ctypes.data for value in values))
        self._call("cuLaunchKernel", kernel, *grid, 1, threads, 1, 1, shared, None, pointers, None)
        self._call("cuCtxSynchronize")
        for index, array in arrays.items():
            address = c_uint64(addresses[index])
            if array.flags.writeable:
                host = c_void_p(array.ctypes.data)
                self._call("cuMemcpyDtoH_v2", host, address, c_size_t(array.nbytes))
            self._call("cuMemFree_v2", address)

    def _upload(self, array: Array) -> int:
        address, size = c_uint64(), c_size_t(array.nbytes)
        self._call("cuMemAlloc_v2", byref(address), size)
        self._call("cuMemcpyHtoD_v2", address, c_void_p(array.ctypes.data), size)
        return address.value

    def _encode(self, tensor: TensorMap, address: int) -> Array:
        room = np.zeros(256, np.uint8)
        encoded = room[-room.ctypes.data % 128 :][:128]
        wide, narrow = c_uint64 * 5, c_uint32 * 5
        self._call(
            "cuTensorMapEncodeTiled",
            *(c_void_p(encoded.ctypes.data), tensor.data_type, len(tensor.sizes)),
            *(c_void_p(address), wide(*tensor.sizes), wide(*tensor.strides)),
            *(narrow(*tensor.box), narrow(*tensor.steps)),
            *(0, tensor.swizzle, 0, int(tensor.fills_with_nan)),
        )
        return encoded

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._library, function)(*arguments):
            name = c_char_p()
            self._library.cuGetErrorName(status, byref(name))
            raise DriverError(f"{function}: {(name.value or b'unknown error').decode()}")

"""The little of the CUDA driver that the GPU benchmark needs: memory, a copy, and events."""

import ctypes
import statistics
from collections.abc import Callable, Sequence
from ctypes import byref, c_float, c_size_t, c_void_p

import numpy as np

from tests.conformance.elements import Array, Type, storage
from tools.bench.usage import NoFigure

_CALLS, _SLOW_CALLS, _SLOW_SECONDS = 30, 3, 0.02


class Driver:
    """The first device, with its primary context current. The runtime and PyTorch share that."""

    def __init__(self) -> None:
        self._cuda = ctypes.CDLL("libcuda.so.1")
        self._allocated: list[c_void_p] = []
        self._call("cuInit", 0)
        self._call("cuCtxSetCurrent", self._create("cuDevicePrimaryCtxRetain", 0))
        self.stream = self._create("cuStreamCreate", 0).value or 0

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._cuda, function)(*arguments):
            raise NoFigure(f"CUDA error {status} in {function}")

    def _create(self, function: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self._call(function, byref(handle), *arguments)
        return handle

    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self._call("cuDeviceGetName", text, len(text), 0)
        return text.value.decode()

    def synchronize(self) -> None:
        self._call("cuCtxSynchronize")

    def upload(self, array: Array) -> int:
        """An address that is good until `free_all`."""
        size = c_size_t(array.nbytes)
        self._allocated.append(address := self._create("cuMemAlloc_v2", size))
        self._call("cuMemcpyHtoD_v2", address, c_void_p(array.ctypes.data), size)
        self.synchronize()
        return address.value or 0

    def download(self, address: int, type_: Type) -> Array:
        array = np.empty(type_.shape, storage(type_.element))
        self.synchronize()
        places = c_void_p(array.ctypes.data), c_void_p(address)
        self._call("cuMemcpyDtoH_v2", *places, c_size_t(type_.bytes))
        return array

    def free_all(self) -> None:
        while self._allocated:
            self._call("cuMemFree_v2", self._allocated.pop())

    def copy(self, destination: int, source: int, size: int) -> None:
        places = c_void_p(destination), c_void_p(source)
        self._call("cuMemcpyDtoDAsync_v2", *places, c_size_t(size), c_void_p(self.stream))

    def median_seconds(
        self, calls: Sequence[Callable[[], object]], stream: int, prepare: Callable[[int], None]
    ) -> float:
        """Takes `calls` in turn, each between two events on `stream`, and after `prepare`."""

        def time(count: int) -> list[float]:
            events = [[self._create("cuEventCreate", 0) for _ in range(2)] for _ in range(count)]
            for turn, (start, end) in enumerate(events):
                prepare(stream)
                self._call("cuEventRecord", start, c_void_p(stream))
                calls[turn % len(calls)]()
                self._call("cuEventRecord", end, c_void_p(stream))
            self.synchronize()
            return [self._seconds_between(start, end) for start, end in events]

        warm_up = min(time(len(calls)))
        return statistics.median(time(_CALLS if warm_up < _SLOW_SECONDS else _SLOW_CALLS))

    def _seconds_between(self, start: c_void_p, end: c_void_p) -> float:
        milliseconds = c_float()
        self._call("cuEventElapsedTime", byref(milliseconds), start, end)
        self._call("cuEventDestroy_v2", start)
        self._call("cuEventDestroy_v2", end)
        return milliseconds.value / 1e3

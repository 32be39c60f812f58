"""A program with CUDA code of its own, which queues calls on its streams and its buffers.

With `DEVICE=hip` the same code calls HIP, as if it had been through hipify.
"""

import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import POINTER, byref, c_int32, c_int64, c_size_t, c_uint8, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tests.runtime.c_runtime import RUNTIME, TENSOR_OFFSET, Library, succeed

DEVICE = os.environ.get("DEVICE", "cuda")
IS_HIP = DEVICE == "hip"

GRAPHS = "tests/runtime/graphs_amd.so" if IS_HIP else "tests/runtime/graphs.so"
GRAPHS_SM_90 = "tests/runtime/graphs_sm_90.so"
TENSOR_MAP = "tests/runtime/tensor_map.so"

for function in ("enqueue_dlpack", "enqueue_dlpack_into", "synchronize", "stream"):
    getattr(RUNTIME, f"drykiln_{function}").restype = c_void_p

# DLPack's numbers.
HOST, GPU = 1, 10 if IS_HIP else 2
NON_BLOCKING = 1
GLOBAL_CAPTURE = 0

# The functions whose names in HIP differ by more than a prefix and a version.
_IN_HIP = {
    "cuEventCreate": "hipEventCreateWithFlags",
    "cuMemAlloc_v2": "hipMalloc",
    "cuMemFree_v2": "hipFree",
    "cuStreamCreate": "hipStreamCreateWithFlags",
}


class Tensor(ctypes.Structure):
    """A DLTensor of integers."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("dtype", c_uint8 * 4),
        ("sizes", POINTER(c_int64)),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
    )

    @classmethod
    def of(cls, data: int | None, device: tuple[int, int], like: NDArray[Any]) -> "Tensor":
        sizes = (c_int64 * like.ndim)(*like.shape)
        return cls(data, *device, like.ndim, (0, 8 * like.itemsize, 1, 0), sizes)

    @property
    def shape(self) -> list[int]:
        return list(self.sizes[: self.ndim])

    def free(self) -> None:
        """For a result."""
        managed = ctypes.addressof(self) - TENSOR_OFFSET
        deleter = c_void_p.from_address(managed + 16).value
        ctypes.CFUNCTYPE(None, c_void_p)(deleter or 0)(managed)


class Cuda:
    """The driver that LD_LIBRARY_PATH leads to, with one device's context current."""

    def __init__(self, ordinal: int = 0) -> None:
        self.library = ctypes.CDLL("libamdhip64.so" if IS_HIP else "libcuda.so")
        self.ordinal = ordinal
        self.cuInit(0)
        if IS_HIP:
            self.hipSetDevice(ordinal)
        else:
            self.cuCtxPushCurrent_v2(self.make("cuDevicePrimaryCtxRetain", ordinal))

    def __getattr__(self, name: str) -> Callable[..., None]:
        def call(*arguments: object) -> None:
            if status := self.status(name, *arguments):
                raise OSError(f"{name} gave {status}")

        return call

    def status(self, name: str, *arguments: object) -> int:
        if IS_HIP:
            name = _IN_HIP.get(name, name.replace("cu", "hip", 1).removesuffix("_v2"))
        return int(getattr(self.library, name)(*arguments))

    def make(self, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        getattr(self, name)(byref(handle), *arguments)
        return handle

    def stream(self) -> c_void_p:
        return self.make("cuStreamCreate", NON_BLOCKING)

    def upload(self, array: NDArray[Any]) -> Tensor:
        data = self.make("cuMemAlloc_v2", c_size_t(array.nbytes))
        tensor = Tensor.of(data.value, (GPU, self.ordinal), array)
        self.write(tensor, array, None)
        self.cuStreamSynchronize(None)
        return tensor

    def write(self, tensor: Tensor, array: NDArray[Any], stream: c_void_p | None) -> None:
        data, size = array.tobytes(), c_size_t(array.nbytes)
        self.cuMemcpyHtoDAsync_v2(c_void_p(tensor.data), data, size, stream)

    def read(self, tensor: Tensor, stream: c_void_p | None) -> NDArray[np.int32]:
        array = np.empty(tensor.shape, np.int32)
        size = c_size_t(array.nbytes)
        self.cuMemcpyDtoHAsync_v2(c_void_p(array.ctypes.data), c_void_p(tensor.data), size, stream)
        self.cuStreamSynchronize(stream)
        return array

    def free_bytes(self) -> int:
        free = c_size_t()
        self.cuMemGetInfo_v2(byref(free), byref(c_size_t()))
        return free.value

    @contextmanager
    def capture(self, stream: c_void_p) -> Iterator[c_void_p]:
        """It gives an instance, which is set after the block. PyTorch too keeps no more."""
        graph, instance = c_void_p(), c_void_p()
        self.cuStreamBeginCapture_v2(stream, GLOBAL_CAPTURE)
        try:
            yield instance
        finally:
            self.cuStreamEndCapture(stream, byref(graph))
        self.cuGraphInstantiateWithFlags(byref(instance), graph, c_uint64(0))
        self.cuGraphDestroy(graph)


def _pointers(values: Sequence[Tensor | np.generic]) -> tuple[Any, list[Any]]:
    """An array of pointers to DLTensors, and what must live as long."""
    scalars = [it if isinstance(it, Tensor) else np.array(it) for it in values]
    tensors = [
        it if isinstance(it, Tensor) else Tensor.of(it.ctypes.data, (HOST, 0), it) for it in scalars
    ]
    return (c_void_p * len(tensors))(*map(ctypes.addressof, tensors)), [scalars, tensors]


class Kernels(Library):
    def __init__(self, path: str = GRAPHS, device: str = DEVICE) -> None:
        super().__init__(path, device)
        self.own_stream = c_void_p(RUNTIME.drykiln_stream(self.handle))

    def enqueue(
        self, entry: str, stream: c_void_p, *arguments: Tensor | np.generic, count: int = 1
    ) -> list[Tensor]:
        (pointers, _alive), results = _pointers(arguments), (c_void_p * count)()
        rest = (pointers, c_size_t(len(arguments)), results, c_size_t(count))
        succeed(RUNTIME.drykiln_enqueue_dlpack(self.handle, entry.encode(), stream, *rest))
        return [Tensor.from_address((result or 0) + TENSOR_OFFSET) for result in results]

    def enqueue_into(
        self, entry: str, stream: c_void_p, arguments: Sequence[Tensor], results: Sequence[Tensor]
    ) -> None:
        rest = [
            part for it in (arguments, results) for part in (_pointers(it)[0], c_size_t(len(it)))
        ]
        succeed(RUNTIME.drykiln_enqueue_dlpack_into(self.handle, entry.encode(), stream, *rest))

    def synchronize(self) -> None:
        succeed(RUNTIME.drykiln_synchronize(self.handle))

    def close(self) -> None:
        RUNTIME.drykiln_close(self.handle)
        self.handle = c_void_p()

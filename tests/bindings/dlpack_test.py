"""The C runtime's DLPack tensors, as numpy writes and reads them; and its choice of a variant."""

import ctypes
import os
import subprocess
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p, py_object, pythonapi

import numpy as np
import pytest

RUNTIME = ctypes.CDLL("mlir/runtime/capi/libdrykiln_runtime.so")
for function in (RUNTIME.drykiln_open, RUNTIME.drykiln_call_dlpack):
    function.restype = c_void_p
for function in (RUNTIME.drykiln_error_message, RUNTIME.drykiln_target):
    function.restype = c_char_p
pythonapi.PyCapsule_GetPointer.restype = c_void_p
pythonapi.PyCapsule_New.restype = py_object

CAPSULE = b"dltensor_versioned"
# Where a DLManagedTensorVersioned has its DLTensor.
TENSOR_OFFSET = 32


def succeed(error):
    if error:
        raise RuntimeError(RUNTIME.drykiln_error_message(c_void_p(error)).decode())


def open_library(device):
    library = c_void_p()
    succeed(RUNTIME.drykiln_open(b"tests/bindings/every_kind.so", device.encode(), byref(library)))
    return library


class Result:
    def __init__(self, pointer):
        self.capsule = pythonapi.PyCapsule_New(c_void_p(pointer), CAPSULE, None)

    def __dlpack__(self, **_):
        return self.capsule


@pytest.fixture(scope="module")
def call():
    library = open_library("cpu")

    def call(entry, arrays, count=1):
        capsules = [array.__dlpack__(max_version=(1, 0)) for array in arrays]
        managed = [pythonapi.PyCapsule_GetPointer(py_object(c), CAPSULE) for c in capsules]
        tensors = (c_void_p * len(arrays))(*(pointer + TENSOR_OFFSET for pointer in managed))
        results = (c_void_p * count)()
        arguments = (tensors, c_size_t(len(arrays)), results, c_size_t(count))
        succeed(RUNTIME.drykiln_call_dlpack(library, entry.encode(), *arguments))
        return [np.from_dlpack(Result(pointer)) for pointer in results]

    return call


X = np.random.default_rng(0).integers(-(2**31), 2**31, (13, 37), dtype=np.int32)


@pytest.mark.parametrize(
    "x",
    [X, X.T, X[::-1, 1::3], X[3:4], X[:, 5:6], X[:0], np.broadcast_to(X[0], (5, 37))],
    ids=["dense", "transposed", "reversed", "row", "column", "empty", "broadcast"],
)
def test_an_argument_may_have_any_strides(call, x):
    [y] = call("transpose", [x])
    np.testing.assert_array_equal(y, x.T, strict=True)


def test_types_are_those_of_numpy(call):
    arrays = [
        np.array([True, False, True]),
        np.array(200, np.uint8),
        np.array([[[1.5], [-2]]], np.float16),
        np.array([-(2**40), 7]),
    ]
    for got, want in zip(call("Tensors", arrays, 4), reversed(arrays), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize(
    ("arrays", "count", "words"),
    [
        ([X.astype(np.complex64)], 1, "argument 0 of @transpose has the unknown type"),
        ([X.astype(np.float32)], 1, "must be tensor<?x?xi32>, and is tensor<13x37xf32>"),
        ([X[0]], 1, "and is tensor<37xi32>"),
        ([X, X], 1, "takes 1 argument"),
        ([X], 2, "has 1 result(s), and `result_count` is 2"),
    ],
)
def test_a_mistake_is_named(call, arrays, count, words):
    with pytest.raises(RuntimeError) as error:
        call("transpose", arrays, count)
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("chip", "target"), [("sm_90", "sm_90a"), ("sm_86", "sm_80"), ("sm_120", "sm_80")]
)
def test_a_chip_gets_its_own_code_or_else_an_earlier_chips(chip, target):
    env = os.environ | {"DRYKILN_SIM_CHIP": chip}
    assert subprocess.check_output([sys.executable, __file__], env=env, text=True).strip() == target


if __name__ == "__main__":
    print(RUNTIME.drykiln_target(open_library("auto")).decode())

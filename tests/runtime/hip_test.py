"""Where the runtime must treat HIP otherwise than CUDA. graphs_test.py has what is the same."""

import os
import re
import subprocess
import sys
from collections import Counter
from ctypes import byref, c_int, c_void_p

import numpy as np
import pytest

from tests.runtime.c_runtime import RUNTIME
from tests.runtime.on_cuda import GRAPHS, Cuda, Kernels

ZEROS = np.zeros((4, 4), np.int32)
CUDA_MEMORY = 2


def calls_then_a_capture():
    hip, kernels = Cuda(), Kernels()
    stream, x = hip.stream(), hip.upload(ZEROS)
    for _ in range(6):
        kernels.enqueue("layers", stream, x, x)[0].free()
    for shift in range(3):
        kernels.enqueue("shifted", stream, x, x, np.int32(shift))[0].free()
    with hip.capture(stream):
        kernels.enqueue("layers", stream, x, x)


@pytest.mark.parametrize(
    ("release", "graphs"), [("6.1", False), ("6.2", True), ("7.1", True), ("7.2", False)]
)
def test_only_a_repeated_call_is_a_graph_and_only_on_some_releases(release, graphs):
    variables = os.environ | {"DRYKILN_SIM_DRIVER": release, "DRYKILN_SIM_TRACE": "1"}
    process = subprocess.run(
        [sys.executable, __file__], env=variables, capture_output=True, text=True, check=False
    )
    calls = Counter(re.findall(r"libamdhip64: (\w+): Success", process.stderr))
    assert calls["hipGraphLaunch"] == (5 if graphs else 0)
    assert calls["hipGraphAddKernelNode"] == (8 if graphs else 0)
    is_refused = "can be captured only from ROCm 6.2" in process.stderr
    assert (process.returncode, is_refused) == ((1, True) if release == "6.1" else (0, False))


def test_hip_is_not_called_after_its_destructors():
    variables, command = os.environ | {"DRYKILN_SIM_TRACE": "1"}, ["tests/runtime/at_exit", GRAPHS]
    trace = subprocess.check_output(command, env=variables, stderr=subprocess.STDOUT, text=True)
    assert "hipModuleLoadData" in trace and trace.endswith("exiting\nclosed\n")


def test_the_callers_device_stays_current():
    hip, kernels, current = Cuda(0), Kernels(device="hip:1"), c_int(-1)
    kernels.call("layers", [ZEROS, ZEROS])
    kernels.close()
    hip.hipGetDevice(byref(current))
    assert current.value == 0


def test_an_error_of_ours_is_not_left_for_the_callers_next_check():
    hip, kernels = Cuda(), Kernels()
    x, stream = hip.upload(ZEROS), hip.stream()
    hip.hipStreamDestroy(stream)
    hip.status("hipGetLastError")
    with pytest.raises(RuntimeError, match="HIP could not use the stream"):
        kernels.enqueue("layers", stream, x, x)
    assert hip.status("hipGetLastError") == 0


@pytest.mark.parametrize("handle", [None, 1, 2], ids=["null", "legacy", "per_thread"])
def test_a_call_goes_on_a_default_stream(handle):
    hip, kernels, stream = Cuda(), Kernels(), c_void_p(handle)
    x, w = np.random.default_rng(0).integers(-9, 9, (2, 4, 4), np.int32)
    [y] = kernels.enqueue("power", stream, hip.upload(x), hip.upload(w), np.int64(2))
    np.testing.assert_array_equal(hip.read(y, stream), x @ w @ w)


def test_neither_vendors_handles_pass_for_the_others():
    hip, kernels = Cuda(), Kernels()
    assert kernels.own_stream.value and not RUNTIME.drykiln_cuda_stream(kernels.handle)
    x = hip.upload(ZEROS)
    x.device_type = CUDA_MEMORY
    with pytest.raises(RuntimeError, match=r"hip \(Simulated gfx942\) cannot take CUDA memory"):
        kernels.enqueue("layers", hip.stream(), x, x)


if __name__ == "__main__":
    calls_then_a_capture()

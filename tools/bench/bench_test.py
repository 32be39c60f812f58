"""Each part of the benchmark that needs neither IREE nor PyTorch, at small sizes."""

import ctypes
import subprocess
import sys
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

from tools.bench.runtime import Call
from tools.bench.table import Column, Table, ratio
from tools.bench.usage import NoFigure, measure
from tools.bench.workload import Workload, choose


def python(module, *arguments, **options):
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    python(
        "tools.bench.export",
        folder,
        "workloads/argmax.odd",
        "errors/kernel_assert",
        "--target=sm_80",
    )
    return folder


def test_a_missing_figure_is_noted_and_left_out_of_the_mean():
    table = Table([Column("Peer"), Column("Ratio", is_ratio=True)])
    for name, peer in {"a": 0.5, "b": 0.125, "c": "wrong result"}.items():
        table.rows[name] = [peer, ratio(1, peer)]
    assert "| 4.00 (2 of 3) |" in str(table)
    assert str(table).endswith("- c, Peer: wrong result")


def test_peak_memory_is_the_commands_own():
    ballast = np.ones(200_000_000, np.uint8)
    usage = measure(sys.executable, "-c", "print(len(b'x' * 60_000_000))", cap=60)
    assert usage.output == "60000000\n"
    assert 60e6 < usage.peak_bytes < ballast.nbytes


def test_a_command_that_fails_or_passes_the_cap_gives_no_figure():
    with pytest.raises(NoFigure, match="status 1: broken"):
        measure(sys.executable, "-c", "raise SystemExit('broken')", cap=60)
    with pytest.raises(NoFigure, match=r"stopped after 0\.1 s"):
        measure("sleep", 600, cap=0.1)


def test_a_wrong_result_gives_no_figure(tmp_path):
    workload = Workload(choose(["sum"], "odd")["sum"], tmp_path)
    np.save(workload.outputs[0], np.load(workload.inputs[0])[1:].sum())
    with pytest.raises(NoFigure, match="wrong result"):
        workload.check_outputs()


def test_the_simulator_is_timed_beside_lavapipe():
    table = python("tools.bench.main", "sim", "transpose", "--resize", "transpose=67")
    name, *figures = table.splitlines()[2].strip("|").split("|")
    assert name.strip() == "transpose at 67"
    assert len(figures) == 5
    assert all(float(figure.replace(",", "")) > 0 for figure in figures)


def test_an_export_runs_its_cases_with_nothing_else(kit):
    options = ("--device", "sim", "argmax.odd", "kernel_assert")
    assert "2 of 2 passed" in python("tests.conformance.prebuilt", *options, cwd=kit, env={})


def test_the_gpu_part_calls_with_device_addresses(kit):
    driver = ctypes.CDLL("libcuda.so.1")
    context, address = c_void_p(), c_void_p()
    case = choose(["argmax"], "odd")["argmax"]
    arguments, results = case.signature()
    inputs = case.inputs()
    x = arguments["x"].encode(inputs["x"])
    size = c_size_t(x.nbytes)
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
    assert driver.cuCtxPushCurrent_v2(context) == 0
    assert driver.cuMemAlloc_v2(byref(address), size) == 0

    library = case.library_in(kit / "libraries")
    call = Call(kit / "libdrykiln_runtime.so", library, [(arguments["x"], address.value)])
    stream = c_void_p(call.stream)
    assert driver.cuMemcpyHtoDAsync_v2(address, c_void_p(x.ctypes.data), size, stream) == 0
    call.enqueue()
    for got, want in zip(call.results(results), case.expected(inputs), strict=True):
        np.testing.assert_array_equal(got, want)

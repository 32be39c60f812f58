"""Which HIP is loaded, which code it is given, and what is said when there is none of either."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.conformance import bundled
from tests.conformance.devices import execute, succeed

DRYKILN = bundled.program("drykiln")
REAL = Path(os.environ["REAL_HIP"]).resolve().parent
STAND_IN = bundled.ROOT / "tests/hip_driver/libamdhip64.so"
MODES = ["gfx942", "gfx942:xnack+", "gfx942:sramecc-:xnack-"]

SUMS = """
func.func @main(%x: tensor<77xi32>) -> tensor<77xi32> {
  %0 = arith.addi %x, %x : tensor<77xi32>
  return %0 : tensor<77xi32>
}"""

PRINT_TARGET = """
import ctypes, sys
for path in sys.argv[2:]:
    ctypes.CDLL(path)
from tests.runtime.c_runtime import Library
print(Library(sys.argv[1], "auto").target)
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    source, library = folder / "sums.mlir", folder / "sums.so"
    source.write_text(SUMS)
    targets = [f"--target={it}" for it in [*MODES, "gfx1100", "cpu"]]
    succeed(DRYKILN, "compile", source, *targets, "-o", library)
    return library


def run(library, *options, chip="gfx942", **variables):
    environment = bundled.hip_driver(chip) | variables
    return execute(DRYKILN, "run", library, "--check", *options, environment=environment)


def refusal(*arguments, **variables):
    process = run(*arguments, **variables)
    assert (process.returncode, process.stdout) == (1, "")
    return process.stderr


def test_the_real_library_has_every_function_and_says_that_there_is_no_gpu(library):
    no_gpu = {"LD_LIBRARY_PATH": str(REAL), "HIP_VISIBLE_DEVICES": "-1"}
    why = "cannot open the hip device: HIP 6.3 finds no AMD GPU"
    assert refusal(library, "--device=hip", **no_gpu).startswith(f"error: {why}")
    assert "running on cpu" in run(library, **no_gpu).stderr
    doctor = execute(DRYKILN, "doctor", environment=no_gpu)
    assert (doctor.returncode, doctor.stderr) == (0, "")
    assert f"not available: {why}" in doctor.stdout
    # This HIP brings an LLVM that would make lavapipe's crash.
    assert re.search("cannot run in a process that has loaded .*libLLVM", doctor.stdout)


@pytest.mark.parametrize(
    ("chip", "target"),
    [
        ("gfx942", "gfx942"),
        ("gfx942:xnack+", "gfx942:xnack+"),
        ("gfx942:sramecc-", "gfx942:sramecc-:xnack-"),
        ("gfx942:sramecc-:xnack+", "gfx942:xnack+"),
        ("gfx1100", "gfx1100"),
    ],
)
def test_a_chip_gets_the_code_for_its_modes(library, chip, target):
    environment = bundled.hip_driver(chip)
    chosen = execute(sys.executable, "-c", PRINT_TARGET, library, environment=environment)
    assert chosen.stdout.strip() == target
    process = run(library, chip=chip)
    assert process.returncode == 0 and "running on hip (Simulated gfx" in process.stderr


def test_a_copy_that_is_loaded_comes_before_any_other(library, tmp_path):
    # A wheel's tools give a library such a name, inside the file too.
    name = "libamdhip64-12"
    copy = tmp_path / name
    copy.write_bytes(STAND_IN.read_bytes().replace(b"libamdhip64.so\0", f"{name}\0".encode()))
    command = (sys.executable, "-c", PRINT_TARGET, library, copy)
    assert execute(*command, environment={"LD_LIBRARY_PATH": str(REAL)}).stdout == "gfx942\n"


@pytest.mark.parametrize("name", ["libamdhip64.so.6", "libamdhip64.so.7"])
def test_rocm_needs_neither_its_headers_nor_the_search_path(library, tmp_path, name):
    (tmp_path / "lib").mkdir()
    shutil.copy(STAND_IN, tmp_path / "lib" / name)
    assert run(library, "--device=hip", LD_LIBRARY_PATH="", ROCM_PATH=str(tmp_path)).returncode == 0


@pytest.mark.parametrize(
    ("option", "variables", "words"),
    [
        ("--device=hip:1", {}, "there is no device hip:1; this machine has only hip:0"),
        ("--device=hip", {"DRYKILN_SIM_DRIVER": "5.7"}, "is of HIP 5.7; install ROCm 6 or 7"),
        ("--device=hip", {"DRYKILN_SIM_CHIP": "gfx1030"}, "is a gfx1030 chip, and the targets are"),
        ("--device=hip", {"DRYKILN_SIM_CHIP": "gfx90a"}, "`--target gfx90a:sramecc+:xnack-`"),
        ("--device=hip", {"DRYKILN_SIM_MEMORY": "100"}, "out of device memory"),
        ("--device=hip", {"DRYKILN_SIM_LOST": "1"}, "HIP could not finish running the kernels"),
        ("--target=gfx942:xnack+", {"DRYKILN_DEVICE": "hip"}, "cannot run code for gfx942:xnack+"),
    ],
)
def test_what_is_missing_is_named(library, option, variables, words):
    assert words in refusal(library, option, **variables)


def test_a_grid_has_at_most_32_bits_of_threads(tmp_path):
    source = tmp_path / "wide.mlir"
    source.write_text("""
      func.func @main() {
        %one = arith.constant 1 : index
        %threads = arith.constant 512 : index
        %some = arith.constant 1 : i32
        %cell = memref.alloc() : memref<index>
        %many = arith.constant 8388608 : index
        memref.store %many, %cell[] : memref<index>
        %blocks = memref.load %cell[] : memref<index>
        gpu.launch blocks(%a, %b, %c) in (%d = %blocks, %e = %one, %f = %one)
                   threads(%g, %h, %i) in (%j = %threads, %k = %one, %l = %one) {
          gpu.printf "%d", %some : i32
          gpu.terminator
        }
        return
      }""")
    process = execute(DRYKILN, "run", source, environment=bundled.hip_driver("gfx942"))
    assert process.returncode == 1
    assert "needs 4294967296 threads along x, and the device allows 4294967295" in process.stderr


def test_doctor_and_bench_work_on_the_second_gpu(library):
    environment = bundled.hip_driver("gfx1100") | {"HIP_VISIBLE_DEVICES": "0,1"}
    doctor = execute(DRYKILN, "doctor", environment=environment)
    assert doctor.returncode == 0 and "a test program for gfx1100 runs correctly" in doctor.stdout
    options = ("--device=hip:1", "--seconds=0", "--json")
    report = json.loads(
        execute(DRYKILN, "bench", library, *options, environment=environment).stdout
    )
    assert report["device_description"] == "hip:1 (Simulated gfx1100)"

"""What each command gives when it works."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("kind", "target", "name", "mark"),
    [
        ("ptx", "sm_80", r"add\.sm_80\.ptx", b".target sm_80"),
        ("llvm", "sm_90a", r"add\.sm_90a\.ll", b"nvptx64"),
        ("cubin", "sm_80", r"add\.sm_80\.cubin", b"\x7fELF"),
        ("fatbin", "sm_80", r"add\.fatbin", b"\x50\xed\x55\xba"),
        ("hsaco", "gfx942", r"add\.gfx942\.hsaco", b"amdgcn-amd-amdhsa--gfx942"),
        ("spirv", "vulkan", r"add\.main_\w+\.vulkan\.spv", b"\x03\x02\x23\x07"),
        ("mlir", "vulkan", r"add\.vulkan\.mlir", b"gpu.launch_func"),
    ],
)
def test_each_kind_of_code(drykiln, kind, target, name, mark):
    drykiln.needs(target)
    command = ("compile", "add.mlir", "--target", target, "--emit", kind, "-o", "out")
    if kind in ("cubin", "fatbin") and not drykiln.has_cuda():
        assert "--config=cuda" in drykiln.error(*command)
        assert not Path("out").exists()
        return
    assert drykiln(*command).stdout == ""
    [file] = Path("out").iterdir()
    assert re.fullmatch(name, file.name) and mark in file.read_bytes()


def test_a_library_holds_each_target_and_each_constant_once(drykiln, rng):
    drykiln.needs("sm_80", "vulkan")
    weights, x = rng.normal(size=(2, 100_003)).astype("f4")
    text = f"""func.func @main(%x: tensor<100003xf32>) -> tensor<100003xf32> {{
      %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : tensor<100003xf32>
      %y = arith.mulf %x, %w : tensor<100003xf32>
      return %y : tensor<100003xf32>
    }}"""
    targets = ("sm_80", "vulkan", "cpu", "sm_80")
    library = drykiln.compile(text, *targets)
    assert library.read_bytes().count(weights.tobytes()) == 1
    assert drykiln.compile(text, *targets, output="again.so").read_bytes() == library.read_bytes()
    assert json.loads(drykiln("inspect", library, "--json").stdout)["targets"] == list(targets[:3])
    for device in ("sim", "vulkan", "cpu"):
        [y] = drykiln.call(library, x, options=["--device", device])
        assert np.array_equal(y, x * weights)


def test_a_large_program_is_compiled_in_parts_to_the_same_bytes_on_any_cores(drykiln, sim, rng):
    t = "tensor<37x37xi32>"
    # Equal steps would share one kernel.
    step = """%c{0} = arith.constant dense<{1}> : {t}
      %y{1} = linalg.matmul ins(%y{0}, %w : {t}, {t}) outs(%c{0} : {t}) -> {t}
    """
    steps = "".join(step.format(n, n + 1, t=t) for n in range(4))
    text = f"func.func @main(%y0: {t}, %w: {t}) -> {t} {{ {steps} return %y4 : {t} }}"
    library = drykiln.compile(text, "sm_80", "sm_90")
    assert library.read_bytes().count(b".target sm_80") > 1

    def one_core():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    targets = ("--target=sm_80", "--target=sm_90")
    drykiln("compile", "in.mlir", *targets, "-o", "alone.so", preexec_fn=one_core)
    assert Path("alone.so").read_bytes() == library.read_bytes()
    y, w = rng.integers(-9, 10, (2, 37, 37), np.int32)
    [got] = drykiln.call(library, y, w, options=(f"--device={sim}",))
    np.testing.assert_array_equal(got, (((y @ w + 1) @ w + 2) @ w + 3) @ w + 4)


def test_matrix_kernels_reach_other_threads_whole(drykiln):
    drykiln.needs("gfx942")
    text = """func.func @main(%x: tensor<9x9xf32>) -> tensor<9x9xf32> {
      %y = linalg.matmul ins(%x, %x : tensor<9x9xf32>, tensor<9x9xf32>)
          outs(%x : tensor<9x9xf32>) -> tensor<9x9xf32>
      return %y : tensor<9x9xf32> }"""
    report = drykiln("inspect", drykiln.compile(text, "gfx90a", "gfx942"), "--json").stdout
    assert ["mfma" in kernel["schedule"] for kernel in json.loads(report)["kernels"]] == [True] * 2


def test_check_compares_with_the_cpu(drykiln, rng):
    drykiln.needs("vulkan")
    inputs = drykiln.save(rng.normal(size=(2, 1001)).astype("f4"))
    process = drykiln("run", "add.mlir", "--device=vulkan", "--check", *inputs)
    assert "result 0 agrees with the cpu" in process.stderr


def test_bench_prints_only_json(drykiln):
    inputs = drykiln.save(np.ones((2, 7), "f4"))
    process = drykiln("bench", "add.mlir", "--device=cpu", "--json", "--seconds=0", *inputs)
    report = json.loads(process.stdout)
    assert report["device"] == "cpu" and report["median_seconds"] > 0


def test_inspect_says_the_same_of_a_program_and_of_its_library(drykiln):
    drykiln.needs("sm_80")
    drykiln("compile", "add.mlir", "--target=sm_80", "--target=sm_90", "-o", "add.so")
    table = drykiln("inspect", "add.mlir").stdout
    assert drykiln("inspect", "add.so", "--target=sm_80").stdout == table
    signature, _, header, row = table.splitlines()
    assert signature == "@main(tensor<?xf32>, tensor<?xf32>) -> (tensor<?xf32>)"
    assert (
        " ".join(header.split())
        == "KERNEL TARGET LINES SCHEDULE GRID BLOCK REGISTERS SPILLS SHARED BOUND TUNED"
    )
    assert row.split()[1:3] == ["sm_80", "2"]

    kernels = json.loads(drykiln("inspect", "add.so", "--json").stdout)["kernels"]
    assert [kernel["target"] for kernel in kernels] == ["sm_80", "sm_90"]
    for kernel in kernels:
        assert kernel["name"] == row.split()[0] and len(kernel["block"]) == 3
        assert kernel["shared_bytes"] == 0
        assert kernel["spill_bytes"] == (0 if drykiln.has_cuda() else None)
        assert bool(kernel["registers"]) == drykiln.has_cuda()
    assert drykiln.error("inspect", "add.so", "--target=vulkan") == (
        "error: cannot inspect add.so: it has no code for `vulkan`, only for sm_80, sm_90\n"
    )


def test_stages_are_dumped_in_order(drykiln):
    drykiln("compile", "add.mlir", "--target=cpu", "--dump-stages=stages", "-o", "out.so")
    assert [name.split(".", 2)[2] for name in sorted(os.listdir("stages"))] == [
        "generalize.mlir",
        "bufferize.mlir",
        "loops.mlir",
        "host-calls.mlir",
        "host-llvm-dialect.mlir",
        "host-llvm.ll",
    ]


def test_doctor_tries_each_device(drykiln):
    lines = dict(line.split(None, 1) for line in drykiln("doctor").stdout.splitlines())
    assert lines["cpu"].endswith("a test program for cpu runs correctly")
    assert ("ptxas and libdevice work" in lines["toolkit"]) == drykiln.has_cuda()
    assert {"cuda", "hip", "vulkan", "sim", "auto"} <= lines.keys()

"""Stock mlir-runner, with our runtime on HIP's stand-in under it."""

import subprocess

import pytest

from tests.upstream.runner import expected_lines, lower, program, run
from tests.upstream.tools import tool

REGISTERED = program("registered")


def lower_for(chip, text):
    passes = [
        "--gpu-kernel-outlining",
        "--expand-strided-metadata",
        "--lower-affine",
        "--convert-vector-to-scf",
        "--convert-scf-to-cf",
        f"--gpu-to-hsaco=chip={chip}",
        "--convert-vector-to-llvm",
        "--gpu-to-llvm",
        "--gpu-embed-binaries",
        "--reconcile-unrealized-casts",
    ]
    return subprocess.check_output([tool("DRYKILN_OPT"), *passes], input=text, text=True)


def on_hip(chip="gfx942", device=""):
    folder = str(tool("HIP_DRIVER").parent)
    return {"DRYKILN_DEVICE": device, "LD_LIBRARY_PATH": folder, "DRYKILN_SIM_CHIP": chip}


@pytest.mark.parametrize(("name", "chip"), [("registered", "gfx942"), ("two_devices", "gfx1100")])
def test_a_program_for_an_amd_gpu_finds_one(name, chip):
    text = program(name)
    process = run(lower_for(chip, text), **on_hip(chip), HIP_VISIBLE_DEVICES="0,1")
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.splitlines() == expected_lines(text)


def test_code_for_another_gpu_is_refused():
    for_amd, for_nvidia = lower_for("gfx942", REGISTERED), lower(REGISTERED, "cubin-format=isa")
    assert run(for_nvidia).stdout.splitlines() == expected_lines(REGISTERED)
    for lowered, variables, words in [
        (for_amd, on_hip(device="sim"), "the module is for an AMD GPU, and the device is `sim`"),
        (for_amd, on_hip("gfx90a"), "HIP could not load the code object"),
        (for_amd, on_hip() | {"HIP_VISIBLE_DEVICES": ""}, "finds no AMD GPU"),
        (for_nvidia, on_hip(device="hip"), "runs AMD's code objects, and this module is not one"),
    ]:
        process = run(lowered, **variables)
        assert (process.returncode, process.stdout) == (1, "")
        assert words in process.stderr

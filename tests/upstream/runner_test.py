"""Stock mlir-opt and mlir-runner, with our runtime under them."""

import pytest

from tests.upstream.runner import expected_lines, lower, program, run
from tests.upstream.tools import tool

HOPPER = "cubin-format=isa cubin-chip=sm_90 cubin-features=+ptx80"
MEMORY = program("memory")


def through_the_driver():
    folder = str(tool("SIM_DRIVER").parent)
    return {"DRYKILN_DEVICE": "cuda", "LD_LIBRARY_PATH": folder, "DRYKILN_SIM_CHIP": "sm_90"}


@pytest.mark.parametrize("name", ["memory", "hopper"])
def test_a_program_runs_on_the_simulator_and_through_the_cuda_driver(name):
    text = program(name)
    lowered = lower(text, HOPPER)
    for variables in ({}, through_the_driver()):
        process = run(lowered, **variables)
        assert (process.returncode, process.stderr) == (0, "")
        assert process.stdout.splitlines() == expected_lines(text)


def test_a_module_and_a_token_follow_the_default_device():
    text = program("two_devices")
    lowered = lower(text, HOPPER)
    process = run(lowered, **through_the_driver(), CUDA_VISIBLE_DEVICES="0,1")
    assert (process.returncode, process.stderr) == (0, "")
    assert process.stdout.splitlines() == expected_lines(text)
    assert "there is no device cuda:1" in run(lowered, **through_the_driver()).stderr


def test_a_missing_wait_shows_through_the_cuda_driver():
    text = program("two_devices").replace("gpu.wait [%t2]", "")
    process = run(lower(text, HOPPER), **through_the_driver(), CUDA_VISIBLE_DEVICES="0,1")
    assert (process.returncode, process.stdout) == (0, "( 2, 4, 6 )\n")


def test_memory_and_modules_outlast_the_launches_that_nothing_waits_for():
    text = MEMORY.replace("gpu.wait [%t7]", "").replace("%t7 = gpu.dealloc", "//")
    for change in (text, text.replace("gpu.host_unregister", "//")):
        process = run(lower(change, HOPPER), **through_the_driver())
        assert (process.returncode, process.stderr) == (0, "")
        assert "thread 4" in process.stdout


def test_a_kernel_may_wait_for_another_stream():
    text = program("handshake")
    assert run(lower(text, HOPPER)).stdout.splitlines() == expected_lines(text)
    process = run(lower(text.replace("async [%second]", "async [%receiver]"), HOPPER))
    assert process.returncode == 1
    assert "deadlock" in process.stderr


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("gpu.host_register", "//", "it is not registered"),
        ("%slice[%tx]", "%slice[%c5]", "write of 4 bytes at offset 20 of a buffer of 20 bytes"),
        ("%managed[%tx]", "%managed[%c4]", "global-memory race"),
        (
            "    %is_last =",
            '%no = arith.cmpi ne, %tx, %c4 : index\ncf.assert %no, "four"\n%is_last =',
            "thread: [4,0,0] Assertion `four` failed.",
        ),
    ],
)
def test_a_fault_is_reported_and_ends_the_process(old, new, words):
    process = run(lower(MEMORY.replace(old, new), HOPPER))
    assert (process.returncode, process.stdout) == (1, "before\n")
    assert words in process.stderr


def test_a_copy_of_uninitialised_memory_is_uninitialised():
    process = run(
        lower(MEMORY.replace("%t3 = gpu.memset", "%t3 = gpu.wait async [%t2] //"), HOPPER)
    )
    assert process.returncode == 1
    assert "read of uninitialised global memory" in process.stderr


def test_the_checks_can_be_turned_off():
    lowered = lower(MEMORY.replace("%managed[%tx]", "%managed[%c4]"), HOPPER)
    assert run(lowered, DRYKILN_SIM_SANITIZE="0").returncode == 0


def test_the_device_is_named_or_chosen_aloud():
    lowered = lower(MEMORY, HOPPER)
    no_gpu = through_the_driver() | {"CUDA_VISIBLE_DEVICES": ""}
    chosen = run(lowered, **no_gpu | {"DRYKILN_DEVICE": ""})
    assert chosen.stdout.splitlines() == expected_lines(MEMORY)
    assert "using the simulator" in chosen.stderr
    for variables, words in [
        (through_the_driver() | {"DRYKILN_DEVICE": "cuda:1"}, "there is no device cuda:1"),
        (no_gpu, "cannot open the cuda device"),
        ({"DRYKILN_DEVICE": "vulkan"}, "only on `cuda`, `hip` or `sim`"),
        ({"DRYKILN_SIM_CHIP": "sm_80"}, "PTX for sm_90 does not run on sm_80"),
    ]:
        process = run(lowered, **variables)
        assert (process.returncode, process.stdout) == (1, "")
        assert words in process.stderr

"""Libraries that an earlier drykiln compiled still open and run.

Each folder holds what that version made of the sources beside it. Never compile them again: if a
test here fails, the runtime has broken the libraries that users hold.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

RUNNER = Path("tools/run/drykiln-run").absolute()
ENV = os.environ | {"LD_LIBRARY_PATH": str(Path("mlir/runtime/sim_driver").absolute())}
VERSIONS = sorted(path.parent for path in Path("tests/compatibility").glob("*/tensors.so"))
DEVICES = ["sim", "cuda", "vulkan"]


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def run(request, tmp_path):
    def run(library, device, *options, inputs=()):
        command = [RUNNER, request.param.absolute() / library, "--device", device, *options]
        for position, array in enumerate(inputs):
            np.save(tmp_path / f"{position}.npy", array)
            command.append(f"--input={position}.npy")
        return subprocess.run(command, cwd=tmp_path, env=ENV, capture_output=True, text=True)

    return run


def test_there_are_libraries():
    assert VERSIONS


@pytest.mark.parametrize("device", [*DEVICES, "cpu"])
def test_a_tensor_program_gives_its_results_and_its_errors(run, device, tmp_path):
    x = np.random.default_rng(0).integers(-100, 100, (37, 3)).astype(np.float32)
    outputs = ["--output=y.npy", "--output=sums.npy"]
    result = run("tensors.so", device, *outputs, inputs=[np.float32(2), x])
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), 2 * x + [10, 20, 30])
    np.testing.assert_array_equal(np.load(tmp_path / "sums.npy"), x.sum(0))

    result = run("tensors.so", device, "--entry=look_up", inputs=[x[0], np.int32([0, 3])])
    assert result.returncode == 1 and "tensors.mlir:22:" in result.stderr


@pytest.mark.parametrize("device", DEVICES)
def test_a_program_with_its_own_kernels_prints_its_results(run, device):
    result = run("launches.so", device)
    assert result.returncode == 0, result.stderr
    lines = result.stdout.splitlines()
    assert (lines[0], lines[-1]) == ("7", "[0,  7,  4,  9]")

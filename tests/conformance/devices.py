"""The ways to run a case, and the programs that they take."""

import functools
import os
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


class Failure(Exception):
    """A case did not do what its file says."""


@dataclass(frozen=True)
class Device:
    """What to pass as `--device`, and what to compile for; `cpu` takes the source."""

    option: str
    target: str | None
    environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_nvidia(self) -> bool:
        return (self.target or "").startswith("sm_")

    @property
    def is_amd(self) -> bool:
        return self.option == "hip"

    @property
    def has_matrix_units(self) -> bool:
        return self.is_nvidia or self.is_amd or "matrix" in (self.target or "")

    def on_gpu(self) -> "Device":
        """The same target on the machine's own GPU, whose matrices are not lavapipe's."""
        option = "cuda" if self.is_nvidia else self.option
        return Device(option, "vulkan-matrix" if self.target == "vulkan-matrix8" else self.target)


# The layer prints to standard output, which a run must leave empty.
VALIDATED = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
    "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn",
    "VK_LOADER_DEBUG": "layer",
}

# Optimising a small case's shaders takes lavapipe longer than running them.
QUICK_LAVAPIPE = {"GALLIVM_PERF": "nopt"}

DEVICES = {
    "cpu": Device("cpu", None),
    "lavapipe": Device("vulkan", "lavapipe", VALIDATED),
    "vulkan": Device("vulkan", "vulkan", VALIDATED),
    "vulkan-minimal": Device("vulkan", "vulkan-minimal", VALIDATED),
    "vulkan-matrix8": Device("vulkan", "vulkan-matrix8", VALIDATED),
    "turing": Device("sim", "sm_75"),
    "sim": Device("sim", "sm_80"),
    "hopper": Device("sim", "sm_90a"),
    "cuda": Device("cuda", "sm_80"),
    "hip": Device("hip", "gfx942"),
    "gfx942": Device("hip", "gfx942"),
    "gfx1100": Device("hip", "gfx1100"),
}


def execute(
    *command: str | Path, environment: Mapping[str, str] = {}, timeout: float = 300
) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"`{_words(command)}` took over {timeout:g} s") from error


def describe(process: subprocess.CompletedProcess[str]) -> str:
    output = (process.stdout + process.stderr).strip()
    return f"`{_words(process.args)}` exited with {process.returncode}\n{output}"


def succeed(*command: str | Path) -> str:
    """The standard output of a command that must work."""
    process = execute(*command)
    if process.returncode:
        raise Failure(describe(process))
    return process.stdout


def _words(command: tuple[str | Path, ...]) -> str:
    return f"{Path(command[0]).name} {command[1]}"


@functools.cache
def has_cuda(drykiln: Path) -> bool:
    """Whether this compiler was built with `--config=cuda`."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "copy.mlir")
        source.write_text(
            "func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> { return %x : tensor<8xf32> }"
        )
        options = ("--target", "sm_80", "--emit", "cubin", "-o", f"{folder}/out")
        process = execute(drykiln, "compile", source, *options)
    return "--config=cuda" not in process.stderr

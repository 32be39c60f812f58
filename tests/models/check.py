"""Takes one exported model through one device: compile, run, judge, examine the kernels."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.conformance.compare import mismatch
from tests.conformance.devices import Device, Failure, describe, execute, succeed
from tests.models.exported import Call, Exported
from tests.models.plans import allocations

# PyTorch's results are f32 too, from sums in another order.
TOLERANCE = 1e-4

_SECONDS = 1800  # a pretrained model in the simulator


@dataclass(frozen=True)
class Checker:
    device: Device
    drykiln: Path

    def check(self, model: Exported, folder: Path) -> None:
        """Raises Failure unless the model runs wholly on the device, and agrees with PyTorch."""
        if not model.source.exists() or not model.calls:
            raise Failure("it was not exported")
        library = folder / "model.so"
        self._quietly("compile", model.source, f"--target={self.target}", "-o", library)
        for call in model.calls:
            self._run(library, call, folder / call.folder.name)
        report = json.loads(succeed(self.drykiln, "inspect", library, "--json"))
        for call in model.calls:
            if self.target != "cpu":
                _check_kernels(report["kernels"], call)
            if self.device.is_nvidia:
                _check_plan(report["plans"][self.target][0], call)

    @property
    def target(self) -> str:
        return self.device.target or "cpu"

    def _run(self, library: Path, call: Call, folder: Path) -> None:
        folder.mkdir()
        outputs = [folder / f"out{index:03}.npy" for index in range(len(call.results))]
        options = [f"--device={self.device.option}", f"--target={self.target}"]
        options += [f"--input={path}" for path in call.inputs]
        self._quietly("run", library, *options, *(f"--output={path}" for path in outputs))
        for index, (got, want) in enumerate(zip(outputs, call.results, strict=True)):
            if problem := _difference(got, want):
                raise Failure(f"{call.folder.name}, result {index}: {problem}")

    def _quietly(self, *arguments: str | Path) -> None:
        """Work left on the host has a remark, and Vulkan's validation prints what it finds."""
        environment = {**self.device.environment, "VK_LOADER_DEBUG": ""}
        process = execute(self.drykiln, *arguments, environment=environment, timeout=_SECONDS)
        if process.returncode or process.stdout or process.stderr:
            raise Failure(describe(process))


def _difference(got_path: Path, want_path: Path) -> str | None:
    got, want = np.load(got_path), np.load(want_path)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"it is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
    element = {"float32": "f32", "int64": "i64"}[want.dtype.name]
    return mismatch(np.atleast_1d(got), np.atleast_1d(want), element, TOLERANCE)


def _check_kernels(kernels: list[dict[str, Any]], call: Call) -> None:
    kinds = [kernel["schedule"].partition(":")[0] for kernel in kernels]
    if call.attention and kinds.count("attention") != call.attention.layers:
        raise Failure(f"expected {call.attention.layers} attention kernels in {', '.join(kinds)}")


def _check_plan(plan: dict[str, Any], call: Call) -> None:
    if not plan["complete"]:
        left = [step for step in plan["steps"] if step["step"] == "host"]
        raise Failure(f"work is left on the host: {left}")
    if call.attention:
        for size in allocations(plan, [np.load(path).shape for path in call.inputs]):
            if size and size % call.attention.scores == 0:
                raise Failure(f"{call.folder.name}: a buffer of {size} bytes has the scores' shape")

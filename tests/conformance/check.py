"""Takes one case through one device: compile, examine the kernels, run, judge."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.conformance.case import Case, save_weights
from tests.conformance.devices import Device, Failure, describe, execute, succeed

# What the Vulkan loader says under VK_LOADER_DEBUG=layer.
_LOADER_LINE = re.compile(r"^(\[Vulkan Loader\]|(\w+ \| )?LAYER:).*\n?", re.MULTILINE)
_LAYER_LOADED = 'Insert instance layer "VK_LAYER_KHRONOS_validation"'


@dataclass(frozen=True)
class Checker:
    device: Device
    drykiln: Path
    spirv_val: str | None
    seed: int = 0
    runs_only_libdevice: bool = False

    def check(self, case: Case, folder: Path) -> None:
        """Raises Failure unless the case does what its file says."""
        source = write_source(case, folder)
        target = self.device.target
        if target is None:
            run(case, self.device, [self.drykiln, "run", source], folder, self.seed)
            return
        library = folder / "library.so"
        compile_: list[str | Path] = [self.drykiln, "compile", source, "--target", target]
        compile_ += case.flags
        if refusal := self.refusal(case):
            _require_error(execute(*compile_, "-o", library), refusal, [library])
            return
        succeed(*compile_, "-o", library)
        if self.runs_only_libdevice and not case.may_call_libdevice:
            return
        if self.spirv_val and self.device.option == "vulkan":
            succeed(*compile_, "--emit", "spirv", "-o", folder / "spirv")
            for module in sorted(folder.glob("spirv/**/*.spv")):
                succeed(self.spirv_val, "--target-env", "vulkan1.1", module)
        run(case, self.device, [self.drykiln, "run", library], folder, self.seed)
        self._check_kernels(case, library)

    def refusal(self, case: Case) -> str | None:
        """What the error must name, if this target cannot take the case."""
        if self.device.target == "vulkan-minimal" and re.search("[x<]f64>", case.program()):
            return "f64"
        return None

    def _check_kernels(self, case: Case, library: Path) -> None:
        most = case.directive("KERNELS")
        target = self.device.target or ""
        schedule = case.schedule_on(target) if self.device.has_matrix_units else None
        if not most and not schedule:
            return
        report = succeed(self.drykiln, "inspect", library, "--json")
        kernels = json.loads(report)["kernels"]
        found = "\n".join(kernel["schedule"] for kernel in kernels)
        if most and len(kernels) > int(most):
            raise Failure(f"expected at most {most} kernels, found\n{found}")
        if schedule and not re.search(schedule, found):
            raise Failure(f"expected the schedule /{schedule}/, found\n{found}")


def write_source(case: Case, folder: Path) -> Path:
    source = folder / "case.mlir"
    source.write_text(case.program())
    return source


def run(case: Case, device: Device, command: list[str | Path], folder: Path, seed: int) -> None:
    """Gives `command` the options of `drykiln run`, and judges what it does."""
    inputs = case.inputs(seed)
    outputs = case.output_paths(folder)
    options: list[str | Path] = ["--device", device.option]
    options += ["--target", device.target] if device.target else []
    options += [f"--input={path}" for path in case.save_inputs(inputs, folder)]
    options += [f"--output={path}" for path in outputs]
    if weights := {name: (type_, inputs[name]) for name, type_ in case.weights().items()}:
        options += ["--weights", save_weights(weights, folder)]
    most_moved = case.directive("MOVES") if device.option == "sim" else None
    options += ["--profile", folder / "profile.json"] if most_moved else []
    process = execute(*command, *options, environment=device.environment)

    is_validated = _LAYER_LOADED in process.stderr
    process.stderr = _LOADER_LINE.sub("", process.stderr)
    if process.stdout:
        raise Failure(describe(process))
    if message := case.directive("FAILS"):
        _require_error(process, message, outputs)
        _require_location(process, case)
    elif process.returncode or (process.stderr and not most_moved):
        raise Failure(describe(process))
    elif problem := case.judge(outputs, case.expected(inputs)):
        raise Failure(problem)
    if most_moved:
        _require_traffic(folder / "profile.json", case.evaluate(most_moved))
    if "VK_INSTANCE_LAYERS" in device.environment and not is_validated:
        raise Failure("the validation layer did not load; set VK_LAYER_PATH")


def _require_traffic(profile: Path, most: float) -> None:
    launches = json.loads(profile.read_text())["kernels"]
    moved = [(launch["name"], launch["global_bytes_moved"]) for launch in launches]
    if sum(count for _, count in moved) > most:
        raise Failure(f"expected at most {most:.0f} bytes to move, found {moved}")


def _require_error(
    process: subprocess.CompletedProcess[str], message: str, outputs: list[Path]
) -> None:
    if process.returncode != 1 or not re.search(message, process.stderr):
        raise Failure(f"expected the error /{message}/, but {describe(process)}")
    if any(path.exists() for path in outputs):
        raise Failure(f"a failed command left an output: {describe(process)}")


def _require_location(process: subprocess.CompletedProcess[str], case: Case) -> None:
    lines = enumerate(case.text.splitlines(), 1)
    marked = [str(number) for number, line in lines if line.endswith("// fails here")]
    if not re.search(rf"case\.mlir:({'|'.join(marked)}):\d+", process.stderr):
        where = " or ".join(marked)
        raise Failure(f"expected an error at line {where}, but {describe(process)}")

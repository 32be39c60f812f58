"""Runs upstream's test/Integration, where it lies.

Each CUDA test runs in the simulator: by its own RUN lines, with drykiln-opt and our runtime under
stock mlir-runner, and through `drykiln run` too. Each ROCm test runs by its RUN lines on HIP's
stand-in. Those of all other GPUs than NVIDIA's, of linalg and of TOSA go through `drykiln run`
unedited, in the simulator and on Vulkan. One that fails runs again without the fault checks.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.upstream.expectations import RUN, RUNNER, UNEDITED, Excuse
from tests.upstream.tools import runner_library, tool

# The folders inside those of linalg hold tests for Arm's instructions.
OTHERS = ["GPU/Vulkan", "GPU/SYCL", "GPU/ROCM", "Dialect/Linalg/CPU", "Dialect/Tosa/CPU"]
# A test pass, which no packaged MLIR has.
ERASE_SCHEDULE = "-test-transform-dialect-erase-schedule"
WITHOUT_SCHEDULE = r"sed '/^  module attributes {transform.with_named_sequence}/,/^  }/d'"
# Upstream's pipeline cannot lower the vectors that `rewrite_matmul_as_mma_sync` leaves in a kernel.
LOWER_VECTORS = "--gpu-kernel-outlining --convert-vector-to-llvm"


def run_lines(test: Path) -> list[str]:
    text = "\n".join(re.findall(r"// RUN:(.*)", test.read_text()))
    lines = re.sub(r"\\\s*\n", " ", text).splitlines()
    return [line for line in lines if "-debug-only" not in line]


def by_runner(test: Path, checks: bool) -> str:
    script = " && ".join(run_lines(test))
    first = LOWER_VECTORS if "rewrite_matmul_as_mma_sync" in test.read_text() else ""
    script = script.replace(ERASE_SCHEDULE, f"| {WITHOUT_SCHEDULE} | mlir-opt {first}")
    # Its default chip is sm_50, which ptxas no longer takes.
    script = script.replace(",nvvm-attach-target)", ",nvvm-attach-target{chip=sm_75})")
    script = substituted(script, test)
    return f"export DRYKILN_DEVICE=sim DRYKILN_SIM_SANITIZE={int(checks)}; {script}"


def on_hip(chip: str, rocm: Path, test: Path, _checks: bool) -> str:
    script = substituted(" && ".join(run_lines(test)).replace("%chip", chip), test)
    variables = f"ROCM_PATH={rocm} LD_LIBRARY_PATH={tool('HIP_DRIVER').parent}"
    return f"export {variables} DRYKILN_SIM_CHIP={chip}; {script}"


def lay_out_rocm(folder: Path) -> None:
    """Puts the linker and the device libraries where `gpu-module-to-binary` looks for them."""
    (folder / "llvm/bin").mkdir(parents=True)
    (folder / "llvm/bin/ld.lld").symlink_to(tool("LLD"))
    (folder / "amdgcn").symlink_to(tool("OCKL").resolve().parents[1])


def substituted(script: str, test: Path) -> str:
    substitutions = {
        "%s": test,
        "%gpu_compilation_format": "fatbin",
        "%mlir_cuda_runtime": tool("DRYKILN_RUNTIME"),
        "%mlir_rocm_runtime": tool("DRYKILN_RUNTIME"),
        "%mlir_runner_utils": runner_library("runner_utils"),
        "%mlir_c_runner_utils": runner_library("c_runner_utils"),
        "%mlir_async_runtime": runner_library("async_runtime"),
        "mlir-opt": tool("DRYKILN_OPT"),
        "mlir-runner": tool("MLIR_RUNNER"),
        "FileCheck": tool("FILECHECK"),
    }
    words = "|".join(substitutions)
    return re.sub(words, lambda word: shlex.quote(str(substitutions[word[0]])), script)


def by_run(test: Path, checks: bool) -> str:
    """A test's transform script is applied first, as its RUN lines do."""
    text, path = test.read_text(), shlex.quote(str(test))
    drykiln, opt, filecheck = map(tool, ("DRYKILN", "DRYKILN_OPT", "FILECHECK"))
    target = "sm_90a" if "sm_90" in text else "sm_80"
    run = f"{drykiln} run --device sim --target {target} {'' if checks else '--no-sanitize'}"
    script = f"{run} {path}"
    if ERASE_SCHEDULE in text:
        script = f"{opt} {path} -transform-interpreter | {WITHOUT_SCHEDULE} | {run} -"
    return f"{script} | {filecheck} {path}" if "| FileCheck" in text else script


def unedited(device: str, test: Path, checks: bool) -> str:
    """Of its RUN lines, only the name of the entry is heeded."""
    path, named = shlex.quote(str(test)), re.search(r"{entry_point} = (\w+)", test.read_text())
    run = f"{tool('DRYKILN')} run {path} --device {device} --entry {named[1] if named else 'main'}"
    return f"{run} {'' if checks else '--no-sanitize'} | {tool('FILECHECK')} {path}"


def failure(script: str) -> str | None:
    command = ["bash", "-o", "pipefail", "-c", script]
    process = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return f"status {process.returncode}: {process.stderr}" if process.returncode else None


def judge(test: Path, script: Callable[[Path, bool], str], known: Excuse | None) -> str:
    """Prints what is worth saying, and gives the outcome."""
    said = failure(script(test, True))
    if said is None and known is None:
        return "pass"
    if said is None or known is None or not re.search(known.says, said):
        print(f"UNEXPECTED {test.name}: {said or 'it passes'}"[:2000])
        return "unexpected"
    if known.passes_unchecked and (said := failure(script(test, False))):
        print(f"UNEXPECTED {test.name}, without the checks: {said}"[:2000])
        return "unexpected"
    print(f"  {test.name}: {known.reason}")
    return "pass only without the checks" if known.passes_unchecked else "other exceptions"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mlir", type=Path, help="the mlir folder of llvm-project")
    parser.add_argument("names", nargs="*", help="parts of the paths of the tests to run")
    options = parser.parse_args()
    folder = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), options.mlir).absolute()

    def chosen(*patterns: str) -> list[Path]:
        tests = (test for it in patterns for test in (folder / "test/Integration").glob(it))
        return sorted(it for it in tests if any(part in str(it) for part in options.names or [""]))

    cuda, others = chosen("GPU/CUDA/**/*.mlir"), chosen(*(f"{it}/*.mlir" for it in OTHERS))
    if not cuda + others:
        parser.error(f"{folder} holds no such tests")
    runnable = [test for test in cuda if run_lines(test)]
    print(f"{len(cuda) - len(runnable)} of {len(cuda)} CUDA tests need a debug build of MLIR")
    unexpected, rocm, amds = 0, tempfile.TemporaryDirectory(), chosen("GPU/ROCM/*.mlir")
    lay_out_rocm(Path(rocm.name))
    rounds: list[tuple[str, list[Path], Callable[[Path, bool], str], dict[str, Excuse]]] = [
        ("CUDA's, under mlir-runner", runnable, by_runner, RUNNER),
        ("CUDA's, through drykiln run", runnable, by_run, RUN),
        *(
            (
                f"ROCm's, under mlir-runner on {chip}",
                amds,
                partial(on_hip, chip, Path(rocm.name)),
                {},
            )
            for chip in ("gfx942", "gfx1100")
        ),
        ("The others, in the simulator", others, partial(unedited, "sim"), UNEDITED),
        ("The others, on Vulkan", others, partial(unedited, "vulkan"), UNEDITED),
    ]
    for title, programs, script, known in (it for it in rounds if it[1]):
        print(f"{title}, {len(programs)} tests:", flush=True)
        counts = Counter(judge(test, script, known.get(test.stem)) for test in programs)
        print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
        unexpected += counts["unexpected"]
    return int(unexpected > 0)


if __name__ == "__main__":
    sys.exit(main())

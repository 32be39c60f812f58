"""Takes a program through upstream's pipeline, and runs it under stock mlir-runner."""

import os
import re
import subprocess
from pathlib import Path

from tests.upstream.tools import runner_library, tool

PROGRAMS = Path(__file__).parent / "programs"

type Process = subprocess.CompletedProcess[str]


def program(name: str) -> str:
    return (PROGRAMS / f"{name}.mlir").read_text()


def expected_lines(text: str) -> list[str]:
    return re.findall(r"^// CHECK(?:-NEXT)?: (.*)$", text, re.MULTILINE)


def lower(text: str, options: str) -> str:
    command: list[str | Path] = [tool("MLIR_OPT"), f"--gpu-lower-to-nvvm-pipeline={options}"]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def run(lowered: str, **variables: str) -> Process:
    libraries = f"--shared-libs={tool('DRYKILN_RUNTIME')},{runner_library('c_runner_utils')}"
    return subprocess.run(
        [tool("MLIR_RUNNER"), libraries, "--entry-point-result=void"],
        input=lowered,
        env={**os.environ, "DRYKILN_DEVICE": "sim", **variables},
        capture_output=True,
        text=True,
        check=False,
    )

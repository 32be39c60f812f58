"""Installs PyTorch and torch-mlir on first use. No Bazel repository does, so no wildcard can."""

import os
import subprocess
import sys
from pathlib import Path

from tests.conformance.bundled import ROOT

# The wheels must fit that environment's interpreter, so it installs them.
_INSTALL_WHEELS = "from third_party.pip import wheels; print(wheels.install('pytorch'))"


def run_python(*arguments: str | Path) -> None:
    """Runs the Python that has PyTorch, with the repository's modules."""
    python = Path(_output(ROOT / "third_party/conda/env.sh", "install", "pytorch"), "bin/python3")
    wheels = _output(python, "-c", _INSTALL_WHEELS)
    environment = {**os.environ, "PYTHONPATH": f"{ROOT}:{wheels}"}
    command = [python, "-P", "-W", "ignore::FutureWarning", *arguments]
    if status := subprocess.run(command, env=environment, check=False).returncode:
        sys.exit(f"error: PyTorch's Python exited with {status}")


def _output(*command: str | Path) -> str:
    process = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode:
        sys.exit("error: cannot install PyTorch")
    return process.stdout.strip()

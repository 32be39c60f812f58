"""Where the programs and libraries are. BUILD.bazel names each in a variable."""

import os
from pathlib import Path


def tool(variable: str) -> Path:
    return Path(os.environ[variable]).absolute()


def runner_library(name: str) -> Path:
    """One that upstream ships beside mlir-runner, such as `c_runner_utils`."""
    folder = tool("MLIR_RUNNER").resolve().parent.parent / "lib"
    return next(folder.glob(f"libmlir_{name}.so*"))

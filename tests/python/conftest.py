import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import drykiln


@pytest.fixture(autouse=True)
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The folder of the entries, which starts empty."""
    monkeypatch.setenv("DRYKILN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/libraries"


@pytest.fixture(scope="session")
def model() -> drykiln.Library:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRYKILN_CACHE_BYTES", "0")
        targets = os.environ.get("TARGETS", "sm_80 vulkan cpu").split()
        return drykiln.compile("tests/python/model.mlir", targets)


@pytest.fixture
def draw() -> Callable[..., NDArray[np.int32]]:
    random = np.random.default_rng(0)
    return lambda *shape: random.integers(-99, 100, shape, dtype=np.int32)


@pytest.fixture
def start() -> Callable[..., subprocess.Popen[str]]:
    """Starts another Python, which finds no GPU, on a script that has numpy and drykiln."""

    def start(script: str, *arguments: str | Path, **options: Any) -> subprocess.Popen[str]:
        script = f"import os, sys, numpy as np, drykiln\n{textwrap.dedent(script)}"
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        variables = os.environ | {"LD_LIBRARY_PATH": ""}
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.Popen(command, text=True, env=variables, **options)

    return start

"""Runs command lines in an empty folder, with the programs under test on PATH."""

import os
import subprocess
from pathlib import Path

import pytest

PROGRAMS = [Path(path).absolute() for path in os.environ["PROGRAMS"].split()]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [str(program.parent) for program in PROGRAMS] + ["/usr/bin", "/bin"]
    environment = {"PATH": ":".join(folders), "RUNFILES_DIR": os.environ.get("RUNFILES_DIR", "")}

    def run(command, status=0):
        process = subprocess.run(
            ["bash", "-o", "pipefail", "-c", 'not() { "$@"; (($? == 1)); }; ' + command],
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=120,
            check=False,
        )
        assert process.returncode == status, f"{command}\n{process.stderr}"
        return process

    return run

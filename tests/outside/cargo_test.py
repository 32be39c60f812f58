"""Cargo projects get what Bazel builds. cargo.sh makes the real trial."""

import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest

WORKSPACE = tomllib.loads(Path("Cargo.toml").read_text())["workspace"]
PINNED = tomllib.loads(Path("third_party/rust/Cargo.toml").read_text())["dependencies"]
CRATES = json.loads(Path("tests/outside/crates.json").read_text())


def version(requirement):
    return requirement if isinstance(requirement, str) else requirement.get("version")


def test_the_runtime_has_drykilns_version():
    assert WORKSPACE["package"]["version"] == os.environ["VERSION"]


def test_other_crates_have_the_pinned_versions():
    for crate, requirement in WORKSPACE["dependencies"].items():
        assert version(requirement) == version(PINNED.get(crate, {})), crate


@pytest.mark.parametrize("folder", CRATES)
def test_a_crate_has_the_dependencies_of_its_bazel_target(folder):
    listed = tomllib.loads(Path(folder, "Cargo.toml").read_text()).get("dependencies", {})
    assert {crate.replace("-", "_") for crate in listed} == set(CRATES[folder])
    assert listed.keys() <= WORKSPACE["dependencies"].keys()


@pytest.mark.parametrize("program", ["linked", "loaded"])
def test_the_example_gives_the_squared_distance(program):
    assert subprocess.check_output([f"./{program}"], cwd="tests/outside", text=True) == "25\n"

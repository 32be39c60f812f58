"""The workloads at full size link for AMD's chips without spills. Nothing here runs them."""

import json
from pathlib import Path

import pytest

from tests.conformance import bundled, case, check
from tests.conformance.devices import succeed


@pytest.mark.parametrize("chip", ["gfx90a:xnack+", "gfx942", "gfx1100"])
def test_workloads_link_without_spills(chip, tmp_path: Path):
    drykiln = bundled.program("drykiln")
    workloads = case.find(["workloads/"], full_size=True)
    assert len(workloads) == 17
    library, spills = tmp_path / "library.so", {}
    for workload in workloads:
        source = check.write_source(workload, tmp_path)
        succeed(drykiln, "compile", source, "--target", chip, "-o", library)
        assert f"amdgcn-amd-amdhsa--{chip}".encode() in library.read_bytes()
        kernels = json.loads(succeed(drykiln, "inspect", library, "--json"))["kernels"]
        assert kernels and all(kernel["registers"] > 0 for kernel in kernels)
        spills[workload.name] = sum(kernel["spill_bytes"] for kernel in kernels)
    assert {name: size for name, size in spills.items() if size} == {}

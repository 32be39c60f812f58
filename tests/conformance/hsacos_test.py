"""The workloads at full size link for AMD's chips without spills. Nothing here runs them."""

import json
import os
import re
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


@pytest.mark.parametrize("chip", ["gfx90a", "gfx942"])
@pytest.mark.parametrize("element", ["f16", "f32", "i8"])
def test_products_use_the_matrix_cores(chip, element, tmp_path: Path):
    [workload] = case.find([f"workloads/matmul_{element}"], full_size=True)
    source, folder = check.write_source(workload, tmp_path), tmp_path / "out"
    options = ("--target", chip, "--emit", "hsaco", "-o", folder)
    succeed(bundled.program("drykiln"), "compile", source, *options)
    listing = succeed(os.environ["OBJDUMP"], "--disassemble", *folder.glob("*.hsaco"))
    assert re.search(rf"v_mfma_\w+\d_?{element} ", listing)

"""The workloads at full size assemble without spills, in no more kernels than IREE's 22."""

import json
from pathlib import Path

import pytest

from tests.conformance import bundled, case, check
from tests.conformance.devices import succeed


@pytest.mark.parametrize("chip", ["sm_80", "sm_90"])
def test_workloads_assemble_into_few_kernels_without_spills(chip, tmp_path: Path):
    drykiln = bundled.program("drykiln")
    workloads = case.find(["workloads/"], full_size=True)
    assert len(workloads) == 17
    counts, spills = {}, {}
    for i, workload in enumerate(workloads):
        program = (check.write_source(workload, tmp_path), "--target", chip)
        folder = tmp_path / str(i)
        succeed(drykiln, "compile", *program, "--emit", "cubin", "-o", folder)
        assert {p.read_bytes()[:4] for p in folder.rglob("*.cubin")} == {b"\x7fELF"}
        report = succeed(drykiln, "inspect", *program, "--json")
        kernels = json.loads(report)["kernels"]
        counts[workload.name] = len(kernels)
        spills[workload.name] = sum(kernel["spill_bytes"] for kernel in kernels)
    assert {name: size for name, size in spills.items() if size} == {}
    assert sum(counts.values()) <= 22, counts

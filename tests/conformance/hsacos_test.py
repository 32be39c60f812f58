"""Kernels for AMD's chips use the matrix units, and do not spill. Nothing here runs them."""

import dataclasses
import json
import os
import re
from pathlib import Path

import pytest

from tests.conformance import bundled, case, check
from tests.conformance.devices import succeed


def varied(name: str, full_size: bool = False, **parameters: int | str) -> case.Case:
    [found] = [each for each in case.find([name], full_size) if each.name == name]
    return dataclasses.replace(found, parameters=found.parameters | parameters)


# One for each rule that keeps a schedule within the registers, on the chips that need it.
SHORT_OF_REGISTERS = [
    (chip, each)
    for chips, each in [
        ("gfx942 gfx1100 gfx1201", varied("attention/half.dynamic", D=256)),
        ("gfx1100", varied("attention/backward.wide_head")),
        ("gfx1100", varied("attention/op.odd", D=256, V=256)),
        ("gfx942 gfx1100", varied("attention/masked.dynamic")),
        ("gfx1100", varied("convolutions/nchw.dynamic_batch")),
        ("gfx942 gfx1201", varied("skinny/few_rows.columns")),
        ("gfx1100", varied("skinny/bands.few")),
        ("gfx1100", varied("layers/int4.full_m16", full_size=True)),
        ("gfx1201", varied("layers/rmsnorm_qkv_rope.full_m1", full_size=True)),
    ]
    for chip in chips.split()
]


def spilled_bytes(each: case.Case, chip: str, folder: Path) -> int:
    drykiln, library = bundled.program("drykiln"), folder / "library.so"
    succeed(drykiln, "compile", check.write_source(each, folder), "--target", chip, "-o", library)
    assert f"amdgcn-amd-amdhsa--{chip}".encode() in library.read_bytes()
    kernels = json.loads(succeed(drykiln, "inspect", library, "--json"))["kernels"]
    assert kernels and all(kernel["registers"] > 0 for kernel in kernels)
    return sum(kernel["spill_bytes"] for kernel in kernels)


@pytest.mark.parametrize("chip", ["gfx90a:xnack+", "gfx942", "gfx1100"])
def test_workloads_link_without_spills(chip, tmp_path: Path):
    workloads = case.find(["workloads/"], full_size=True)
    assert len(workloads) == 17
    spills = {each.name: spilled_bytes(each, chip, tmp_path) for each in workloads}
    assert {name: size for name, size in spills.items() if size} == {}


@pytest.mark.parametrize(
    ("chip", "each"), SHORT_OF_REGISTERS, ids=lambda it: getattr(it, "name", it)
)
def test_kernels_that_are_short_of_registers_do_not_spill(chip, each, tmp_path: Path):
    assert spilled_bytes(each, chip, tmp_path) == 0


def disassemble_product(element: str, chip: str, folder: Path) -> str:
    [workload] = case.find([f"workloads/matmul_{element}"], full_size=True)
    source, out = check.write_source(workload, folder), folder / "out"
    options = ("--target", chip, "--emit", "hsaco", "-o", out)
    succeed(bundled.program("drykiln"), "compile", source, *options)
    return succeed(os.environ["OBJDUMP"], "--disassemble", *out.glob("*.hsaco"))


@pytest.mark.parametrize("chip", ["gfx90a", "gfx942"])
@pytest.mark.parametrize("element", ["f16", "f32", "i8"])
def test_products_use_mfma(chip, element, tmp_path: Path):
    assert re.search(rf"v_mfma_\w+\d_?{element} ", disassemble_product(element, chip, tmp_path))


@pytest.mark.parametrize("chip", ["gfx1100", "gfx1201"])
@pytest.mark.parametrize(("element", "suffix"), [("f16", "f16"), ("i8", "iu8")])
def test_products_feed_wmma_by_the_widest_reads(chip, element, suffix, tmp_path: Path):
    listing = disassemble_product(element, chip, tmp_path)
    assert re.search(rf"v_wmma_\w+_{suffix} ", listing)
    assert set(re.findall(r"ds_load\w+", listing)) == {"ds_load_b128"}

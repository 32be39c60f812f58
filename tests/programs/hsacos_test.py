"""Each program links for AMD's chips, whole and without spills, or is refused by all of them."""

import os
import re
from pathlib import Path

import pytest

from tests.conformance import bundled
from tests.conformance.devices import Device, succeed
from tests.programs import program
from tests.programs.judge import Judge

WAVE_SIZES = {"gfx90a": 64, "gfx942": 64, "gfx1100": 32}
DRYKILN = bundled.program("drykiln")


def programs(*folders):
    found = [each for each in program.find(list(folders)) if each.applies_to("gfx942")]
    return pytest.mark.parametrize("source", found, ids=lambda each: each.name)


@programs("kernels/", "loops/")
def test_links_with_no_undefined_symbol_and_no_spills(source, tmp_path: Path):
    targets = [f"--target={chip}" for chip in WAVE_SIZES]
    succeed(DRYKILN, "compile", source.path, *targets, "--emit=hsaco", "-o", tmp_path)
    if source.marks("remark") and not list(tmp_path.iterdir()):
        pytest.skip("its loops stay on the host")
    for chip, wave_size in WAVE_SIZES.items():
        [hsaco] = tmp_path.glob(f"*.{chip}.hsaco")
        facts = succeed(os.environ["READELF"], "--dyn-syms", "--notes", hsaco)
        assert not re.search(r" UND +\S", facts)
        assert set(re.findall(r"vgpr_spill_count: +(\d+)", facts)) == {"0"}
        assert set(re.findall(r"wavefront_size: +(\d+)", facts)) == {str(wave_size)}


# main.py tries gfx942.
@pytest.mark.parametrize("chip", ["gfx90a", "gfx1100"])
@programs("refused/")
def test_is_refused_on_its_line(source, chip, tmp_path: Path):
    Judge(Device("", chip), DRYKILN).check(source, tmp_path)

"""The simulator finds the PTX in what NVIDIA's tools pack."""

import subprocess

import pytest

from tests.upstream.runner import expected_lines, lower, program, run
from tests.upstream.tools import tool

MEMORY = program("memory")


@pytest.fixture(autouse=True)
def toolkit(monkeypatch):
    monkeypatch.setenv("CUDA_ROOT", str(tool("PTXAS").resolve().parent.parent))


@pytest.fixture(scope="module")
def with_ptx():
    """The lowered program, in three parts: before its PTX, the PTX, and after."""
    before, _, rest = lower(MEMORY, "cubin-format=isa cubin-chip=sm_80").partition('assembly = "')
    escaped, _, after = rest.partition('"')
    return before, escaped.replace("\\0A", "\n").replace("\\09", "\t"), after


def pack(folder, ptx, option):
    (folder / "kernel.ptx").write_text(ptx)
    fatbinary = tool("PTXAS").resolve().with_name("fatbinary")
    image = "--image3=kind=ptx,sm=80,file=kernel.ptx"
    subprocess.run([fatbinary, "-64", option, image, "--create=packed"], cwd=folder, check=True)
    return (folder / "packed").read_bytes()


def run_with(with_ptx, image):
    before, _, after = with_ptx
    escaped = "".join(f"\\{byte:02X}" for byte in image)
    return run(f'{before}"{escaped}"{after}')


def test_upstreams_default_format_runs_and_a_bare_cubin_says_what_to_do():
    assert run(lower(MEMORY, "cubin-chip=sm_80")).stdout.splitlines() == expected_lines(MEMORY)
    process = run(lower(MEMORY, "cubin-chip=sm_80 cubin-format=bin"))
    assert process.returncode == 1
    assert "`cubin-format=fatbin` or `cubin-format=isa`" in process.stderr


@pytest.mark.parametrize("option", ["--compress=false", "--compress-mode=speed"])
def test_other_compressions_are_read_and_damage_is_an_error(with_ptx, option, tmp_path):
    image = pack(tmp_path, with_ptx[1], option)
    assert run_with(with_ptx, image).stdout.splitlines() == expected_lines(MEMORY)
    process = run_with(with_ptx, image[:-40])
    assert process.returncode == 1
    assert "fatbin is damaged" in process.stderr

"""An installed prefix stands alone: moved, with no variables set, and with nothing of the cache."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

INSTALL = Path(os.environ["INSTALL"]).absolute()
HAS_CUDA = "HAS_CUDA" in os.environ

PROGRAM = """
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = math.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
"""


def install(folder, *arguments):
    """Runs the installer as `bazel run` would from `folder`, and returns its exit status."""
    env = os.environ | {"BUILD_WORKING_DIRECTORY": str(folder)}
    return subprocess.run([INSTALL, *arguments], env=env).returncode


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    assert install(folder, "first place") == 0
    return (folder / "first place").rename(folder / "moved é")


@pytest.fixture
def run(prefix, tmp_path):
    """Runs an installed program in a scratch folder, and returns the libraries that it loaded."""
    (tmp_path / "exp.mlir").write_text(PROGRAM)

    def run(command):
        program, *arguments = command.split()
        env = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": str(tmp_path / "loaded")}
        subprocess.run([prefix / "bin" / program, *arguments], env=env, cwd=tmp_path, check=True)
        log = "".join(file.read_text() for file in tmp_path.glob("loaded.*"))
        return [Path(path) for path in re.findall(r"calling init: (/.*)", log)]

    return run


def test_holds_real_files_in_four_folders(prefix):
    assert sorted(path.name for path in prefix.iterdir()) == ["bin", "include", "lib", "share"]
    assert [path for path in prefix.rglob("*") if path.is_symlink()] == []
    assert (prefix / "lib/libdrykiln_runtime.so").is_file()
    assert (prefix / "lib/drykiln/cuda").exists() == HAS_CUDA


def test_holds_the_licences_of_what_it_bundles(prefix):
    texts = (prefix / "lib/drykiln/licenses").glob("*/*/**/*")
    packages = {text.relative_to(prefix).parts[4] for text in texts if text.is_file()}
    assert {"llvmdev", "mlir", "lld", "rust", "dlpack", "mesa-lavapipe"} <= packages
    assert any(package.startswith("cudarc-") for package in packages)
    assert ("cuda-nvcc-tools" in packages) == HAS_CUDA


@pytest.mark.parametrize("program", ["drykiln", "drykiln-run", "drykiln-opt", "drykiln-translate"])
def test_each_program_starts(run, program):
    assert run(f"{program} --version")


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("drykiln insp", "inspect"),
        ("drykiln compile --emit obj", "object"),
        ("drykiln compile --target sm_90", "sm_90a"),
        ("drykiln-run --device vu", "vulkan"),
    ],
)
def test_bash_completes(prefix, line, offered):
    script = """
        source "$0/$1"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        read -r _ function _ < <(complete -p "$1" | grep -o -- '-F .*')
        "$function" "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"
    """
    command = ["bash", "-c", script, prefix / "share/bash-completion/completions", *line.split()]
    assert offered in subprocess.check_output(command, text=True).split()


def test_the_runner_is_small(prefix):
    assert (prefix / "bin/drykiln-run").stat().st_size < 10_000_000


def test_compiles_and_runs_on_vulkan_with_only_its_own_and_the_systems_libraries(
    prefix, run, tmp_path
):
    x = np.random.default_rng(0).standard_normal(1001).astype(np.float32)
    np.save(tmp_path / "x.npy", x)
    run("drykiln compile exp.mlir --target vulkan -o exp.so")
    loaded = run("drykiln-run exp.so --device vulkan --input x.npy --output y.npy")
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), np.exp(x), rtol=1e-5)

    assert any("vulkan" in path.name for path in loaded)
    allowed = (str(prefix), str(tmp_path), "/lib", "/usr/lib", "/proc/")
    assert [path for path in loaded if not str(path).startswith(allowed)] == []


@pytest.mark.skipif(not HAS_CUDA, reason="needs --config=cuda")
def test_finds_its_own_toolkit(run, tmp_path):
    run("drykiln compile exp.mlir --target sm_80 --target sm_90 --emit fatbin -o out")
    [fatbin] = (tmp_path / "out").glob("*.fatbin")
    assert fatbin.read_bytes().startswith(b"\x50\xed\x55\xba")


def test_installing_again_replaces_only_its_own_files(tmp_path):
    stale, foreign = tmp_path / "lib/drykiln/vulkan/old.so", tmp_path / "lib/libother.so"
    stale.parent.mkdir(parents=True)
    stale.touch()
    foreign.touch()
    assert install(tmp_path, "--without-lavapipe", ".") == 0
    assert foreign.exists() and (tmp_path / "bin/drykiln").exists()
    assert not stale.parent.exists()


@pytest.mark.parametrize("arguments", [[], ["a", "b"], ["--prefix", "a"]])
def test_wrong_usage_writes_nothing(arguments, tmp_path):
    assert install(tmp_path, *arguments) == 2
    assert list(tmp_path.iterdir()) == []

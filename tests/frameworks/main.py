"""Runs `python ARGUMENTS` from the repository's root, with PyTorch, JAX and drykiln's wheel.

tools/bazel run //tests/frameworks -- -m pytest tests/frameworks
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from third_party.pytorch import environment

INSTALL = "-m pip install --quiet --no-deps --no-index --root-user-action=ignore".split()


def main() -> int:
    root = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    with tempfile.TemporaryDirectory(prefix="drykiln-wheel-") as folder:
        variables = environment.variables(["pytorch", "frameworks", "jax"], Path(folder), root)
        python = environment.interpreter()
        variables["PATH"] = os.pathsep.join(
            [f"{folder}/bin", str(python.parent), variables["PATH"]]
        )
        # What is compiled here could serve no other run, and must not push out the user's own.
        variables["DRYKILN_CACHE"] = f"{folder}/cache"
        # With --config=cuda, the pinned toolkit stands for the extra drykiln[cuda].
        toolkit = Path(os.environ["RUNFILES_DIR"], "drykiln.bundle/cuda")
        variables.setdefault("DRYKILN_CUDA_ROOT", str(toolkit) if toolkit.exists() else "")
        # On the search path, HIP's stand-in would be what `auto` chooses.
        variables["HIP_STAND_IN"] = str(Path("tests/hip_driver").absolute())
        install = environment.command(*INSTALL, f"--target={folder}", os.environ["WHEEL"])
        subprocess.run(install, check=True)
        Path(folder, "bin/cc").symlink_to(Path(variables.pop("CC")).resolve())
        # Inductor's, for the CPU.
        variables["CXX"] = str(Path(variables["CXX"]).resolve())
        return subprocess.call(environment.command(*sys.argv[1:]), env=variables, cwd=root)


if __name__ == "__main__":
    sys.exit(main())

"""Finds what Bazel puts among the runfiles. Outside Bazel, the host's own is used."""

import os
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]

_PROGRAMS = {
    "drykiln": "tools/drykiln/drykiln",
    "drykiln-run": "tools/run/drykiln-run",
    "libdrykiln_runtime.so": "mlir/runtime/capi/libdrykiln_runtime.so",
}


def program(name: str) -> Path:
    path = ROOT / _PROGRAMS[name]
    return path if path.exists() else Path(name)


def user_path(text: str) -> Path:
    """A path from the command line; `bazel run` starts a program in another folder."""
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", ""), text)


def lavapipe() -> dict[str, str]:
    """The environment in which any Vulkan program sees the pinned lavapipe alone."""
    folder = ROOT.parent / "drykiln.bundle/vulkan"
    if not folder.exists():
        return {}
    return {
        "LD_LIBRARY_PATH": str(folder),
        "VK_DRIVER_FILES": str(ROOT / "tests/conformance/lavapipe.json"),
        "VK_LAYER_PATH": str(folder),
        # Without it Mesa makes a folder of its own, and crashes if two processes do so at once.
        "XDG_RUNTIME_DIR": tempfile.gettempdir(),
    }


def hip_driver(chip: str, folder: Path | None = None) -> dict[str, str]:
    """The environment in which HIP is the stand-in, or the one in `folder`, and has that chip."""
    folder = folder or ROOT / "tests/hip_driver"
    search = {"LD_LIBRARY_PATH": str(folder)} if (folder / "libamdhip64.so").exists() else {}
    return search | {"DRYKILN_SIM_CHIP": chip}

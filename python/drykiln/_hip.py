"""Finds the HIP that PyTorch's wheels for ROCm bring, which may be the only one there is."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import sys
from pathlib import Path


def environment() -> dict[str, str]:
    """What leads another process to it, unless the user has named a ROCm."""
    library = None if os.environ.get("ROCM_PATH") else _library()
    return {"ROCM_PATH": str(library.parents[1])} if library else {}


def preload() -> None:
    """The runtime takes a HIP that is loaded. PyTorch would load its own later, as a second one."""
    if "torch" not in sys.modules and (library := _library()):
        # If it cannot be loaded, PyTorch cannot load it either.
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(library))


@functools.cache
def _library() -> Path | None:
    for name in ("torch", "_rocm_sdk_core"):
        # A module that a program has made up has no spec.
        with contextlib.suppress(ValueError):
            package = importlib.util.find_spec(name)
            for folder in (package and package.submodule_search_locations) or ():
                if library := min(Path(folder).glob("lib/libamdhip64.so*"), default=None):
                    return library
    return None

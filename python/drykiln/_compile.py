"""From MLIR to a library, by way of the cache."""

import hashlib
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from drykiln import _cache, _compiler, _devices, _files
from drykiln._files import StrPath
from drykiln._library import Library
from drykiln._native import Error
from drykiln._source import Source


def compile(
    source: StrPath | bytes,
    targets: str | Sequence[str] | None = None,
    *,
    device: str | None = None,
    tf32: bool = False,
    tuning: StrPath | None = None,
) -> Library:
    """Compiles a program, unless the cache has it.

    Args:
        source: MLIR text or bytecode, or the path of a file of either.
        targets: such as "sm_90a" and "vulkan". By default, the best one for `device`.
        device: as for `load`.
        tf32: lets f32 matrix products round their factors to TF32.
        tuning: a record from `tune`, to take the schedules from.
    """
    if targets is None:
        targets = _devices.own_target(_devices.find(device, None))
    targets = [targets] if isinstance(targets, str) else list(dict.fromkeys(targets))
    if not targets:
        raise Error("`targets` is empty; name one, or leave it out for the device's own")
    options = [f"--target={target}" for target in targets] + ["--tf32"] * bool(tf32)
    program = Source.of(source)
    record = b"" if tuning is None else _files.read(tuning)
    options += [] if tuning is None else [f"--tuning={os.fspath(tuning)}"]
    # A library's messages name its source.
    parts = [_compiler.identity(), options, program.name, hashlib.sha256(record).hexdigest()]
    key = hashlib.sha256(ascii(parts).encode())
    key.update(program.content)
    path = _cache.path_of(key.hexdigest())
    compiled = _cache.fetch(path, lambda: _run_compiler(program, options))
    _compiler.warn(compiled.diagnostics, stacklevel=2)
    return Library(compiled.image, path)


def _run_compiler(program: Source, options: list[str]) -> _cache.Compiled:
    with tempfile.TemporaryDirectory(prefix="drykiln-") as folder:
        output = Path(folder, "library.so")
        diagnostics = program.run(["compile", *options, "-o", str(output)], Path(folder))
        return _cache.Compiled(output.read_bytes(), diagnostics)

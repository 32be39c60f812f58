"""The bundled compiler. It is a process of its own, so that its LLVM meets no other."""

import contextlib
import os
import re
import subprocess
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from drykiln import _hip, _toolkit
from drykiln._native import VERSION, Error
from drykiln._progress import Progress, is_watched

PROGRAM = Path(__file__).parent / "bin/drykiln"

_PROGRESS = re.compile(r"\[\d+ s\] ")


class CompileError(Error):
    """The compiler refused a program. The message shows where."""


class CompileWarning(UserWarning):
    """A warning or a remark of the compiler's."""


def identity() -> list[object]:
    """What changes whenever the compiler or its toolkit does, and costs no more than a `stat`."""
    files = [file.stat() for file in (PROGRAM, *_toolkit.files()) if file.exists()]
    return [VERSION, *((file.st_size, file.st_mtime_ns) for file in files)]


def run(
    arguments: Sequence[str | Path], stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
) -> str:
    """Runs a command of the compiler's to its end, and gives its warnings and remarks."""
    # It reports its progress only to a terminal.
    reader, writer = os.openpty() if is_watched() else os.pipe()
    with open(reader, errors="replace", encoding="utf-8") as messages:
        try:
            process = subprocess.Popen(
                [PROGRAM, *arguments],
                stdin=stdin or subprocess.DEVNULL,
                stdout=stdout or subprocess.DEVNULL,
                stderr=writer,
                env=_toolkit.environment() | _hip.environment() | {"NO_COLOR": "1"},
            )
        except OSError as error:
            raise Error(f"cannot start the compiler: {error}") from error
        finally:
            os.close(writer)
        try:
            diagnostics = _listen(messages)
            status = process.wait()
        finally:
            # After an interrupt, this has it remove its files and end. A full pipe would stop it.
            messages.close()
            process.terminate()
            process.wait()
    if status < 0:
        raise CompileError(f"the compiler was ended by signal {-status}; memory may have run out")
    if status:
        raise CompileError(diagnostics.removeprefix("error: "))
    return diagnostics


def warn(diagnostics: str, stacklevel: int) -> None:
    for diagnostic in re.split(r"\n(?=warning: |remark: )", diagnostics):
        if diagnostic:
            warnings.warn(diagnostic.removeprefix("warning: "), CompileWarning, stacklevel + 1)


def _listen(messages: IO[str]) -> str:
    lines, progress = [], Progress()
    try:
        # A terminal whose other side has closed ends with an error.
        with contextlib.suppress(OSError):
            for line in messages:
                if _PROGRESS.match(line):
                    progress.show(line.rstrip())
                else:
                    lines.append(line)
    finally:
        progress.wipe()
    return "".join(lines).strip()

"""Times a program's kernels on a device, for the record that `compile` takes."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from drykiln import _devices
from drykiln._files import StrPath
from drykiln._source import Source


def tune(
    source: StrPath | bytes,
    record: StrPath,
    arguments: Sequence[Any] = (),
    *,
    entry: str = "main",
    target: str | None = None,
    device: str | None = None,
    tf32: bool = False,
    seconds: float | None = None,
) -> None:
    """Does what `drykiln tune` does. `source`, `device` and `tf32` are as for `compile`.

    Args:
        record: the file. One that exists keeps its entries, and tuning goes on from them.
        arguments: those of a typical call of `entry`. Each is a numpy array or a number, or a tuple
            of sizes where any data will do.
        target: by default, the best one for `device`.
        seconds: about how long to go on.
    """
    found = _devices.find(device, [target] if target else None)
    options = [f"--target={target or _devices.own_target(found)}", f"--device={found.name}"]
    options += [f"--entry={entry}", f"--output={os.fspath(record)}", *["--tf32"] * bool(tf32)]
    options += [] if seconds is None else [f"--seconds={seconds}"]
    with tempfile.TemporaryDirectory(prefix="drykiln-") as folder:
        for position, argument in enumerate(arguments):
            if isinstance(argument, tuple):
                given = "x".join(map(str, argument))
            else:
                np.save(given := f"{folder}/{position}.npy", argument)
            options.append(f"--input={given}")
        Source.of(source).run(["tune", *options], Path(folder))

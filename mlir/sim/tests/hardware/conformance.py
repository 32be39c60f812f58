"""Holds the simulator against a real GPU.

`record FILE` runs every case on a Hopper GPU and writes what it gave: a digest of each result that
must match bit for bit, and the whole of each approximate one. `compare FILE` runs the same cases
through another driver library, and lists those that differ.
"""

import argparse
import base64
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mlir.sim.tests.driver import Argument, Array, Driver
from mlir.sim.tests.hardware import matrix, memory, scalar
from mlir.sim.tests.hardware.case import HEADER, Case

FAMILIES = (
    *(scalar.integers, scalar.bits, scalar.floats, scalar.approximations),
    *(scalar.comparisons, scalar.conversions, scalar.warps, scalar.atomics),
    *(memory.loads_and_stores, memory.copies, memory.mbarriers, memory.tensor_maps),
    *(matrix.synchronous, matrix.tiles, matrix.wmma, matrix.warpgroup),
)


def module_text(cases: list[Case]) -> str:
    return HEADER + "".join(case.kernel(f"case{i}") for i, case in enumerate(cases))


def run(driver: Driver, cases: list[Case]) -> Iterator[tuple[Case, Array]]:
    module = driver.load(module_text(cases))
    for index, case in enumerate(cases):
        output = np.zeros(case.output_bytes, "u1")
        arguments: list[Argument] = [case.input.copy(), output]
        arguments += [case.tensor_map] if case.tensor_map else []
        grid = (case.blocks, 1)
        driver.launch(module, f"case{index}", grid, case.threads, case.shared, arguments)
        yield case, output


def summary(case: Case, output: Array) -> str:
    if case.tolerance:
        return base64.b64encode(output.tobytes()).decode()
    if case.any_nan:
        values = output.view(case.any_nan)
        output = np.where(np.isnan(values), np.nan, values)
    return hashlib.sha256(output.tobytes()).hexdigest()[:12]


def agrees(case: Case, output: Array, recorded: str) -> bool:
    if not (tolerance := case.tolerance):
        return summary(case, output) == recorded
    with np.errstate(invalid="ignore"):
        ours = output.view(tolerance.dtype).astype("f8")
        theirs = np.frombuffer(base64.b64decode(recorded), tolerance.dtype).astype("f8")
        return np.allclose(ours, theirs, tolerance.relative, tolerance.absolute, equal_nan=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("record", "compare"))
    parser.add_argument("recording", type=Path)
    parser.add_argument("--driver", default="libcuda.so.1", help="a CUDA driver library")
    options = parser.parse_args()

    driver = Driver(options.driver)
    results = [result for family in FAMILIES for result in run(driver, list(family()))]
    if options.action == "record":
        lines = (f"{case.name}\t{summary(case, output)}\n" for case, output in results)
        options.recording.write_text("".join(lines))
        return 0
    recorded = dict(line.split("\t") for line in options.recording.read_text().splitlines())
    failures = 0
    for case, output in results:
        if case.name not in recorded or not agrees(case, output, recorded[case.name]):
            print("differs:" if case.name in recorded else "not recorded:", case.name)
            failures += 1
    print(f"{len(results) - failures} of {len(results)} cases agree with the recording")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())

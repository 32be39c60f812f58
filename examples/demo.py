"""Compiles an example, runs it on random inputs, and checks the result with numpy."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).absolute().parent
DRYKILN = HERE.parent / "tools/drykiln/drykiln"

# The shapes of each example's inputs, and what it computes.
EXAMPLES: dict[str, tuple[list[tuple[int, ...]], Callable[..., Any]]] = {
    "softmax": ([(37, 1000)], lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True)),
    "dense_layer": (
        [(100, 300), (300, 200), (200,)],
        lambda x, w, bias: np.maximum(x @ w + bias, 0),
    ),
    "distance": ([(100_003,), (100_003,)], lambda x, y: ((x - y) ** 2).sum()),
}


def drykiln(arguments: str) -> None:
    print(f"\n$ drykiln {arguments}", flush=True)
    if subprocess.run([DRYKILN, *arguments.split()], check=False).returncode:
        sys.exit(1)


def demonstrate(name: str, target: str, device: str) -> None:
    shapes, reference = EXAMPLES[name]
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=shape).astype(np.float32) for shape in shapes]
    for i, array in enumerate(inputs):
        np.save(f"in{i}.npy", array)
    options = " ".join(f"--input in{i}.npy" for i in range(len(inputs)))
    Path(f"{name}.mlir").symlink_to(HERE / f"{name}.mlir")

    drykiln(f"compile {name}.mlir --target {target} -o {name}.so")
    drykiln(f"inspect {name}.so")
    drykiln(f"run {name}.so --device {device} {options} --output out.npy")

    want = reference(*(array.astype(np.float64) for array in inputs))
    error = np.abs(np.load("out.npy") - want).max() / np.abs(want).max()
    if not error < 1e-5:
        sys.exit(f"\nout.npy differs from numpy: relative error {error:.1e}")
    print(f"\nout.npy agrees with numpy: relative error {error:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=EXAMPLES, help="default: softmax")
    parser.add_argument("--target", default="vulkan")
    parser.add_argument("--device", default="vulkan")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in args.names or ["softmax"]:
            demonstrate(name, args.target, args.device)


if __name__ == "__main__":
    main()

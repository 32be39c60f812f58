"""Runs PTX that Triton generates, which is known to be right on GPUs, and compares with numpy.

A simulator and a compiler from the same hands could share a misreading of the ISA. Triton cannot
share it.
"""

import argparse
import importlib
import os
import sys
import tempfile

import numpy as np

from mlir.sim.tests.driver import Argument, Array, Driver
from third_party.pip import wheels

Problem = tuple[tuple[int, int], list[Argument], Array, Array]


def softmax(random: np.random.Generator) -> Problem:
    x = random.standard_normal((37, 1001), np.float32)
    y, powers = np.zeros_like(x), np.exp(x.astype(np.float64))
    return (len(x), 1), [x, y, np.int32(x.shape[1])], y, powers / powers.sum(1, keepdims=True)


def matmul(random: np.random.Generator) -> Problem:
    """K is seven steps, which no pipeline's depth divides."""
    m, n, k = 256, 384, 448
    a, b = (random.standard_normal(shape).astype(np.float16) for shape in ((m, k), (k, n)))
    c = np.zeros((m, n), np.float32)
    arguments: list[Argument] = [a, b, c, np.int32(m), np.int32(n), np.int32(k)]
    return (m // 128, n // 128), arguments, c, a.astype(np.float64) @ b.astype(np.float64)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", default="libcuda.so.1", help="a CUDA driver library")
    driver = Driver(parser.parse_args().driver)
    sys.path.insert(0, str(wheels.install("triton")))
    kernels = importlib.import_module("mlir.sim.tests.triton_peer.kernels")

    random, failures = np.random.default_rng(), 0
    for name in kernels.CASES:
        with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
            built = kernels.build(name)
        grid, arguments, result, expected = (softmax if "softmax" in name else matmul)(random)
        # Triton adds two scratch pointers. Tensor maps are built in the first.
        about = built.metadata
        scratch = np.zeros(max(1, about.global_scratch_size * grid[0] * grid[1]), np.uint8)
        arguments += [scratch, np.uint64(0)]
        module = driver.load(built.asm["ptx"])
        driver.launch(module, about.name, grid, 32 * about.num_warps, about.shared, arguments)
        error = np.abs(result - expected).max() / np.abs(expected).max()
        agrees = bool(error < 1e-5)
        print(
            f"{name:24} {'agrees' if agrees else 'DIFFERS'}, with a relative error of {error:.1e}"
        )
        failures += not agrees
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())

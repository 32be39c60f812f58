"""Runs code objects that Triton generates, which are known to be right on GPUs, against numpy.

An interpreter and a compiler from the same hands could share a misreading of the ISA. Triton cannot
share it.
"""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from tests.conformance.elements import Type, cast
from tests.hip_driver.triton_peer.hip import Argument, Array, Hip
from third_party.pip import wheels

Problem = tuple[tuple[int, int], list[Argument], Array, Array]

# Triton's names for the types that each chip's matrix instructions take, and MLIR's.
COMMON = {"fp16": "f16", "bf16": "bf16", "i8": "i8"}
OCP = {"fp8e4nv": "f8E4M3FN", "fp8e5": "f8E5M2"}
ELEMENTS = {
    "gfx90a": COMMON | {"fp32": "f32"},
    "gfx942": COMMON | {"fp32": "f32", "fp8e4b8": "f8E4M3FNUZ", "fp8e5b16": "f8E5M2FNUZ"},
    "gfx1100": COMMON,
    "gfx1201": COMMON | OCP,
}


def softmax(random: np.random.Generator) -> Problem:
    x = random.standard_normal((37, 1001), np.float32)
    y, powers = np.zeros_like(x), np.exp(x.astype(np.float64))
    return (len(x), 1), [x, y, np.int32(x.shape[1])], y, powers / powers.sum(1, keepdims=True)


def matmul(random: np.random.Generator, element: str) -> Problem:
    """No size fills its tiles. The factors fit f16, since Triton may take f32 for TF32."""
    m, n, k = 80, 176, 208
    a, b = (cast(cast(random.normal(0, 30, s), "f16"), element) for s in ((m, k), (k, n)))
    c = np.zeros((m, n), np.int32 if element == "i8" else np.float32)
    arguments: list[Argument] = [Type(each.shape, element).encode(each) for each in (a, b)]
    return (2, 3), [*arguments, c, np.int32(m), np.int32(n), np.int32(k)], c, a @ b


def trials(chip: str) -> Iterator[tuple[str, Any, Problem]]:
    sys.path.insert(0, str(wheels.install("triton")))
    kernels = importlib.import_module("tests.hip_driver.triton_peer.kernels")
    random = np.random.default_rng()
    yield "softmax", kernels.build_softmax(chip), softmax(random)
    sizes = (16, 32) if chip.startswith("gfx9") else (16,)
    for name, element in ELEMENTS[chip].items():
        for size in sizes:
            built = kernels.build_matmul(chip, name, size)
            [instruction] = {
                w for w in built.asm["amdgcn"].split() if w[:6] in ("v_mfma", "v_wmma")
            }
            yield f"matmul by {instruction}", built, matmul(random, element)


def agrees_on(chip: str, library: str) -> bool:
    os.environ["DRYKILN_SIM_CHIP"] = chip
    hip, verdicts = Hip(library), []
    with tempfile.TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        for name, built, (grid, arguments, result, expected) in trials(chip):
            # Triton adds two scratch pointers, which these kernels do not use.
            arguments += [np.uint64(0), np.uint64(0)]
            about = built.metadata
            threads = about.warp_size * about.num_warps
            hip.launch(built.asm["hsaco"], about.name, grid, threads, about.shared, arguments)
            error = np.abs(result - expected).max() / np.abs(expected).max()
            verdicts.append(error < 1e-5)
            verdict = "agrees" if verdicts[-1] else "DIFFERS"
            print(f"{chip:8}{name:40}{verdict}, with a relative error of {error:.1e}", flush=True)
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", default="libamdhip64.so", help="a HIP library")
    parser.add_argument("--chip", action="append", choices=ELEMENTS, help="default: all")
    args = parser.parse_args()
    # The stand-in is one chip for the life of a process.
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        chips = args.chip or ELEMENTS
        return not all([pool.apply(agrees_on, (chip, args.library)) for chip in chips])


if __name__ == "__main__":
    sys.exit(main())

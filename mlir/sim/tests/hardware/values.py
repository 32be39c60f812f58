"""Operands for scalar instructions: every pair of edge values, then random ones."""

import functools

import numpy as np

from mlir.sim.tests.driver import Array
from mlir.sim.tests.hardware.case import random_bits

EDGES = 24
# The widths of the exponent and of the fraction.
FLOATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def width(kind: str) -> int:
    """Of the register that holds a kind of operand."""
    if kind in FLOATS:
        return 1 + sum(FLOATS[kind])
    if kind in ("f16x2", "bf16x2", "tf32", "count", "pred", "few", "angle"):
        return 32
    return 16 if kind.endswith("x2") else max(16, int(kind[1:]))


def _float_edges(exponent_bits: int, fraction_bits: int) -> list[int]:
    unit, sign = 1 << fraction_bits, 1 << (exponent_bits + fraction_bits)
    one, infinity = ((1 << (exponent_bits - 1)) - 1) * unit, sign - unit
    both_signs = [0, 1, unit - 1, unit, one, one + unit // 2, infinity - 1, infinity]
    ties = [one - unit, one + unit + unit // 4, one - (fraction_bits + 1) * unit]
    others = [one + 1, one - 1, infinity + unit // 2, infinity + 1, (sign | infinity) + unit - 1]
    return both_signs + [sign | bits for bits in both_signs] + ties + others


def _integer_edges(bits: int) -> list[int]:
    top = 1 << (bits - 1)
    small = [0, 1, 2, 3, 7, 8, 31, 32, 127, 128, 255, 256, -1, -2, -128, -129]
    large = [top, top - 1, top + 1, top >> 1, (top >> 7) + 1, (top >> 8) - 1, top // 3, 2049]
    return [value % (2 * top) for value in small + large]


def _random_floats(kind: str, seed: str, count: int) -> Array:
    """Exponents are near 0, within an integer's range, or anything. Short fractions make ties."""
    exponent_bits, fraction_bits = FLOATS[kind]
    bits, choice = random_bits(seed, count), random_bits(seed + "choice", count)
    spread = np.array([2, 6, 32, 80, 1 << exponent_bits], np.uint64)[choice % 5]
    bias = (1 << (exponent_bits - 1)) - 1
    exponent = (bias + (choice >> 8) % spread - spread // 3) % (1 << exponent_bits)
    dropped = np.where(choice >> 32 & 1, (choice >> 40) % fraction_bits, 0).astype(np.uint64)
    fraction = bits % (1 << fraction_bits) >> dropped << dropped
    result: Array = (bits >> 63 << exponent_bits | exponent) << fraction_bits | fraction
    return result


@functools.cache
def operand(kind: str, position: int, count: int) -> Array:
    """The values of an instruction's operand, as 64-bit words."""
    seed = f"{kind} {position}"
    bits = random_bits(seed, count)
    if kind in ("f16x2", "bf16x2"):
        half = kind.removesuffix("x2")
        high: Array = operand(half, position + 1, count)[::-1] << 16
        return operand(half, position, count) | high
    if kind == "pred":
        # Some warps agree.
        return np.where(np.arange(count) < 64, np.arange(count, dtype="u8") // 32, bits & 1)
    if kind == "few":
        return np.where(np.arange(count) < 32, 1, bits % 5).astype("u8")
    if kind == "angle":
        return ((bits % 6000).astype("f4") / 1000 - 3).view("u4").astype("u8")
    if kind in FLOATS:
        edges, rest = _float_edges(*FLOATS[kind]), _random_floats(kind, seed, count)
    elif kind == "count":
        edges = [*range(0, 72, 8), 1, 5, 15, 17, 31, 33, 63, 65, 100, 127, 128, 200, 254, 255, 3]
        rest = bits % 70
    else:
        edges = _integer_edges(width(kind))
        shortened = bits.view("i8") >> (random_bits(seed + "shift", count, "u1") % 128 % 96 % 64)
        rest = np.where(bits & 2, bits, shortened.view("u8")) & ((1 << width(kind)) - 1)
    index = np.arange(EDGES * EDGES)
    chosen = [index // EDGES, index, index // EDGES + 5 * index][position % 3] % EDGES
    return np.concatenate([np.array(edges, "u8")[chosen], rest])[:count]

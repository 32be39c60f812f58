"""Operands: every pair of a type's edge values, then random ones from several ranges."""

from dataclasses import dataclass

import numpy as np

from tests.conformance.elements import Array, cast, epsilon
from tests.conformance.fp8 import FP8

FLOATS = ("f16", "bf16", "f32", "f64")
INTEGERS = ("i1", "i8", "i16", "i32", "i64")


@dataclass(frozen=True)
class Range:
    """The limits of a float type."""

    epsilon: float
    max_exponent: int

    @staticmethod
    def of(element: str) -> "Range":
        return Range(epsilon(element), {"f16": 15, "f64": 1023}.get(element, 127))

    @property
    def least_normal(self) -> float:
        return 2.0 ** (1 - self.max_exponent)

    @property
    def greatest(self) -> float:
        return 2.0**self.max_exponent * (2 - self.epsilon)


def width(element: str) -> int:
    return 8 if element in FP8 else int(element.lstrip("bfi"))


def operands(element: str, rng: np.random.Generator, count: int) -> dict[str, Array]:
    """`x`, `y` and `z` of the type, and for floats an i32 `n`. The length is odd."""
    edges, draw = (_float_edges, _floats) if element in FLOATS else (_edges, _integers)
    x, y = (grid.ravel() for grid in np.meshgrid(edges(element), edges(element)))
    count += (len(x) + count + 1) % 2
    x, y = (np.append(start, draw(element, rng, count)) for start in (x, y))
    x, y = cast(x, element), cast(y, element)
    if element not in FLOATS:
        return {"x": x, "y": y}
    # An addend that cancels the product shows whether fma rounds once.
    with np.errstate(all="ignore"):
        z = np.where(rng.random(len(x)) < 0.3, -x * y, rng.permutation(x))
    n = _integers("i32", rng, len(x))
    return {"x": x, "y": y, "z": cast(z, element), "n": n}


def _float_edges(element: str) -> Array:
    limits = Range.of(element)
    step, least = limits.epsilon, limits.least_normal
    overflow = np.log(limits.greatest)
    sizes = [0.0, least * step, least / 2, least, step, limits.greatest, np.inf]
    sizes += [0.5 - step / 4, 0.5, 1 - step / 2, 1, 1 + step, 1.5, 2, 2.5, 3, 27, 1000]
    sizes += [np.pi / 4, np.pi / 2, np.pi, overflow - 0.1, overflow + 0.5, 1 / step + 1]
    # The closest that an f32 and an f64 come to a multiple of pi/2.
    sizes += [16367173 * 2.0**72, 6381956970095103 * 2.0**797]
    # Just past a tie of f16 and of bf16, which rounding twice would miss.
    sizes += [1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40, 65520, 2.0**-25]
    return cast([np.nan, *sizes, *(-size for size in sizes)], element)


def _floats(element: str, rng: np.random.Generator, count: int) -> Array:
    limits = Range.of(element)
    sign, significand = rng.choice([-1, 1], count), rng.uniform(1, 2, count)

    def spread(low: int, high: int) -> Array:
        return np.asarray(sign * significand * 2.0 ** rng.integers(low, high, count))

    kinds = [
        spread(-limits.max_exponent - 2, limits.max_exponent),
        spread(-8, 8),
        spread(0, 64),
        rng.uniform(-1, 1, count),
        rng.uniform(-10, 10, count),
        rng.uniform(-1, 1, count) * np.log(limits.greatest) * 1.2,
        1 + spread(int(np.log2(limits.epsilon)), 0),
        rng.integers(-40, 40, count) / 2,
    ]
    return cast(np.choose(rng.integers(len(kinds), size=count), kinds), element)


def _edges(element: str) -> Array:
    bits = width(element)
    if bits == 1:
        return np.array([0, 1])
    sizes = [0, 1, 2, 3, 7, 100, bits - 1, bits // 2, 2 ** (bits // 2)]
    sizes += [2 ** (bits // 2) - 1, 2 ** (bits // 2 - 1), 2 ** (bits - 1) - 1]
    # Just past a tie of bf16 and of f32.
    sizes += [2 ** (bits - 2) + (2 ** (bits - 2) >> digits) + 1 for digits in (8, 24)]
    return np.array([-(2 ** (bits - 1)), *sizes, *(-size for size in sizes)])


def _integers(element: str, rng: np.random.Generator, count: int) -> Array:
    bits = width(element)
    if bits == 1:
        return rng.integers(2, size=count)
    whole = rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), count)
    # Beside a tie of bf16 at any size, which rounding twice would take for the tie.
    ties = (rng.integers(-256, 256, count) * 2 + 1) << rng.integers(max(bits - 8, 1), size=count)
    near_ties = cast(ties + rng.integers(-1, 2, count), element)
    kinds = [whole, whole >> rng.integers(bits, size=count), whole % bits, near_ties]
    return np.asarray(np.choose(rng.integers(len(kinds), size=count), kinds))

"""MLIR's element types in numpy, which has no bfloat16."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# How each type lies in an .npy file. numpy saves a bfloat16 as two opaque bytes.
_STORAGE = {
    "i1": "bool",
    "index": "int64",
    "bf16": "V2",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def is_float(element: str) -> bool:
    return element.startswith(("f", "bf"))


def storage(element: str) -> np.dtype[Any]:
    return np.dtype(_STORAGE[element])


def epsilon(element: str) -> float:
    """The gap between 1 and the next value; 0 for integers, which are exact."""
    return {"bf16": 2**-7, "f16": 2**-10, "f32": 2**-23, "f64": 2**-52}.get(element, 0)


def cast(values: Any, element: str) -> Array:
    """Rounds or wraps `values` to `element`, and holds them as float64, int64 or bool."""
    array = np.asarray(values)
    with np.errstate(over="ignore"):
        if element == "bf16":
            # 8 significant bits, and float32's least exponent.
            exponent = np.maximum(np.frexp(array.astype(np.float64))[1], -125) - 8
            array = np.ldexp(np.rint(np.ldexp(array, -exponent)), exponent)
            array = array.astype(np.float32)
        else:
            array = array.astype(storage(element))
    return np.asarray(array) if element == "i1" else _widen(array, element)


def _widen(array: Array, element: str) -> Array:
    return np.asarray(array, np.float64 if is_float(element) else np.int64)


@dataclass(frozen=True)
class Type:
    """An argument or a result with its actual sizes. A scalar has rank 0."""

    shape: tuple[int, ...]
    element: str

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * storage(self.element).itemsize

    def encode(self, values: Array) -> Array:
        if self.element == "bf16":
            bits = values.astype(np.float32).view(np.uint32) >> np.uint32(16)
            return np.asarray(bits, np.uint16).view("V2")
        return np.asarray(values, storage(self.element), order="C")

    def load(self, path: Path) -> Array:
        """Reads a file that must have exactly this type."""
        array: Array = np.load(path)
        if array.shape != self.shape or array.dtype != storage(self.element):
            raise ValueError(
                f"{path.name} is {array.dtype}{list(array.shape)}, "
                f"not {self.element}{list(self.shape)}"
            )
        return self.decode(array)

    def decode(self, array: Array) -> Array:
        if self.element == "i1":
            if array.view(np.uint8).max(initial=0) > 1:
                raise ValueError("a bool is neither 0 nor 1")
            return array
        if self.element == "bf16":
            bits = array.view(np.uint16).astype(np.uint32) << np.uint32(16)
            array = np.asarray(bits).view(np.float32)
        with np.errstate(invalid="ignore"):
            return _widen(array, self.element)

"""Elementary functions, and those that take floats and complex numbers apart."""

import math
from collections.abc import Callable

import torch

from ..ir.elementary import copysign, cos, exp, function, is_nan, log, sin, sqrt
from ..ir.scalars import Scalar, complex_of, maximum, minimum, scalar, where
from ..ir.tensors import Tensor
from ..ir.types import TensorType, bits_of
from .promotion import Argument, broadcasting, elementwise, on_common_type
from .table import aten, lowers, prims

for name in (
    *("exp", "expm1", "log", "log1p", "sqrt", "rsqrt", "erf", "erfc"),
    *("sin", "cos", "tan", "tanh", "asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"),
):
    elementwise(getattr(aten, name), getattr(prims, name))(function(name))


def _continued(name: str, of_complex: Callable[[Scalar], Scalar]) -> None:
    """Lowers a function that MLIR has only of real numbers."""

    @elementwise(getattr(aten, name), getattr(prims, name))
    def body(x: Scalar) -> Scalar:
        return of_complex(x) if x.dtype.is_complex else function(name)(x)


_continued("exp2", lambda z: exp(z * math.log(2)))
_continued("log2", lambda z: log(z) * (1 / math.log(2)))
_continued("log10", lambda z: log(z) * (1 / math.log(10)))
_continued("sinh", lambda z: _swapped(sin(_swapped(z))))
_continued("cosh", lambda z: cos(_swapped(z)).conjugate())

elementwise(aten.copysign)(copysign)
elementwise(aten._conj_physical, prims.conj_physical, prims.conj)(Scalar.conjugate)
on_common_type(aten.complex)(complex_of)
on_common_type(prims.real)(lambda z: z.real)
on_common_type(prims.imag)(lambda z: z.imag)


def _swapped(z: Scalar) -> Scalar:
    return complex_of(z.imag, z.real)


@on_common_type(aten.polar)
def polar(radius: Scalar, phase: Scalar) -> Scalar:
    return complex_of(radius * cos(phase), radius * sin(phase))


@on_common_type(aten.angle)
def angle(x: Scalar) -> Scalar:
    if x.dtype.is_complex:
        return function("atan2")(x.imag, x.real)
    x = x if x.dtype.is_floating_point else x.to(torch.float64)
    # Later releases of PyTorch count -0 as negative.
    with torch.utils._python_dispatch._disable_current_modes():
        goes_by_sign = bool(torch.tensor(-0.0, device="cpu").angle())
    is_negative = has_sign(x) if goes_by_sign else x < 0
    return where(is_nan(x), x, is_negative.to(x.dtype) * math.pi)


@elementwise(aten.hypot, prims.hypot)
def hypotenuse(a: Scalar, b: Scalar) -> Scalar:
    a, b = abs(a), abs(b)
    long = maximum(a, b)
    ratio = where(long == 0, 0, minimum(a, b) / long)
    return where((a == math.inf) | (b == math.inf), math.inf, long * sqrt(1 + ratio * ratio))


@on_common_type(aten.signbit, prims.signbit)
def has_sign(x: Scalar) -> Scalar:
    return (copysign(1, x) if x.dtype.is_floating_point else x) < 0


@lowers(aten.nextafter, prims.nextafter)
def next_after(out: TensorType, start: Argument, goal: Argument) -> Tensor:
    def element(*operands: Scalar) -> Scalar:
        x, toward = (scalar(it, out.dtype) for it in operands)
        # A float's magnitude grows with its bits, and zero is left on the side of the goal.
        bits = where(x == 0, copysign(0, toward), x).bitcast(bits_of(out.dtype))
        moved = where((x == 0) | ((x > 0) == (toward > x)), bits + 1, bits - 1).bitcast(out.dtype)
        return where(is_nan(x), x, where(is_nan(toward) | (x == toward), toward, moved))

    return broadcasting(out.shape, element, start, goal)


@lowers(aten.frexp, prims.frexp)
def mantissa_and_exponent(_: list[TensorType], x: Tensor) -> list[Tensor]:
    return [x.map(lambda it: _split(it)[0]), x.map(lambda it: _split(it)[1])]


def _split(x: Scalar) -> tuple[Scalar, Scalar]:
    x = x.to(torch.float64)
    is_subnormal = abs(x) < 2.0**-1022
    bits = where(is_subnormal, x * 2.0**64, x).bitcast(torch.int64)
    exponent = (bits >> 52 & 0x7FF) - 1022
    mantissa = (bits - (exponent << 52)).bitcast(torch.float64)
    is_ordinary = (x != 0) & (abs(x) < math.inf)
    exponent = where(is_subnormal, exponent - 64, exponent)
    return where(is_ordinary, mantissa, x), where(is_ordinary, exponent, 0)

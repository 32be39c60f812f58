"""Softmax, in the form that the compiler finds attention in."""

import math
from typing import Any

from ..ir.elementary import exp
from ..ir.scalars import Scalar, where
from ..ir.tensors import MAXIMUM, PRODUCT, Tensor
from ..ir.types import TensorType
from .folding import each, fold
from .table import aten, decompose_as_pytorch_does, lowers

# In parts, training saves only each row's statistics, and not a vocabulary's worth of logarithms.
decompose_as_pytorch_does(aten._log_softmax, aten._log_softmax_backward_data)


def _row(x: Tensor, dim: int) -> list[int]:
    return [x.axis(dim)] if x.rank else []


def _power(value: Scalar, peak: Scalar) -> Scalar:
    return exp(value - peak)


def peaks_and_totals(x: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """The maximum of each row, and the sum of its exponentials once that is subtracted."""
    peaks = fold(x.shape, _row(x, dim), lambda value: value, x, by=MAXIMUM)
    return peaks, fold(x.shape, _row(x, dim), _power, x, peaks)


@lowers(aten._softmax)
def softmax(_: TensorType, x: Tensor, dim: int, *__: Any) -> Tensor:
    def share(value: Scalar, peak: Scalar, total: Scalar) -> Scalar:
        return _power(value, peak) / total

    return each(x.shape, share, x, *peaks_and_totals(x, dim))


@lowers(aten._safe_softmax)
def safe_softmax(out: TensorType, x: Tensor, dim: int, *_: Any) -> Tensor:
    """A row that is all minus infinity gives zeros."""
    x = x.to(out.dtype)
    are_masked = fold(x.shape, _row(x, dim), lambda value: value == -math.inf, x, by=PRODUCT)
    shares = softmax(out, x, dim)
    return each(x.shape, lambda is_masked, share: where(is_masked, 0, share), are_masked, shares)


@lowers(aten._softmax_backward_data)
def softmax_backward(_: TensorType, grad: Tensor, y: Tensor, dim: int, *__: Any) -> Tensor:
    dots = fold(y.shape, _row(y, dim), Scalar.__mul__, grad, y)
    return each(y.shape, lambda slope, share, dot: share * (slope - dot), grad, y, dots)

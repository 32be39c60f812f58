"""The losses that PyTorch does not decompose, or decomposes into a scatter."""

from typing import Any

import torch

from ..ir.movement import reshape
from ..ir.scalars import Number, Scalar, scalar, where
from ..ir.tensors import Tensor, compute, empty
from ..ir.types import INDEX, TensorType, widened
from .folding import each, fold, shaped
from .table import aten, decomposes, lowers

_NONE, _MEAN, _SUM = range(3)


def _batched(x: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    return (reshape(x, [1, *x.shape]), reshape(labels, [1])) if x.rank == 1 else (x, labels)


def _weighted(value: Scalar, weights: Tensor | None, label: Scalar) -> Scalar:
    return value * weights[label].to(value.dtype) if weights else value


@lowers(aten.nll_loss_forward, aten.nll_loss2d_forward)
def nll_loss(
    outs: list[TensorType], x: Tensor, labels: Tensor, weights: Tensor | None, *options: Any
) -> list[Tensor | None]:
    (reduction, ignored), wide = options, widened(x.dtype)
    (x, labels), has_total = _batched(x, labels), reduction != _NONE or x.rank == 1

    def loss(*at: Scalar) -> Scalar:
        label = labels[at].to(INDEX)
        value = _weighted(-x[[at[0], label, *at[1:]]].to(wide), weights, label)
        return where(label == ignored, 0, value)

    def weight(label: Scalar) -> Scalar:
        label = label.to(INDEX)
        return where(label == ignored, 0, _weighted(scalar(1, wide), weights, label))

    losses, axes = compute(labels.shape, loss), range(labels.rank)
    total = fold(labels.shape, axes, weight, labels) if has_total else empty([], wide)
    if reduction != _NONE:
        losses = fold(labels.shape, axes, lambda it: it, losses)
    if reduction == _MEAN:
        losses = each(losses.shape, Scalar.__truediv__, losses, total)
    return shaped([losses, total], outs)


@decomposes(aten.nll_loss_backward, aten.nll_loss2d_backward)
def nll_loss_backward(
    grad: torch.Tensor,
    x: torch.Tensor,
    labels: torch.Tensor,
    weights: torch.Tensor | None,
    reduction: int,
    ignored: int,
    total: torch.Tensor,
) -> torch.Tensor:
    """As an op it would have `x` saved, of which it needs only the shape."""
    shape, wide = x.shape if x.ndim > 1 else (1, *x.shape), widened(x.dtype)
    labels = labels.reshape(shape[0], 1, *shape[2:]).long()
    classes = torch.arange(shape[1], device=x.device).view(-1, *[1] * (len(shape) - 2))
    slopes = -grad.to(wide).reshape(labels.shape if reduction == _NONE else ())
    slopes = slopes / total.to(wide) if reduction == _MEAN else slopes
    slopes = slopes if weights is None else slopes * weights.to(wide).view(classes.shape)
    is_label = (labels == classes) & (labels != ignored)
    return torch.where(is_label, slopes, 0).to(x.dtype).view(x.shape)


def _by_sample(grad: torch.Tensor, scores: torch.Tensor, reduction: int) -> torch.Tensor:
    """What a margin loss's gradient gives each term of each sample."""
    return grad.reshape(-1, 1) / (scores.numel() if reduction == _MEAN else scores.shape[1])


@decomposes(aten.multi_margin_loss_backward)
def multi_margin_loss_backward(
    grad: torch.Tensor,
    x: torch.Tensor,
    labels: torch.Tensor,
    power: Number,
    margin: Number,
    weights: torch.Tensor | None = None,
    reduction: int = _MEAN,
) -> torch.Tensor:
    scores, labels = torch.atleast_2d(x), labels.reshape(-1, 1)
    is_label = torch.arange(scores.shape[1], device=x.device) == labels
    gaps = margin - scores.gather(1, labels) + scores
    slopes = torch.where(
        is_label | (gaps <= 0), 0, 2 * gaps if power == 2 else torch.ones_like(gaps)
    )
    slopes = torch.where(is_label, -slopes.sum(1, keepdim=True), slopes)
    slopes = slopes if weights is None else slopes * weights[labels]
    return (slopes * _by_sample(grad, scores, reduction)).view(x.shape)


@decomposes(aten.multilabel_margin_loss_backward)
def multilabel_margin_loss_backward(
    grad: torch.Tensor, x: torch.Tensor, labels: torch.Tensor, reduction: int, is_label: Any
) -> torch.Tensor:
    scores, labels, is_label = map(torch.atleast_2d, (x, labels, is_label))
    # The labels end at the first that is negative. The axes of a pair are (sample, label, class).
    is_given = (labels < 0).cumsum(1) == 0
    labels = torch.where(is_given, labels, 0)
    gaps = 1 - scores.gather(1, labels)[:, :, None] + scores[:, None]
    is_active = ((gaps > 0) & is_given[:, :, None] & (is_label == 0)[:, None]).to(x.dtype)
    slopes = is_active.sum(1).scatter_add(1, labels, -is_active.sum(2))
    return (slopes * _by_sample(grad, scores, reduction)).view(x.shape)

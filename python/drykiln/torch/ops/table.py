"""What becomes of each ATen op: MLIR, or other ATen ops.

A lowering takes the type of the op's result, or a list of them, and then the op's own arguments in
its schema's order, defaults included. Tensors come as `Tensor` and symbolic numbers as formulas.
Keywords that only describe the result, such as `dtype` and `device`, are left out. It may return
tensors of a wider type, and with other formulas for their sizes. It raises `Unsupported` for
operands that it cannot take.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import torch
from torch._decomp import get_decompositions
from torch._ops import HigherOrderOperator, OpOverload, OpOverloadPacket

aten, prims = torch.ops.aten, torch.ops.prims

#: An op that may be missing goes by its name: one of another library, or of only some releases.
Op: TypeAlias = OpOverload | OpOverloadPacket | HigherOrderOperator | str
_Rule = TypeVar("_Rule", bound=Callable[..., Any])

LOWERINGS: dict[OpOverload, Callable[..., Any]] = {}
DECOMPOSITIONS: dict[OpOverload, Callable[..., Any]] = {}


def lowers(*ops: Op) -> Callable[[_Rule], _Rule]:
    """Registers a lowering. A packet, such as `aten.add`, stands for all its pure overloads."""
    return _registrar(LOWERINGS, ops)


def lowering_of(op: Any) -> Callable[..., Any] | None:
    return LOWERINGS.get(op) or LOWERINGS.get(op.name() if isinstance(op, OpOverload) else None)


def decomposes(*ops: Op) -> Callable[[_Rule], _Rule]:
    """Registers a function on PyTorch's tensors, which is traced in place of the op.

    If it returns `NotImplemented` the op stays. Tracing takes far longer than lowering, so the
    common ops of models have lowerings.
    """
    return _registrar(DECOMPOSITIONS, ops)


def decompose_as_pytorch_does(*ops: Op) -> None:
    """Takes decompositions of PyTorch's that are not among its core ones."""
    DECOMPOSITIONS.update(get_decompositions(ops))


def _registrar(
    table: dict[OpOverload, Callable[..., Any]], ops: tuple[Op, ...]
) -> Callable[[_Rule], _Rule]:
    def register(rule: _Rule) -> _Rule:
        for overload in _overloads(ops):
            assert overload not in table, f"{overload} has two rules"
            table[overload] = rule
        return rule

    return register


def _overloads(ops: tuple[Op, ...]) -> Iterator[OpOverload]:
    for op in ops:
        if not isinstance(op, OpOverloadPacket):
            yield op
            continue
        for overload in (getattr(op, name) for name in op.overloads()):
            # The others are TorchScript's, on plain numbers and lists.
            is_dispatched = torch._C._dispatch_has_kernel(overload.name())
            if is_dispatched and not overload._schema.is_mutable:
                yield overload

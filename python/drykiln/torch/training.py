"""Divides the joint graph of a training step into its forward and its backward pass."""

import operator
from typing import Any

import torch
from torch import fx
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.utils.checkpoint import CheckpointPolicy

_SERIAL = "drykiln_draw"


def _draws(module: fx.GraphModule) -> list[fx.Node]:
    random = torch.Tag.nondeterministic_seeded
    return [node for node in module.graph.nodes if random in getattr(node.target, "tags", ())]


def split_passes(joint: fx.GraphModule, *arguments: Any, **options: Any) -> list[fx.GraphModule]:
    """PyTorch's own cut, but that each random op is drawn exactly once.

    Left to itself, it merges two `randn_like(x)` as a common subexpression, draws again to keep to
    a memory budget, and replays a checkpointed draw by rewinding a generator that we do not read.
    """
    # Autograd detaches each result that it saves, and the cut would never compute one again.
    for node in joint.graph.find_nodes(op="call_function", target=torch.ops.aten.detach.default):
        node.target = torch.ops.aten.alias.default
    for serial, draw in enumerate(_draws(joint)):
        draw.update_kwarg(_SERIAL, serial)
        for node in (draw, *(it for it in draw.users if it.target is operator.getitem)):
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    passes = [*min_cut_rematerialization_partition(joint, *arguments, **options)]
    for module in passes:
        for draw in _draws(module):
            draw.kwargs = {name: it for name, it in draw.kwargs.items() if name != _SERIAL}
        module.recompile()
    return passes

"""Reads the sizes of a call's buffers from a launch plan, as docs/launch-plans.md describes it."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from tests.conformance.plan_ops import OPS

# A model's views take more ops. Sizes are small and not negative, so width and sign do not matter.
_OPS: dict[str, Callable[..., int]] = {
    **OPS,
    "cmpi.ne": operator.ne,
    **dict.fromkeys(("extui", "extsi"), int),
    **{f"{op}si": OPS[f"{op}ui"] for op in ("div", "ceildiv", "rem")},
    "maxui": max,
    **{f"cmpi.{name}": getattr(operator, name[1:]) for name in ("sle", "sgt", "ule", "ugt", "uge")},
}


def allocations(plan: dict[str, Any], shapes: Sequence[Sequence[int]]) -> list[int]:
    """The bytes of each buffer that the plan allocates for arguments of these shapes."""
    lets = {step["name"]: step for step in plan["steps"] if step["step"] == "let"}
    sizes = {
        f"arg{position}.dim{axis}": size
        for position, shape in enumerate(shapes)
        for axis, size in enumerate(shape)
    }

    @functools.cache
    def value(operand: int | str) -> int:
        if isinstance(operand, int):
            return operand
        if operand in sizes:
            return sizes[operand]
        return int(_OPS[lets[operand]["op"]](*map(value, lets[operand]["operands"])))

    return [value(step["bytes"]) for step in plan["steps"] if step["step"] == "allocate"]

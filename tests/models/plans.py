"""Reads the sizes of a call's buffers from a launch plan, as docs/launch-plans.md describes it."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

# Sizes are small and not negative, so neither width nor sign matters.
_OPS: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "select": lambda condition, a, b: a if condition else b,
    "cmpi.eq": operator.eq,
    "cmpi.ne": operator.ne,
    **dict.fromkeys(("extui", "extsi", "trunci"), int),
    **dict.fromkeys(("divui", "divsi", "floordivsi"), operator.floordiv),
    **dict.fromkeys(("ceildivui", "ceildivsi"), lambda a, b: -(-a // b)),
    **dict.fromkeys(("remui", "remsi"), operator.mod),
    **dict.fromkeys(("maxui", "maxsi"), max),
    **dict.fromkeys(("minui", "minsi"), min),
    **{
        f"cmpi.{sign}{order}": getattr(operator, order)
        for sign in "su"
        for order in ("lt", "le", "gt", "ge")
    },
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

"""Makes a valid tensor program from a seed."""

from collections.abc import Callable

from tests.random_programs import movement, pointwise, products, reductions
from tests.random_programs.graph import Program, Value
from tests.random_programs.source import MOST_ELEMENTS, DoesNotApply, Source

_WEIGHTS: dict[Callable[[Source, Value], Value], int] = {
    pointwise.binary: 12,
    pointwise.unary: 3,
    pointwise.convert: 3,
    pointwise.select: 2,
    pointwise.triangle: 1,
    reductions.reduce: 7,
    reductions.normalize: 2,
    reductions.argmax: 1,
    products.contract: 4,
    products.convolve: 3,
    reductions.pool: 2,
    movement.transpose: 3,
    movement.broadcast: 2,
    movement.collapse: 2,
    movement.expand: 2,
    movement.extract_slice: 2,
    movement.insert_slice: 1,
    movement.pad: 2,
    movement.concat: 2,
    movement.gather: 1,
    movement.reverse: 1,
    movement.tail: 1,
}


_MATRIX_WEIGHTS: dict[Callable[[Source, Value], Value], int] = {
    products.contract: 20,
    products.convolve: 8,
}


def generate(seed: int) -> Program:
    source = Source(seed)
    shape = source.shape(source.choice([1, 2, 2, 2, 3, 3, 4]))
    values = source.values
    values.append(source.argument(shape, source.element()))
    length = source.randint(2, 10)
    weights = _WEIGHTS | (_MATRIX_WEIGHTS if source.aims_at_matrix_units else {})
    while len(values) <= length:
        [op] = source.choices(list(weights), list(weights.values()))
        try:
            value = op(source, values[-1] if source.chance(0.6) else source.choice(values))
        except DoesNotApply:
            continue
        if value.rank <= 5 and value.span <= 2 * MOST_ELEMENTS:
            values.append(value)

    used = {operand for value in Program(tuple(values)).steps() for operand in value.operands}
    return Program(tuple(v for v in values if v not in used or source.chance(0.1)))

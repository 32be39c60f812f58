"""Steps that write or read windows at positions from a tensor."""

import math
from collections.abc import Sequence

from tests.random_programs import bodies
from tests.random_programs.graph import Shape, Size, Value, span, tensor_type
from tests.random_programs.source import MOST_ELEMENTS, Source, require
from tests.random_programs.step import Operand, listed, tm_tensor

# The reference takes a numpy call for each update of one place.
_MOST_REPEATS = 7000


def _starts(source: Source, rows: Sequence[Size], limits: Sequence[int]) -> Value:
    """Positions below `limits`, which often crowd into a corner."""
    require(min(limits) >= 1 or not all(size.extent for size in rows))
    most = source.choice([2, 9, MOST_ELEMENTS, MOST_ELEMENTS])
    limits = [max(min(limit, most), 1) for limit in limits]
    require(span(rows) <= _MOST_REPEATS * math.prod(limits))
    element = source.choice(["i32", "i64"])
    return source.argument([*rows, Size(len(limits))], element, f"whole(0, {limits})")


def scatter(source: Source, x: Value) -> Value:
    """`x` is the destination or the updates. The first axes of the former have no window."""
    require(x.rank)
    element = x.element
    if source.chance(0.5):
        destination, first = x, source.randint(0, x.rank)
        window = [
            Size(min(size.extent, source.choice([1, 1, 2, 5]))) if source.chance(0.4) else size
            for size in x.shape[first:]
        ]
        rows = source.size(span(window))
        updates = source.like([rows, *window], element)
    else:
        updates, first, (rows, *window) = x, source.randint(1, 2), x.shape
        shape = list(window)
        for _ in range(first):
            shape.insert(0, source.size(span(shape)))
        destination = source.like(shape, element)
    window = [Size(1)] * first + window
    limits = [n - size.extent + 1 for n, size in zip(destination.extents, window, strict=True)]
    axes = [a for a, limit in enumerate(limits) if a < first or (limit > 1 and source.chance(0.8))]
    require(axes)
    axes, steps = source.shuffled(axes), rows.extent
    starts = _starts(source, [rows], [limits[axis] for axis in axes])
    body = bodies.OVERWRITE if source.chance(0.35) else bodies.draw(source, element, steps)
    destination, updates = (body.operand(source, each, steps) for each in (destination, updates))

    step, indices, positions = (
        source.step(destination, updates, starts),
        Operand.of(starts),
        starts.name,
    )
    roomy = [column for column, axis in enumerate(axes) if steps <= limits[axis]]
    if roomy and source.chance(0.6):
        # Counting along one column makes the starts distinct, though wide windows still overlap.
        column = source.choice(roomy)
        lines = [
            "%i = linalg.index 0 : index",
            "%j = linalg.index 1 : index",
            f"%0 = arith.index_cast %i : index to {starts.element}",
            f"%1 = arith.cmpi eq, %j, {step.constant(column, 'index')} : index",
            f"%2 = arith.select %1, %0, %a : {starts.element}",
            "%2",
        ]
        indices = step.computed([indices], starts.shape, starts.element, lines)
        positions = f"placed({positions}, np.s_[:, {column}], range({steps}))"
    head = (
        f"scatter {{dimension_map = array<i64: {listed(axes)}>}} "
        f"unique_indices({source.choice(['true', 'false'])})"
    )
    inputs, arguments = [Operand.of(updates), indices], f"%a: {element}, %o: {element}"
    op = tm_tensor(head, inputs, [Operand.of(destination)], arguments, body.lines(element), element)
    places = f"offsets({destination.name}, {positions}, {axes}, {[s.extent for s in window]})"
    reference = f"updated({destination.name}, {places}, {updates.name}, {body.function(element)})"
    bound = body.bound(steps, destination, updates)
    return step.finish(op, destination.shape, element, reference, bound)


def _slices(source: Source, x: Value) -> tuple[list[int], Value, Shape, str]:
    """For upstream's ops: the indexed axes, the starts, the slices' shape, and their offsets."""
    axes = source.subset(range(x.rank))
    require(axes)
    window = [Size(1) if axis in axes else size for axis, size in enumerate(x.shape)]
    rows = [source.size(span(window))]
    rows += [source.size(span(window + rows))] if source.chance(0.3) else []
    starts = _starts(source, rows, [x.extents[axis] for axis in axes])
    places = f"offsets({x.name}, {starts.name}, {axes}, {[size.extent for size in window]})"
    if source.chance(0.5):
        window = [size for axis, size in enumerate(window) if axis not in axes]
    return axes, starts, (*rows, *window), places


def scatter_slices(source: Source, x: Value) -> Value:
    axes, starts, shape, places = _slices(source, x)
    y = source.like(shape, x.element)
    op = (
        f"tensor.scatter %{y.name} into %{x.name}[%{starts.name}] scatter_dims({axes}) unique "
        f": ({y.type}, {x.type}, {starts.type}) -> {x.type}"
    )
    reference = f"updated({x.name}, {places}, {y.name}, lambda o, a: a)"
    bound = max(x.bound, y.bound)
    return source.step(x, y, starts).finish([op], x.shape, x.element, reference, bound)


def gather_slices(source: Source, x: Value) -> Value:
    axes, starts, shape, places = _slices(source, x)
    op = (
        f"tensor.gather %{x.name}[%{starts.name}] gather_dims({axes}) "
        f": ({x.type}, {starts.type}) -> {tensor_type(shape, x.element)}"
    )
    reference = f"{x.name}.ravel()[{places}].reshape({[size.extent for size in shape]})"
    return source.step(x, starts).finish([op], shape, x.element, reference, x.bound)

"""Steps that give running results."""

from tests.random_programs import bodies
from tests.random_programs.graph import Value
from tests.random_programs.movement import spliced
from tests.random_programs.source import Source, require
from tests.random_programs.step import Operand, tm_tensor


def scan(source: Source, x: Value) -> Value:
    axis, element, is_inclusive = source.axis(x), x.element, source.chance(0.6)
    steps, rest = x.extents[axis], spliced(x.shape, axis, axis + 1, [])
    body = bodies.draw(source, element, steps)
    x, start = body.operand(source, x, steps), body.start(source, source.like(rest, element), steps)
    step = source.step(x, start)
    outputs = [step.output(x.shape, element, (), source.choice([None, 0])), Operand.of(start)]
    head = f"scan dimension({axis}) inclusive({str(is_inclusive).lower()})"
    arguments = f"%o: {element}, %a: {element}"
    op = tm_tensor(head, [Operand.of(x)], outputs, arguments, body.lines(element), element)

    first, function = None if is_inclusive else start.name, body.function(element)
    all_ = f"running({first}, {x.name}, {axis}, {function}, {body.is_monoid})"
    last = f"{all_}.take({steps - 1}, {axis})" if steps >= 2 else start.name
    bound = body.bound(steps, x, start)
    value = step.finish(op, rest, element, last, bound, other_results=1)
    reference = f"{all_}[{':, ' * axis}:{steps}]"
    return source.either(value, step.first_result(outputs[0]), reference, bound, share=0.85)


def running_result(source: Source, x: Value) -> Value:
    """A reduction that also stores its result after each step."""
    axis, element = source.axis(x), x.element
    steps, rest = x.extents[axis], spliced(x.shape, axis, axis + 1, [])
    body = bodies.draw(source, element, steps)
    x, start = body.operand(source, x, steps), body.start(source, source.like(rest, element), steps)
    step, is_inclusive = source.step(x, start), source.chance(0.6)
    kept = [other for other in range(x.rank) if other != axis]
    outputs = [Operand.of(start, kept), step.output(x.shape, element, range(x.rank))]
    *lines, result = body.lines(element)
    lines.append(f"{result}, {result if is_inclusive else '%o'}")
    op = step.generic(x.rank, [Operand.of(x)], outputs, lines)

    all_ = f"running({start.name}, {x.name}, {axis}, {body.function(element)}, {body.is_monoid})"
    reference = f"{all_}[{':, ' * axis}{'1:' if is_inclusive else ':-1'}]"
    bound = body.bound(steps, x, start)
    value = step.finish(op, x.shape, element, reference, bound, other_results=1)
    return source.either(
        value, step.first_result(outputs[0]), f"{all_}.take(-1, {axis})", bound, share=0.15
    )


def reduce_two_ways(source: Source, x: Value) -> Value:
    """The outputs of one op reduce different axes."""
    require(x.rank >= 2)
    axes, element = source.sample(range(x.rank), 2), x.element
    steps = max(x.extents[axis] for axis in axes)
    body = bodies.draw(source, element, steps)
    x = body.operand(source, x, steps)
    step, outputs, references = source.step(x), [], []
    for axis in axes:
        kept = [other for other in range(x.rank) if other != axis]
        outputs.append(step.output(spliced(x.shape, axis, axis + 1, []), element, kept, fill=1))
        all_ = f"running(1, {x.name}, {axis}, {body.function(element)}, {body.is_monoid})"
        references.append(f"{all_}.take(-1, {axis})")
    first = body.lines(element)
    second = [line.replace("%", "%n").replace("%na", "%a").replace("%no", "%p") for line in first]
    lines = [*first[:-1], *second[:-1], f"{first[-1]}, {second[-1]}"]
    op, bound = step.generic(x.rank, [Operand.of(x)], outputs, lines), body.bound(steps, x)
    value = step.finish(op, outputs[1].shape, element, references[1], bound, other_results=1)
    return source.either(value, step.first_result(outputs[0]), references[0], bound)

"""A loop on the host around other steps."""

from collections.abc import Callable

from tests.random_programs.graph import SMALL, Program, Size, Value
from tests.random_programs.pointwise import clamped
from tests.random_programs.source import MOST_ELEMENTS, Source, require
from tests.random_programs.step import listed

Draw = Callable[[Source, Value], Value | None]


def _body(source: Source, carried: Value, draw: Draw) -> Value:
    """A few steps that lead back to the type and the bound of `carried`."""
    outer, kind, last, left = source.values, source.kind, carried, source.randint(1, 3)
    for _ in range(12):
        source.values = [*outer, carried, last]
        value = draw(source, last)
        if value and value.type == carried.type and value.shape == carried.shape:
            last, left = value, left - 1
            if not left:
                break
    source.values, source.kind = outer, kind
    return clamped(source, last)


def loop(source: Source, x: Value, draw: Draw) -> Value:
    """It may also carry an empty tensor, and write each trip's value to some of its rows."""
    x = clamped(source, x)
    carried = source.argument(x.shape, x.element)
    last, inside = _body(source, carried, draw), [carried]
    require(last is not carried)
    outside = [x]
    for value in Program((last,)).values():
        if any(operand in inside for operand in value.operands):
            inside.append(value)
            outside += [each for each in value.operands if each not in inside]
    require(last in inside)

    step, trips = source.step(*outside), source.choice([0, 1, 2, 2, 3, 3])
    zero, one, end = (step.constant(n, "index") for n in (0, 1, trips))
    if dynamic := [size for size in x.shape if size.is_dynamic]:
        size = source.choice(dynamic)
        end = step.emit(f"arith.minui {step.extent(size)}, {end} : index")
        trips = min(trips, size.extent)
    head = f"scf.for %{step.name}_trip = {zero} to {end} step {one}"
    lines = [f"  {line}" for value in inside for line in value.code]
    lets = listed(f"{value.name} := {value.rounded_reference}" for value in inside[1:])
    advance = f"lambda {carried.name}: [{lets}, {last.name}][-1]"
    states = f"fold(lambda past, _: [*past, ({advance})(past[-1])], range({trips}), [{x.name}])"
    first, stride = source.randint(0, 1), source.randint(1, 2)
    rows = Size(first + stride * trips + 1)
    if not x.count or rows.extent * x.span > MOST_ELEMENTS or x.rank > 3 or source.chance(0.4):
        head += f" iter_args(%{carried.name} = %{x.name}) -> ({x.type}) {{"
        op = [head, *lines, f"  scf.yield %{last.name} : {x.type}", "}"]
        return step.finish(op, x.shape, x.element, f"{states}[-1]", SMALL, grain=0)

    log, name = step.output((rows, *x.shape), x.element, ()), f"%{step.name}"
    sizes = listed([1, *map(step.extent, x.shape)])
    box = f"[{listed([f'{name}_row', *[0] * x.rank])}] [{sizes}] {[1] * (x.rank + 1)}"
    types = f"{log.type}, {x.type}"
    op = [
        f"{head} iter_args({name}_log = {log.name}, %{carried.name} = %{x.name}) -> ({types}) {{",
        *lines,
        f"  {name}_row = affine.apply affine_map<(i) -> (i * {stride} + {first})>({name}_trip)",
        f"  {name}_next = tensor.insert_slice %{last.name} into {name}_log{box}",
        f"      : {x.type} into {log.type}",
        f"  scf.yield {name}_next, %{last.name} : {types}",
        "}",
    ]
    written = f"np.s_[{first}:{first + stride * trips}:{stride}]"
    zeros = f"np.zeros({[rows.extent, *x.extents]}, {x.name}.dtype)"
    logged = f"placed({zeros}, {written}, np.array({states})[1:])"
    value = step.finish(op, x.shape, x.element, f"{states}[-1]", SMALL, other_results=1, grain=0)
    return source.either(value, step.first_result(log), logged, SMALL, grain=0, share=0.7)

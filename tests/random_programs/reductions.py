"""Steps that combine elements: reductions, contractions, convolutions and pooling."""

import math

from tests.conformance.elements import is_float
from tests.random_programs.graph import SMALL, Size, Value, exact_limit
from tests.random_programs.pointwise import clamped, over
from tests.random_programs.source import Source, require
from tests.random_programs.step import Operand

_MOST_PRODUCTS = 1_500_000

# Each op, and its reference given the values, the axes and the start.
_FLOAT_COMBINERS = {
    "addf": "{2} + np.sum({0}, {1}, initial=-0.0)",
    "maximumf": "maximum({2}, largest({0}, {1}))",
    "minimumf": "minimum({2}, -largest(-{0}, {1}))",
}
_BIT_COMBINERS = {
    "andi": "{2} & np.bitwise_and.reduce({0}, {1})",
    "ori": "{2} | np.bitwise_or.reduce({0}, {1})",
    "xori": "{2} ^ np.bitwise_xor.reduce({0}, {1})",
}
_INTEGER_COMBINERS = _BIT_COMBINERS | {
    "addi": "{2} + np.sum({0}, {1})",
    "muli": "{2} * np.prod({0}, {1})",
    "subi": "{2} - np.sum({0}, {1})",
    "maxsi": "np.maximum({2}, np.max({0}, {1}, initial=-2**63))",
}


def _combiner(source: Source, x: Value, terms: int) -> tuple[Value, str, str, float]:
    """`x` made safe to combine, the op, its reference, and the bound of the result."""
    combiners = _BIT_COMBINERS if x.element == "i1" else _INTEGER_COMBINERS
    combiners = _FLOAT_COMBINERS if is_float(x.element) else combiners
    name = source.choice(list(combiners))
    terms = max(terms, 1) if name == "addf" else 1
    x = clamped(source, x, (exact_limit(x.element) - SMALL) / terms)
    return x, name, combiners[name], x.bound * terms + SMALL


def _multiply_add(element: str) -> list[str]:
    kind = "f" if is_float(element) else "i"
    return [
        f"%0 = arith.mul{kind} %a, %b : {element}",
        f"%1 = arith.add{kind} %o, %0 : {element}",
        "%1",
    ]


def reduce(source: Source, x: Value) -> Value:
    require(x.rank)
    last = source.chance(0.5)
    axes = (x.rank - 1,) if last else tuple(source.subset(range(x.rank)))
    require(axes)
    x, name, reference, bound = _combiner(source, x, math.prod(x.extents[a] for a in axes))
    kept = [axis for axis in range(x.rank) if axis not in axes]
    shape = tuple(x.shape[axis] for axis in kept)
    if source.chance(0.3):
        init = clamped(source, source.like(shape, x.element))
        step, output, start = source.step(x, init), Operand.of(init, kept), init.name
    else:
        step, start = source.step(x), str(source.choice([0, 0, 1]))
        output = step.output(shape, x.element, kept, fill=start)
        start += ".0" if is_float(x.element) else ""
    body = [f"%0 = arith.{name} %o, %a : {x.element}", "%0"]
    op = step.generic(x.rank, [Operand.of(x, range(x.rank))], [output], body)
    return step.finish(op, shape, x.element, reference.format(x.name, axes, start), bound)


def argmax(source: Source, x: Value) -> Value:
    """The first largest element, NaNs skipped."""
    require(x.rank and x.count and is_float(x.element))
    axis = source.randrange(x.rank)
    kept = [other for other in range(x.rank) if other != axis]
    step, shape = source.step(x), tuple(x.shape[other] for other in kept)
    outputs = [
        step.output(shape, x.element, kept, fill="-inf"),
        step.output(shape, "i32", kept, fill=0),
    ]
    body = [
        f"%0 = linalg.index {axis} : index",
        "%1 = arith.index_cast %0 : index to i32",
        f"%2 = arith.cmpf ogt, %a, %o : {x.element}",
        f"%3 = arith.select %2, %a, %o : {x.element}",
        "%4 = arith.select %2, %1, %p : i32",
        "%3, %4",
    ]
    op = step.generic(x.rank, [Operand.of(x, range(x.rank))], outputs, body)
    reference = f"np.fmax({x.name}, -inf).argmax({axis})"
    return step.finish(op, shape, "i32", reference, unused_results=1)


def contract(source: Source, x: Value) -> Value:
    """Any axis of `x` is summed, a batch, or its own; the other operand adds one."""
    require(x.rank and x.element != "i1")
    roles = [source.choice(["own"] * 4 + ["batch", "summed"]) for _ in x.shape]
    roles[-1 if source.chance(0.7) else source.randrange(x.rank)] = "summed"
    summed = tuple(axis for axis, role in enumerate(roles) if role == "summed")
    loops = (*x.shape, source.size(x.span, _MOST_PRODUCTS))
    shared = [axis for axis, role in enumerate(roles) if role != "own"]
    axes = source.shuffled([*shared, x.rank])
    y = clamped(source, source.like([loops[axis] for axis in axes], x.element))
    terms = max(math.prod(x.extents[axis] for axis in summed), 1)
    x = clamped(source, x, exact_limit(x.element) / terms / SMALL)

    kept = [loop for loop in range(len(loops)) if loop not in summed]
    order = source.shuffled(range(len(kept)))
    step, shape = source.step(x, y), tuple(loops[kept[i]] for i in order)
    output = step.output(shape, x.element, [kept[i] for i in order], fill=0)
    inputs = [Operand.of(x, range(x.rank)), Operand.of(y, axes)]
    op = step.generic(len(loops), inputs, [output], _multiply_add(x.element))
    products = f"{x.name}[..., None] * {over(y, axes, len(loops))}"
    reference = f"np.transpose(0 + np.sum({products}, {summed}), {order})"
    return step.finish(op, shape, x.element, reference, x.bound * SMALL * terms)


class _Window:
    """A window over static axes of a value. Loops are its axes, then the offsets."""

    def __init__(self, source: Source, x: Value, candidates: list[int]) -> None:
        static = [a for a in candidates if not x.shape[a].is_dynamic and x.extents[a]]
        self.axes = source.subset(static, 0.7)[:2]
        require(self.axes)
        stride, dilation = source.choice([1, 1, 2, 3]), source.choice([1, 1, 2])
        self.sizes = [source.randint(1, 3) for _ in self.axes]
        self.loops = [*x.shape, *map(Size, self.sizes)]
        self.offsets = tuple(range(x.rank, len(self.loops)))
        self.index: list[int | str] = list(range(x.rank))
        for axis, size, offset in zip(self.axes, self.sizes, self.offsets, strict=True):
            room = x.extents[axis] - (size - 1) * dilation - 1
            require(room >= 0)
            self.loops[axis] = Size(room // stride + 1)
            self.index[axis] = f"d{axis} * {stride} + d{offset} * {dilation}"
        self.arguments = f"{self.axes}, {self.sizes}, {stride}, {dilation}"


def pool(source: Source, x: Value) -> Value:
    window = _Window(source, x, list(range(x.rank)))
    x, name, reference, bound = _combiner(source, x, math.prod(window.sizes))
    step, shape = source.step(x), tuple(window.loops[: x.rank])
    inputs = [
        Operand.of(x, window.index),
        step.output(tuple(map(Size, window.sizes)), "f32", window.offsets),
    ]
    output = step.output(shape, x.element, range(x.rank), fill=1)
    body = [f"%0 = arith.{name} %o, %a : {x.element}", "%0"]
    op = step.generic(len(window.loops), inputs, [output], body)
    patches = f"windows({x.name}, {window.arguments})"
    reference = reference.format(patches, window.offsets, 1)
    return step.finish(op, shape, x.element, reference, bound)


def convolve(source: Source, x: Value) -> Value:
    """Any axis is the channels, and the filters take its place in the result."""
    require(x.rank >= 2 and x.element != "i1")
    channel = source.randrange(x.rank)
    window = _Window(source, x, [axis for axis in range(x.rank) if axis != channel])
    taps = math.prod(window.sizes)
    loops = [*window.loops, source.size(x.span * taps, _MOST_PRODUCTS)]
    filters, summed = len(loops) - 1, (channel, *window.offsets)
    axes = source.shuffled([*window.offsets, channel, filters])
    y = source.argument([loops[axis] for axis in axes], x.element)
    terms = max(x.extents[channel] * taps, 1)
    x = clamped(source, x, exact_limit(x.element) / terms / SMALL)

    kept = [filters if axis == channel else axis for axis in range(x.rank)]
    step, shape = source.step(x, y), tuple(loops[loop] for loop in kept)
    inputs = [Operand.of(x, window.index), Operand.of(y, axes)]
    output = step.output(shape, x.element, kept, fill=0)
    op = step.generic(len(loops), inputs, [output], _multiply_add(x.element))
    patches = f"windows({x.name}, {window.arguments})[..., None]"
    sums = f"0 + np.sum({patches} * {over(y, axes, len(loops))}, {summed})"
    reference = f"np.moveaxis({sums}, -1, {channel})"
    return step.finish(op, shape, x.element, reference, x.bound * SMALL * terms)

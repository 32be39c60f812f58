"""Steps whose difficulty is the arithmetic on their indices and sizes."""

import math

from tests.random_programs.graph import Size, Value, tensor_type
from tests.random_programs.movement import spliced
from tests.random_programs.source import Source, require
from tests.random_programs.step import Operand, listed

# Times an index, each passes 31 or 32 bits at some length.
_FACTORS = [65537, 1000003, 2**24, 2**30, 2**31 - 1, 2654435761, 2**32, 2**32 + 1, 2**40 + 7]
_DIVISORS = [1, 3, 4096, 65521, 2**31, 2**32 + 15]


def _read(x: Value, axis: int, index: str) -> list[str]:
    """Lines that define %read: the element at the loops' position, but for one axis."""
    lines = [f"%i{i} = linalg.index {i} : index" for i in range(x.rank) if i != axis]
    position = listed(index if i == axis else f"%i{i}" for i in range(x.rank))
    return [*lines, f"%read = tensor.extract %{x.name}[{position}] : {x.type}"]


def wide_map(source: Source, x: Value) -> Value:
    """Reads `x` at a hash of the position, through an indexing map or in the body."""
    axis = source.axis(x)
    require(x.count)
    own, size = x.shape[axis], Size(source.size(x.span // x.extents[axis]).extent)
    factor, offset = source.choice(_FACTORS), source.choice([0, 5, 2**31 - 2])
    divisor = source.choice(_DIVISORS)
    step, shape = source.step(x), spliced(x.shape, axis, axis + 1, [size])
    hashed = f"((d{axis} * {factor} + {offset}) floordiv {divisor})"
    if own.is_dynamic or source.chance(0.3):
        dims = listed(f"d{loop}" for loop in range(axis + 1))
        body = [
            f"%0 = linalg.index {axis} : index",
            f"%1 = affine.apply affine_map<({dims}) -> ({hashed})>({listed(['%0'] * (axis + 1))})",
            f"%2 = arith.{source.choice(['remsi', 'remui'])} %1, {step.index(own)} : index",
        ]
        inputs, body = [], [*body, *_read(x, axis, "%2"), "%read"]
    else:
        axes: list[int | str] = [f"{hashed} mod {own}" if i == axis else i for i in range(x.rank)]
        inputs, body = [Operand.of(x, axes)], ["%a"]
    op = step.generic(x.rank, inputs, [step.output(shape, x.element, range(x.rank))], body)
    indices = f"(np.arange({size}) * {factor} + {offset}) // {divisor} % {own.extent}"
    return step.finish(op, shape, x.element, f"{x.name}.take({indices}, {axis})", x.bound)


def wide_iota(source: Source, x: Value) -> Value:
    """A hash of the position, or `x` where that is small."""
    axes, factors = (source.axis(x), source.axis(x)), source.choices(_FACTORS, k=2)
    step, type_, body = source.step(x), source.choice(["index", "i64"]), []
    for n, (axis, factor) in enumerate(zip(axes, factors, strict=True)):
        body.append(f"%i{n} = linalg.index {axis} : index")
        body += [f"%w{n} = arith.index_cast %i{n} : index to i64"] * (type_ == "i64")
        index = f"%{'w' if type_ == 'i64' else 'i'}{n}"
        body.append(f"%t{n} = arith.muli {index}, {step.constant(factor, type_)} : {type_}")
    join, sign = source.choice([("addi", "+"), ("subi", "-")])
    name, symbol = source.choice([("floordivsi", "//"), ("remsi", ",")])
    divisor = source.choice(_DIVISORS[1:])
    body += [
        f"%0 = arith.{join} %t0, %t1 : {type_}",
        f"%1 = arith.{name} %0, {step.constant(divisor, type_)} : {type_}",
    ]
    terms = (f"np.indices({x.extents})[{a}] * {f}" for a, f in zip(axes, factors, strict=True))
    reference = f"{'np.fmod' * (name == 'remsi')}(({f' {sign} '.join(terms)}) {symbol} {divisor})"
    if source.chance(0.5):
        element, limit = x.element, divisor // 2 if name == "remsi" else 2**32 // divisor
        body += [
            f"%2 = arith.cmpi slt, %1, {step.constant(limit, type_)} : {type_}",
            f"%3 = arith.select %2, %a, {step.constant(0, element)} : {element}",
            "%3",
        ]
        reference = f"np.where({reference} < {limit}, {x.name}, 0)"
    else:
        element = "i64"
        body += ["%1"] if type_ == "i64" else ["%2 = arith.index_cast %1 : index to i64", "%2"]
    op = step.generic(x.rank, [Operand.of(x)], [step.output(x.shape, element, range(x.rank))], body)
    return step.finish(op, x.shape, element, reference, x.bound)


def discarded_read(source: Source, x: Value) -> Value:
    """Reads at labels or at a shifted position, and only then asks whether that is in range."""
    axis = source.axis(x)
    own = x.shape[axis]
    if source.chance(0.6):
        size, element = source.size(x.span // max(own.extent, 1)), source.choice(["i32", "i64"])
        wild = [-100, -1, own.extent, 2**31 - 1] + [2**32, -(2**40)] * (element == "i64")
        recipe = f"sprinkle(whole(0, {own.extent + 1}), 0.2, {listed(wild)})"
        labels = source.argument([size], element, recipe)
        step, inputs, indices = source.step(x, labels), [Operand.of(labels, [axis])], labels.name
        body = [f"%at = arith.index_cast %a : {element} to index"]
    else:
        size, shift = own, source.choice([-33, -2, -1, 1, 4])
        step, inputs, indices = source.step(x), [], f"np.arange({own.extent}) + {shift}"
        body = [
            f"%0 = linalg.index {axis} : index",
            f"%at = arith.addi %0, {step.constant(shift, 'index')} : index",
        ]
    body += _read(x, axis, "%at")
    other, end = step.constant(1, x.element), step.index(own)
    if source.chance(0.5):
        body += [f"%inside = arith.cmpi ult, %at, {end} : index"]
        body += [f"%1 = arith.select %inside, %read, {other} : {x.element}", "%1"]
    else:
        body += [
            f"%below = arith.cmpi slt, %at, {step.constant(0, 'index')} : index",
            f"%above = arith.cmpi sge, %at, {end} : index",
            "%outside = arith.ori %below, %above : i1",
            f"%1 = arith.select %outside, {other}, %read : {x.element}",
            "%1",
        ]
    shape = spliced(x.shape, axis, axis + 1, [size])
    op = step.generic(x.rank, inputs, [step.output(shape, x.element, range(x.rank))], body)
    widths = [(int(i == axis),) * 2 for i in range(x.rank)]
    padded = f"np.pad({x.name}, {widths}, constant_values=1)"
    reference = f"{padded}.take({indices} + 1, {axis}, mode='clip')"
    return step.finish(op, shape, x.element, reference, max(x.bound, 1))


def view(source: Source, x: Value) -> Value:
    """As torch-mlir writes `x.view(..., -1, n)`: it asks of each dynamic size whether it is -1."""
    require(x.rank and x.count)
    step, start = source.step(x), source.randrange(x.rank)
    stop = source.randint(start + 1, x.rank)
    count, is_dynamic = math.prod(x.extents[start:stop]), any(s.is_dynamic for s in x.shape)
    factor = Size(source.choice([n for n in range(1, 129) if count % n == 0]))
    shape = spliced(x.shape, start, stop, [Size(count // factor.extent, is_dynamic), factor])

    def arith(op: str, *operands: str) -> str:
        return step.emit(f"arith.{op} {listed(operands)} : i64")

    own = [step.emit(f"arith.index_cast {step.index(size)} : index to i64") for size in x.shape]
    zero, one, unknown, last = (step.constant(n, "i64") for n in (0, 1, -1, factor.extent))
    asked = [*own[:start], unknown, last, *own[stop:]]
    are_inferred = [arith("cmpi slt,", size, zero) for size in asked]
    total, known, inferred = one, one, zero
    for size in own:
        total = arith("muli", total, size)
    for size, is_inferred in zip(asked, are_inferred, strict=True):
        known = arith("select", is_inferred, known, arith("muli", known, size))
        inferred = arith("addi", inferred, step.emit(f"arith.extui {is_inferred} : i1 to i64"))
    is_valid = arith("cmpi sle,", inferred, one)
    step.lines.append(f'cf.assert {is_valid}, "more than one size is inferred"')
    rest = arith("divsi", total, known)
    sizes = [arith("select", c, rest, size) for c, size in zip(are_inferred, asked, strict=True)]
    list_ = tensor_type([len(sizes)], "i64")
    target = step.emit(f"tensor.from_elements {listed(sizes)} : {list_}")
    types = f"({x.type}, {list_}) -> {tensor_type(shape, x.element)}"
    op = f"tensor.reshape %{x.name}({target}) : {types}"
    reference = f"{x.name}.reshape({[size.extent for size in shape]})"
    return step.finish([op], shape, x.element, reference, x.bound)


def stretch(source: Source, x: Value) -> Value:
    """As torch-mlir writes `x.expand(...)`: any dynamic size may turn out to be 1."""
    shape, others = [source.size(x.span)] if source.chance(0.5) else [], x.span
    new = len(shape)
    others *= max(shape[0].extent, 1) if new else 1
    for size in x.shape:
        shape.append(source.size(others) if size.extent == 1 else size)
        others *= max(shape[-1].extent, 1) if size.extent == 1 else 1
    require(any(size.is_dynamic for size in x.shape))
    rulers = [source.argument([s], "i32") for s in shape if s.is_dynamic and s not in x.shape]
    step, body = source.step(x, *rulers), []
    zero, one = (step.constant(n, "index") for n in (0, 1))
    for axis, size in enumerate(x.shape):
        body += [
            f"%i{axis} = linalg.index {axis + new} : index",
            f"%is_one{axis} = arith.cmpi eq, {step.index(size)}, {one} : index",
            f"%at{axis} = arith.select %is_one{axis}, {zero}, %i{axis} : index",
        ]
    position = listed(f"%at{axis}" for axis in range(x.rank))
    body += [f"%0 = tensor.extract %{x.name}[{position}] : {x.type}", "%0"]
    output = step.output(tuple(shape), x.element, range(len(shape)))
    reference = f"np.broadcast_to({x.name}, {[size.extent for size in shape]})"
    op = step.generic(len(shape), [], [output], body)
    return step.finish(op, tuple(shape), x.element, reference, x.bound)

"""Instructions on registers: one thread for each set of operands."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from mlir.sim.tests.hardware.case import Case, Tolerance
from mlir.sim.tests.hardware.values import operand, width

THREADS, BLOCKS = 128, 12
INTEGERS = ("u16", "s16", "u32", "s32", "u64", "s64")
WORDS = ("b16", "b32", "b64")
HALVES = ("f16", "f16x2", "bf16", "bf16x2")
ROUNDINGS = ("rn", "rz", "rm", "rp")
FTZ = ("", ".ftz")


def case(text: str, result: str, *sources: str, tolerance: Tolerance | None = None) -> Case:
    """`text` computes `d` from `a`, `b`, `c` and `e`; an opcode alone takes them in order."""
    names = "abce"[: len(sources)]
    name = " ".join(text.split())
    if " " not in text:
        text += " " + ", ".join("d" + names)
    count = THREADS * BLOCKS
    inputs = np.zeros((count, 4), "u8")
    body = "mad.wide.u32 at, id, 32, in;"
    for position, (register, kind) in enumerate(zip(names, sources, strict=True)):
        inputs[:, position] = operand(kind, position, count)
        address, bits = f"[at+{8 * position}]", width(kind)
        if kind == "pred":
            body += f".reg .pred {register}; ld.b32 t0, {address}; setp.ne.b32 {register}, t0, 0;"
        else:
            body += f".reg .b{bits} {register}; ld.global.b{bits} {register}, {address};"
    bits = width(result)
    body += f".reg .{'pred' if result == 'pred' else f'b{bits}'} d; {text};"
    body += f"mad.wide.u32 at, id, {bits // 8}, out;"
    body += "selp.b32 t0, 1, 0, d; st.b32 [at], t0;" if result == "pred" else f"st.b{bits} [at], d;"
    if tolerance:
        # Results that are recorded whole: a sample of the edges and of the rest.
        inputs = np.concatenate([inputs[:576:25], inputs[576:]])[:THREADS]
    blocks, any_nan = len(inputs) // THREADS, "f8" if result == "f64" else None
    size = len(inputs) * bits // 8
    return Case(name, body, inputs, size, THREADS, blocks, 1024, None, tolerance, any_nan)


def integers() -> Iterator[Case]:
    for t in INTEGERS:
        for op in ("add", "sub", "mul.lo", "mul.hi", "div", "rem", "min", "max"):
            yield case(f"{op}.{t}", t, t, t)
        for op in ("mad.lo", "mad.hi", "sad"):
            yield case(f"{op}.{t}", t, t, t, t)
        yield case(f"shr.{t}", t, t, "count")
        if t[0] == "s":
            yield from (case(f"{op}.{t}", t, t) for op in ("neg", "abs"))
        if width(t) < 64:
            wide = f"b{2 * width(t)}"
            yield case(f"mul.wide.{t}", wide, t, t)
            yield case(f"mad.wide.{t}", wide, t, t, wide)
        if width(t) > 16:
            yield case(f"bfe.{t}", t, t, "count", "count")
            yield from (case(f"bfind{shift}.{t}", "u32", t) for shift in ("", ".shiftamt"))
            for op in ("add", "sub"):
                text = f"{op}.cc.{t} d, a, b; {op}c.cc.{t} d, d, c; {op}c.{t} d, d, e"
                yield case(text, t, t, t, t, t)
            yield case(f"mad.lo.cc.{t} d, a, b, c; madc.hi.{t} d, a, b, e", t, t, t, t, t)
    for t, part in product(("u32", "s32"), ("lo", "hi")):
        yield case(f"mul24.{part}.{t}", t, t, t)
        yield case(f"mad24.{part}.{t}", t, t, t, t)
    for op in ("add.sat.s32", "sub.sat.s32", "min.relu.s32", "max.relu.s32"):
        yield case(op, "s32", "s32", "s32")
    yield case("mad.hi.sat.s32", "s32", "s32", "s32", "s32")
    for op, a, b in product(("dp4a", "dp2a.lo", "dp2a.hi"), ("u32", "s32"), ("u32", "s32")):
        yield case(f"{op}.{a}.{b}", "b32", "b32", "b32", "b32")


def bits() -> Iterator[Case]:
    for t in (*WORDS, "pred"):
        yield from (case(f"{op}.{t}", t, t, t) for op in ("and", "or", "xor"))
        yield case(f"not.{t}", t, t)
    for t in WORDS:
        yield case(f"cnot.{t}", t, t)
        yield case(f"shl.{t}", t, t, "count")
        yield case(f"selp.{t}", t, t, t, "pred")
    for t in WORDS[1:]:
        yield from (case(f"{op}.{t}", "u32", t) for op in ("popc", "clz"))
        yield case(f"brev.{t}", t, t)
        yield case(f"bfi.{t}", t, t, t, "count", "count")
    for mode in ("clamp", "wrap"):
        yield from (case(f"shf.{way}.{mode}.b32", "b32", "b32", "b32", "count") for way in "lr")
        yield from (case(f"szext.{mode}.{t}", t, t, "count") for t in ("u32", "s32"))
        yield case(f"bmsk.{mode}.b32", "b32", "count", "count")
    for mode in ("", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"):
        yield case(f"prmt.b32{mode}", "b32", "b32", "b32", "b32")
    for table in (0x1E, 0x96, 0xCA, 0xE8):
        yield case(f"lop3.b32 d, a, b, c, {table}", "b32", "b32", "b32", "b32")
    yield case("mov.b64 d, {a, b, c, e}", "b64", "b16", "b16", "b16", "b16")
    yield case("mov.b64 {t0, t1}, a; mov.b64 d, {t1, t0}", "b64", "b64")
    yield case(".reg .b16 h; mov.b32 {h, d}, a; mov.b32 {h, _}, a; sub.s16 d, d, h", "b16", "b32")


def floats() -> Iterator[Case]:
    arity = {"add": 2, "sub": 2, "mul": 2, "fma": 3, "div": 2, "rcp": 1, "sqrt": 1}
    for (op, count), rounding in product(arity.items(), ROUNDINGS):
        yield case(f"{op}.{rounding}.f64", "f64", *["f64"] * count)
        yield from (case(f"{op}.{rounding}{ftz}.f32", "f32", *["f32"] * count) for ftz in FTZ)
    for op in ("add", "sub", "mul", "fma"):
        yield case(f"{op}.rn.sat.f32", "f32", *["f32"] * arity[op])
        for t in HALVES:
            for flag in ("", ".ftz", ".sat") if t[0] == "f" else ("",):
                yield case(f"{op}.rn{flag}.{t}", t, *[t] * arity[op])
    for t in HALVES:
        yield case(f"fma.rn.relu.{t}", t, t, t, t)
    for t in ("f32", "f64", *HALVES):
        for ftz in FTZ if t in ("f32", "f16", "f16x2") else ("",):
            yield from (case(f"{op}{ftz}.{t}", t, t) for op in ("neg", "abs"))
            for op, nan in product(("min", "max"), ("",) if t == "f64" else ("", ".NaN")):
                yield case(f"{op}{ftz}{nan}.{t}", t, t, t)
    for t in ("f32", "f64"):
        yield case(f"copysign.{t}", t, t, t)
        for kind in ("finite", "infinite", "number", "notanumber", "normal", "subnormal"):
            yield case(f"testp.{kind}.{t}", "pred", t)


def approximations() -> Iterator[Case]:
    """Each tolerance is the ISA's bound on the GPU's error, and a rounding for the simulator's."""
    ulp, tiny = 2.0**-23, 2.0**-149
    for ftz in FTZ:
        for op, relative in (("rcp", 2), ("sqrt", 2), ("rsqrt", 2.5), ("ex2", 3)):
            tolerance = Tolerance("f4", relative * ulp, 2 * tiny)
            yield case(f"{op}.approx{ftz}.f32", "f32", "f32", tolerance=tolerance)
        for op in ("div.approx", "div.full"):
            tolerance = Tolerance("f4", 2.5 * ulp, 2 * tiny)
            yield case(f"{op}{ftz}.f32", "f32", "f32", "f32", tolerance=tolerance)
        tolerance = Tolerance("f4", 2.5 * ulp, 2.0**-22)
        yield case(f"lg2.approx{ftz}.f32", "f32", "f32", tolerance=tolerance)
        for op in ("sin", "cos"):
            tolerance = Tolerance("f4", ulp / 2, 2.0**-20.5)
            yield case(f"{op}.approx{ftz}.f32", "f32", "angle", tolerance=tolerance)
    yield case("tanh.approx.f32", "f32", "f32", tolerance=Tolerance("f4", 2.0**-11))
    yield case("ex2.approx.f16", "f16", "f16", tolerance=Tolerance("f2", 2.0**-9, 2.0**-24))
    yield case("tanh.approx.f16", "f16", "f16", tolerance=Tolerance("f2", 2.0**-11, 2.0**-10))
    yield case("rsqrt.approx.f64", "f64", "f64", tolerance=Tolerance("f8", 2.0**-50))
    for op in ("rcp", "rsqrt"):
        yield case(f"{op}.approx.ftz.f64", "f64", "f64", tolerance=Tolerance("f8", 2.0**-19))


def comparisons() -> Iterator[Case]:
    ordered = ("eq", "ne", "lt", "le", "gt", "ge")
    for t, relation in product(INTEGERS, ordered):
        yield case(f"setp.{relation}.{t}", "pred", t, t)
    for relation in ("lo", "ls", "hi", "hs"):
        yield case(f"setp.{relation}.u32", "pred", "u32", "u32")
    relations = (*ordered, *(name + "u" for name in ordered), "num", "nan")
    for t, relation in product(("f16", "bf16", "f32", "f64"), relations):
        yield case(f"setp.{relation}.{t}", "pred", t, t)
    yield from (case(f"setp.lt.ftz.{t}", "pred", t, t) for t in ("f16", "f32"))
    both = "selp.b32 t0, 1, 0, p0; selp.b32 t1, 2, 0, p1; or.b32 d, t0, t1"
    for t, op in product(("s32", "f32", "f16x2", "bf16x2"), ("and", "or", "xor")):
        yield case(f"setp.le.{op}.{t} p0|p1, a, b, !c; {both}", "b32", t, t, "pred")
    for to, t in product(("u32", "f32"), ("s16", "u64", "f32", "f64")):
        yield case(f"set.ge.{to}.{t}", to, t, t)
    for to, t in (("f16", "f16"), ("f16x2", "f16x2"), ("u32", "f16x2"), ("bf16x2", "bf16x2")):
        yield case(f"set.gtu.{to}.{t}", to, t, t)
    yield from (case(f"slct.b32.{t}", "b32", "b32", "b32", t) for t in ("s32", "f32"))


def conversions() -> Iterator[Case]:
    every, reals = ("u8", "s8", *INTEGERS), ("f16", "bf16", "f32", "f64")

    def span(t: str) -> tuple[int, int]:
        size = 1 << int(t[1:])
        return (0, size) if t[0] == "u" else (-size // 2, size // 2)

    for to, t in product(every, every):
        yield case(f"cvt.{to}.{t}", to, t)
        if span(t)[0] < span(to)[0] or span(t)[1] > span(to)[1]:
            yield case(f"cvt.sat.{to}.{t}", to, t)
    for to in ("u8", "s8", "u16", "s16"):
        yield case(f"cvt.{to}.s32 d, a", "b32", "s32")
    for integer, real, rounding in product(every, reals, ROUNDINGS):
        if not (real == "bf16" and integer[1:] == "8"):
            yield case(f"cvt.{rounding}.{real}.{integer}", real, integer)
            yield case(f"cvt.{rounding}i.{integer}.{real}", integer, real)
    for to, t in product(reals, reals):
        if to == t:
            yield from (case(f"cvt.{rounding}i.{t}.{t}", t, t) for rounding in ROUNDINGS)
        elif width(to) > width(t):
            yield case(f"cvt.{to}.{t}", to, t)
        else:
            yield from (case(f"cvt.{rounding}.{to}.{t}", to, t) for rounding in ROUNDINGS)
    for text in ("sat.f32.f32", "ftz.f32.f32", "sat.f64.f64", "rn.sat.f16.f32", "ftz.f64.f32"):
        yield case(f"cvt.{text}", *text.split(".")[-2:])
    for text in ("rn.ftz.f32.f64", "rpi.ftz.s32.f32", "rmi.ftz.f32.f32", "rn.sat.f32.s32"):
        yield case(f"cvt.{text}", *text.split(".")[-2:])
    for to, rounding, flag in product(HALVES, ("rn", "rz"), ("", ".relu", ".satfinite")):
        if flag or to.endswith("x2"):
            yield case(f"cvt.{rounding}{flag}.{to}.f32", to, *["f32"] * (1 + to.endswith("x2")))
    for rounding in ("rna", "rn", "rz", "rn.relu"):
        yield case(f"cvt.{rounding}.tf32.f32", "tf32", "f32")
    for t in ("e4m3x2", "e5m2x2"):
        yield case(f"cvt.rn.f16x2.{t}", "f16x2", t)
        for relu in ("", ".relu"):
            yield case(f"cvt.rn.satfinite{relu}.{t}.f32", t, "f32", "f32")
            yield case(f"cvt.rn.satfinite{relu}.{t}.f16x2", t, "f16x2")


def warps() -> Iterator[Case]:
    flag = "selp.b32 t0, 0x5a5a, 0, p0; xor.b32 d, d, t0"
    for mode, bounds in product(("up", "down", "bfly", "idx"), (0, 31, 0x1800, 0x181F, 0x1005)):
        yield case(f"shfl.sync.{mode}.b32 d|p0, a, b, {bounds}, -1; {flag}", "b32", "b32", "count")
    for mode in ("all", "any", "uni"):
        yield case(f"vote.sync.{mode}.pred d, !a, -1", "pred", "pred")
    yield case("vote.sync.ballot.b32 d, a, -1", "b32", "pred")
    yield case("match.any.sync.b32 d, a, -1", "b32", "few")
    yield case(f"match.all.sync.b32 d|p0, a, -1; {flag}", "b32", "few")
    for op in (
        "add.s32",
        "min.s32",
        "max.s32",
        "min.u32",
        "max.u32",
        "and.b32",
        "or.b32",
        "xor.b32",
    ):
        yield case(f"redux.sync.{op} d, a, -1", "b32", "b32")
    yield case(f"elect.sync d|p0, -1; {flag}", "b32")
    yield case("match.any.sync.b32 t0, a, -1; redux.sync.add.s32 d, b, t0", "b32", "few", "b32")
    for name in ("laneid", *(f"lanemask_{which}" for which in ("eq", "lt", "le", "gt", "ge"))):
        yield case(f"mov.u32 d, %{name}", "b32")
    yield case("bar.red.popc.u32 d, 1, a", "b32", "pred")
    yield from (case(f"bar.red.{op}.pred d, 1, !a", "pred", "pred") for op in ("and", "or"))


def atomics() -> Iterator[Case]:
    """Each thread updates a word of its own, so that the order does not show."""
    forms = [f"{op}.{t}" for op in ("min", "max") for t in INTEGERS[2:]]
    forms += [f"{op}.{t}" for op in ("and", "or", "xor", "exch", "cas") for t in WORDS[1:]]
    forms += ["add.u32", "add.u64", "add.f32", "add.f64", "inc.u32", "dec.u32", "cas.b16"]
    forms += [f"add.noftz.{t}" for t in HALVES]
    places = {
        "global": "mad.wide.u32 x1, id, 32, in",
        "shared": "mov.u32 t1, %tid.x; mad.lo.u32 t1, t1, 8, base; cvt.u64.u32 x1, t1",
    }
    for form, (space, place) in product(forms, places.items()):
        t = form.split(".")[-1]
        word, operands = f"{space}.b{width(t)}", "b, c" if "cas" in form else "b"
        update = f"st.{word} [x1], a; atom.{space}.{form} d, [x1], {operands}; ld.{word} d, [x1]"
        yield replace(case(f"{place}; {update}", t, t, t, t), name=f"atom.{space}.{form}")

"""Matrix instructions. Small integers make the sums exact, so that layouts compare bit for bit."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from mlir.sim.tests.driver import Array
from mlir.sim.tests.hardware.case import Case, Tolerance, dump_shared, fill_shared, random_bits

BITS = {"f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "f64": 64, "s32": 32}
BITS |= {"e4m3": 8, "e5m2": 8, "s8": 8, "u8": 8, "s4": 4, "u4": 4}
# The input has a section for each of A, B and C.
SECTION = 1 << 16


def elements(kind: str, seed: str, *, exact: bool = True) -> Array:
    """The bytes of one section."""
    count = SECTION * 8 // max(8, BITS[kind])
    noise = random_bits(seed, count, "u2")
    values = noise.astype("f4") % 7 - 3 if exact else noise.astype("f4") / 30011 - 1
    halves = values.astype("f2").view("u2")
    encoded = {
        "f16": halves,
        "bf16": (values.view("u4") >> 16).astype("u2"),
        "f32": values,
        # The low bits are ignored.
        "tf32": values.view("u4") | noise % 8192 * (values != 0),
        "f64": noise / 30011 - 1,
        "e5m2": (halves >> 8).astype("u1"),
        "e4m3": ((values / 256).astype("f2").view("u2") >> 7 & 0x7F | halves >> 15 << 7).astype(
            "u1"
        ),
    }
    result: Array = encoded.get(kind, random_bits(seed, SECTION, "u1")).view("u1")
    return result


def inputs(*kinds: str, exact: bool = True) -> Array:
    return np.concatenate([elements(k, s, exact=exact) for k, s in zip(kinds, "abc", strict=True)])


def fragment(name: str, count: int) -> str:
    return "{" + ", ".join(f"{name}{i}" for i in range(count)) + "}"


def load(name: str, count: int, bits: int = 32) -> str:
    """Fills a thread's registers from the section with their name."""
    start, size = "abc".index(name) * SECTION, bits // 8
    loads = (f"ld.global.b{bits} {name}{i}, [at+{start + size * i}];" for i in range(count))
    address = f"mad.wide.u32 at, id, {size * count}, in;"
    return f".reg .b{bits} {name}<{count}>; {address}" + "".join(loads)


def store(name: str, count: int, bits: int = 32) -> str:
    stores = (f"st.global.b{bits} [at+{bits // 8 * i}], {name}{i};" for i in range(count))
    return f"mad.wide.u32 at, id, {bits // 8 * count}, out;" + "".join(stores)


def mma(m: int, k: int, a: str, b: str, c: str, flag: str = "", *, exact: bool = True) -> Case:
    name = f"mma.sync.aligned.m{m}n8k{k}.row.col{flag}.{c}.{a}.{b}.{c}"
    bits = max(32, BITS[a])
    sizes = {"a": m * k * BITS[a], "b": 8 * k * BITS[b], "c": m * 8 * BITS[c]}
    counts = {which: size // 32 // bits for which, size in sizes.items()}
    body = "".join(load(which, count, bits) for which, count in counts.items())
    body += f"{name} {', '.join(fragment(which, counts[which]) for which in 'cabc')};"
    body += store("c", counts["c"], bits)
    data, size = inputs(a, b, c, exact=exact), sizes["c"] // 8
    if flag:
        sums = data[2 * SECTION :].view("i4")
        sums[:] = np.where(sums < 0, -(2**31) + sums % 999, 2**31 - 1 - sums % 999)
    if exact:
        return Case(name, body, data, size)
    return Case(f"{name} inexact", body, data, size, tolerance=Tolerance("f4", 2.0**-21, 2.0**-20))


def synchronous() -> Iterator[Case]:
    for k in (8, 16):
        yield from (mma(16, k, "f16", "f16", c) for c in ("f16", "f32"))
        yield mma(16, k, "bf16", "bf16", "f32")
        yield mma(16, k // 2, "tf32", "tf32", "f32")
    yield from (mma(16, 32, a, b, "f32") for a, b in product(("e4m3", "e5m2"), repeat=2))
    for (m, k), a, b in product(((8, 16), (16, 16), (16, 32)), ("s8", "u8"), ("s8", "u8")):
        yield mma(m, k, a, b, "s32")
    yield from (mma(m, k, "s4", "u4", "s32") for m, k in ((8, 32), (16, 32), (16, 64)))
    yield from (mma(16, k, "s8", "s8", "s32", ".satfinite") for k in (16, 32))
    yield from (mma(m, k, "f64", "f64", "f64") for m, k in ((8, 4), (16, 4), (16, 8), (16, 16)))
    yield from (mma(16, k, t, t, "f32", exact=False) for k, t in ((16, "f16"), (8, "tf32")))


def tiles() -> Iterator[Case]:
    data = random_bits("tiles", 3 * SECTION, "u1")
    row = "mul.lo.u32 t0, id, 11; and.b32 t0, t0, 63; mad.lo.u32 t0, t0, 16, base;"
    for count, trans in product((1, 2, 4), ("", ".trans")):
        form, registers = f"sync.aligned.m8n8.x{count}{trans}.shared.b16", fragment("b", count)
        start = fill_shared(1024, 32) + load("b", count) + row
        body = f"{start} ldmatrix.{form} {registers}, [t0]; {store('b', count)}"
        yield Case(f"ldmatrix.{form}", body, data, 128 * count, shared=1024)
        body = f"{start} stmatrix.{form} [t0], {registers}; {dump_shared(1024, 32)}"
        yield Case(f"stmatrix.{form}", body, data, 1024, shared=1024)
    name = "movmatrix.sync.aligned.m8n8.trans.b16"
    yield Case(name, f"{load('a', 1)} {name} a0, a0; {store('a', 1)}", data, 128)


def wmma() -> Iterator[Case]:
    """Fragments are opaque, so each case loads, multiplies and stores."""
    pairs = (("f16", "f32"), ("f16", "f16"), ("bf16", "f32"), ("s8", "s32"), ("u8", "s32"))
    forms = [*product(((16, 16, 16), (8, 32, 16), (32, 8, 16)), pairs)]
    forms += [((16, 16, 8), ("tf32", "f32")), ((8, 8, 4), ("f64", "f64"))]
    orders = (("row", "col", "row"), ("col", "row", "col"))
    for ((m, n, k), (t, c)), order in product(forms, orders):
        shape, bits = f"m{m}n{n}k{k}", max(32, BITS[t])
        counts = [size * BITS[t] // 32 // bits if t != "f16" else 8 for size in (m * k, n * k)]
        counts.append(m * n * BITS[c] // 32 // bits)
        a, b, sums = (fragment(which, count) for which, count in zip("abc", counts, strict=True))
        body = ""
        for i, (which, kind, registers) in enumerate((("a", t, a), ("b", t, b), ("c", c, sums))):
            body += f".reg .b{bits} {which}<8>; add.u64 at, in, {i * SECTION};"
            body += (
                f"wmma.load.{which}.sync.aligned.{order[i]}.{shape}.{kind} {registers}, [at], 64;"
            )
        types = f"{c}.{c}" if t == "f16" else f"{c}.{t}.{t}.{c}"
        name = f"wmma.mma.sync.aligned.{order[0]}.{order[1]}.{shape}.{types}"
        body += f"{name} {sums}, {a}, {b}, {sums};"
        body += f"wmma.store.d.sync.aligned.{order[2]}.{shape}.{c} [out], {sums}, 32;"
        yield Case(name, body, inputs(t, t, c), 32 * 32 * BITS[c] // 8)


def wgmma(
    n: int,
    t: str,
    c: str,
    tail: str,
    *,
    swizzle: int = 1,
    start: int = 0,
    base_offset: int = 0,
    a_in_registers: bool = False,
) -> Case:
    """Two chained products. All of shared memory holds numbers, so any descriptor is a test."""
    name = f"wgmma.mma_async.sync.aligned.m64n{n}k{256 // BITS[t]}.{c}.{t}.{t}"
    count, size = n * BITS[c] // 64, 40 << 10 if n <= 128 else 48 << 10
    leading, stride = (2048, 1024) if swizzle else (128, 384)
    fields = leading >> 4 << 16 | stride >> 4 << 32 | base_offset << 49 | swizzle << 62
    body = fill_shared(size, 128) + load("a", 4) + load("c", count)
    for register, offset in (("x1", start), ("x2", start + 8192)):
        body += f"add.u32 t0, base, {offset}; shr.u32 t0, t0, 4; cvt.u64.u32 {register}, t0;"
        body += f"or.b64 {register}, {register}, {fields:#x};"
    a = fragment("a", 4) if a_in_registers else "x1"
    body += "wgmma.fence.sync.aligned;"
    body += f"{name} {fragment('c', count)}, {a}, x2, {tail};"
    body += f"add.u64 x2, x2, 64; {name} {fragment('c', count)}, {a}, x2, 1{tail[1:]};"
    body += "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" + store("c", count)
    source = "registers" if a_in_registers else "shared"
    name += f" {tail}; A in {source}, swizzle {swizzle}, at {start}, base offset {base_offset}"
    return Case(name, body, inputs(t, t, c), 512 * count, threads=128, shared=size)


def warpgroup() -> Iterator[Case]:
    for swizzle, transposes in product(range(4), ("0, 0", "0, 1", "1, 0", "1, 1")):
        tail = f"1, 1, 1, {transposes}"
        yield from (wgmma(n, "f16", "f32", tail, swizzle=swizzle) for n in (8, 24, 128))
    for swizzle, start, base_offset in (
        *((1, 32, 0), (1, 96, 0), (2, 32, 0), (0, 16, 0)),
        *((1, 128, 0), (1, 384, 3), (2, 128, 1), (3, 128, 1), (2, 512, 0), (3, 256, 0)),
    ):
        for tail in ("1, 1, 1, 0, 0", "1, 1, 1, 1, 1") if start % 128 == 0 else ("1, 1, 1, 0, 0",):
            yield wgmma(
                64, "f16", "f32", tail, swizzle=swizzle, start=start, base_offset=base_offset
            )
    for tail in ("0, 1, 1, 0, 0", "1, -1, 1, 0, 0", "1, -1, -1, 0, 1"):
        yield wgmma(32, "bf16", "f32", tail)
    yield wgmma(256, "f16", "f32", "1, 1, 1, 0, 1")
    yield wgmma(32, "f16", "f16", "1, 1, 1, 0, 0")
    yield from (wgmma(32, "f16", "f32", f"1, 1, 1, {b}", a_in_registers=True) for b in (0, 1))
    others = (("tf32", "f32"), ("e4m3", "f32"), ("e5m2", "f16"), ("s8", "s32"), ("u8", "s32"))
    for (t, c), swizzle, in_registers in product(others, (0, 1), (False, True)):
        tail = "1" if c == "s32" else "1, 1, 1"
        yield wgmma(32, t, c, tail, swizzle=swizzle, a_in_registers=in_registers)

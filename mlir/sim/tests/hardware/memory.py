"""Loads and stores, asynchronous copies, mbarriers and tensor maps."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from mlir.sim.tests.driver import TensorMap
from mlir.sim.tests.hardware.case import Case, dump_shared, fill_shared, random_bits

DATA = random_bits("memory", 1 << 17, "u1")
TILE = 8192
# CUtensorMapDataType
U8, F16, F32, F64, BF16 = 0, 6, 7, 8, 9
ELEMENT_BYTES = {U8: 1, F16: 2, F32: 4, F64: 8, BF16: 2}

# The mbarrier follows the tile. The first thread sets it up, and is the one to copy.
BARRIER = f"""
  add.u32 t3, base, {TILE};
  setp.eq.u32 p1, id, 0;
  @p1 mbarrier.init.shared.b64 [t3], COUNT;
  fence.proxy.async;
  bar.sync 0;
"""
# A wrong byte count traps, and does not hang the GPU.
WAIT = """
  mov.u32 t2, 0;
poll:
  add.u32 t2, t2, 1;
  setp.eq.u32 p2, t2, 100000;
  @p2 trap;
  mbarrier.test_wait.parity.shared.b64 p2, [t3], 0;
  @!p2 bra poll;
"""


def shared_case(name: str, body: str, output_bytes: int = TILE) -> Case:
    return Case(name, fill_shared(TILE, 32) + body, DATA, output_bytes, shared=TILE + 8)


def loads_and_stores() -> Iterator[Case]:
    for t, bits in product(("u8", "s8", "u16", "s16", "u32", "s32"), (16, 32, 64)):
        for count in (1, 2, 4) if int(t[1:]) <= bits else ():
            form = f"v{count}.{t}" if count > 1 else t
            registers = "{" + ", ".join(f"r{i}" for i in range(count)) + "}"
            body = f".reg .b{bits} r<4>; mad.wide.u32 at, id, 16, in; ld.{form} {registers}, [at];"
            body += f"mad.wide.u32 at, id, 48, out; st.{form} [at], {registers};"
            body += "".join(f"st.b{bits} [at+{16 + 8 * i}], r{i};" for i in range(count))
            yield Case(f"ld.{form} and st with {bits}-bit registers", body, DATA, 32 * 48)


def copies() -> Iterator[Case]:
    addresses = "mad.lo.u32 t0, id, 32, base; mad.wide.u32 at, id, 16, in; add.u64 at, at, 16384;"
    for size in (4, 8, 16):
        for limit, operand in (("whole", ""), ("sized", ", t1"), ("skipped", ", p1")):
            body = f"{addresses} rem.u32 t1, id, {size + 1}; setp.lt.u32 p1, t1, 2;"
            body += f"cp.async.ca.shared.global [t0], [at], {size}{operand}; cp.async.wait_all;"
            yield shared_case(f"cp.async {size} {limit}", body + dump_shared(TILE, 32))
    for flag, count in (("", 32), (".noinc", 64)):
        body = BARRIER.replace("COUNT", str(count)) + addresses
        body += "cp.async.cg.shared.global [t0], [at], 16;"
        body += f"cp.async.mbarrier.arrive{flag}.shared.b64 [t3];"
        body += f"mbarrier.arrive.shared.b64 x1, [t3]; {WAIT}"
        yield shared_case(f"cp.async.mbarrier.arrive{flag}", body + dump_shared(TILE, 32))
    load = "shared::cluster.global.mbarrier::complete_tx::bytes [base+48], [in+16400], 1008, [t3]"
    yield shared_case("cp.async.bulk load", loaded(f"cp.async.bulk.{load}", 1008))
    store = "cp.async.bulk.global.shared::cta.bulk_group [out+32], [base+80], 528"
    yield shared_case("cp.async.bulk store", stored(store))


def loaded(copy: str, size: int) -> str:
    expect = f"@p1 mbarrier.arrive.expect_tx.shared.b64 _, [t3], {size};"
    return f"{BARRIER.replace('COUNT', '1')} {expect} @p1 {copy}; {WAIT} {dump_shared(TILE, 32)}"


def stored(copy: str) -> str:
    wait = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
    return f"setp.eq.u32 p1, id, 0; @p1 {copy}; {wait}"


def mbarriers() -> Iterator[Case]:
    """One thread takes a barrier through its phases, and tests it in three ways at each step."""
    steps = (
        "mbarrier.arrive.noComplete.shared.b64 x1, [t3], 1",
        "mbarrier.expect_tx.relaxed.cta.shared.b64 [t3], 64",
        "mbarrier.arrive.shared.b64 x1, [t3], 2",
        "mbarrier.complete_tx.relaxed.cta.shared.b64 [t3], 48",
        "mbarrier.complete_tx.relaxed.cta.shared.b64 [t3], 16",
        "mbarrier.arrive_drop.shared.b64 x1, [t3]",
        "mbarrier.arrive.shared.b64 x1, [t3], 2",
        "mbarrier.arrive.shared.b64 x1, [t3]",
        "mbarrier.arrive.shared.b64 x1, [t3]",
    )
    tests = (
        "test_wait.shared.b64 p2, [t3], x1",
        *(f"test_wait.parity.shared.b64 p2, [t3], {p}" for p in "01"),
    )
    body = BARRIER.replace("COUNT", "3") + "@!p1 ret;"
    for step in steps:
        body += f"{step};"
        for test in tests:
            body += (
                f"mbarrier.{test}; selp.b32 t0, 1, 2, p2; st.b32 [out], t0; add.u64 out, out, 4;"
            )
        if "noComplete" in step:
            body += "mbarrier.pending_count.b64 t0, x1; st.b32 [out+500], t0;"
    yield shared_case("mbarrier phases", body, 1024)


def tile(
    data_type: int,
    sizes: list[int],
    box: list[int],
    corner: list[int],
    *,
    swizzle: int = 0,
    offset: int = 0,
    steps: list[int] | None = None,
    nan: bool = False,
) -> Iterator[Case]:
    """A load of the box, and a store of it where that is legal."""
    steps = steps or [1] * len(sizes)
    strides, size = [], ELEMENT_BYTES[data_type] * box[0]
    extent = ELEMENT_BYTES[data_type] * sizes[0]
    for length, box_length, step in zip(sizes[1:], box[1:], steps[1:], strict=True):
        strides.append(extent // 16 * 16 + 16)
        extent, size = strides[-1] * length, size * -(-box_length // step)
    tensor = TensorMap(0, data_type, sizes, strides, box, steps, swizzle, nan)
    name = f"of type {data_type}, {box} at {corner} of {sizes} by {steps}"
    name += f", swizzle {swizzle} at {offset}" + ", NaN" * nan
    setup = "mov.u64 x1, map_param; cvta.param.u64 x1, x1;"
    opcode, shared = f"cp.async.bulk.tensor.{len(sizes)}d", f"[base+{offset}]"
    where = f"[x1, {{{', '.join(map(str, corner))}}}]"
    load = f"{opcode}.shared::cluster.global.mbarrier::complete_tx::bytes {shared}, {where}, [t3]"
    yield replace(shared_case(f"tile load {name}", setup + loaded(load, size)), tensor_map=tensor)
    if min(corner) >= 0 and not nan:
        store = stored(f"{opcode}.global.shared::cta.bulk_group {where}, {shared}")
        case = shared_case(f"tile store {name}", setup + store, extent + 16)
        yield replace(case, tensor_map=replace(tensor, argument=1))


def tensor_maps() -> Iterator[Case]:
    for swizzle in range(4):
        box = [8 << swizzle, 16]
        for corner in ([8, 3], [96, 30], [-8, -5]):
            yield from tile(F16, [101, 37], box, corner, swizzle=swizzle)
        yield from tile(F16, [101, 37], box, [0, 0], swizzle=swizzle, offset=384)
    for swizzle, row in ((3, 32), (3, 8), (3, 24), (2, 16), (1, 8)):
        yield from tile(F16, [101, 37], [row, 16], [8, 3], swizzle=swizzle)
    yield from tile(U8, [1001], [256], [896])
    yield from tile(F32, [21, 9, 7], [12, 4, 3], [12, 7, 5])
    yield from tile(F64, [9, 5, 4, 3], [4, 2, 3, 2], [6, 4, 0, 1], swizzle=1)
    yield from tile(U8, [40, 3, 4, 3, 2], [32, 2, 2, 2, 2], [16, 1, 3, 0, 1])
    yield from tile(F32, [21, 19, 7], [8, 7, 4], [4, 14, 1], steps=[1, 2, 3])
    for data_type in (F16, BF16, F32, F64):
        yield from tile(data_type, [13, 5], [16, 4], [8, 3], nan=True)

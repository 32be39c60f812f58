"""A conformance case: a small kernel, its inputs, and how closely two runs must agree."""

import hashlib
from dataclasses import dataclass

import numpy as np

from mlir.sim.tests.driver import Array, TensorMap

HEADER = """\
.version 8.5
.target sm_90a
.address_size 64
.extern .shared .align 1024 .b8 smem[];
"""

# A body finds the buffers' addresses in `in` and `out`, its thread's number in `id`, and shared
# memory at `base`.
KERNEL = """
.visible .entry {name}(.param .u64 in_param, .param .u64 out_param{map_param}) {{
  .reg .b64 in, out, at, x<4>;
  .reg .b32 id, base, t<8>;
  .reg .pred p<4>;
  ld.param.u64 in, [in_param];
  ld.param.u64 out, [out_param];
  mov.u32 t0, %ctaid.x;
  mov.u32 t1, %ntid.x;
  mov.u32 t2, %tid.x;
  mad.lo.u32 id, t0, t1, t2;
  mov.u32 base, smem;
  {body}
  ret;
}}
"""


@dataclass(frozen=True)
class Tolerance:
    """For results that the ISA does not fix. Finite ones agree within the sum of the two errors."""

    dtype: str
    relative: float = 0
    absolute: float = 0


@dataclass(frozen=True)
class Case:
    name: str
    body: str
    input: Array
    output_bytes: int
    threads: int = 32
    blocks: int = 1
    shared: int = 0
    tensor_map: TensorMap | None = None
    tolerance: Tolerance | None = None
    # The output is of this type, and one NaN is as good as another.
    any_nan: str | None = None

    def kernel(self, name: str) -> str:
        map_param = ", .param .align 64 .b8 map_param[128]" if self.tensor_map else ""
        return KERNEL.format(name=name, map_param=map_param, body=self.body)


def random_bits(seed: str, count: int, dtype: str = "u8") -> Array:
    """The same on every machine and with every numpy, as a recording needs."""
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(size), dtype)


def for_each_chunk(size: int, threads: int, body: str) -> str:
    """Runs `body` for each 16 bytes of a range, with the offset in `t0` and in `x0`."""
    return f"""{{
      shl.b32 t0, id, 4;
    next:
      setp.ge.u32 p0, t0, {size};
      @p0 bra done;
      cvt.u64.u32 x0, t0;
      {body}
      add.u32 t0, t0, {16 * threads};
      bra next;
    done:
    }}"""


def fill_shared(size: int, threads: int) -> str:
    """Copies the start of the input to shared memory."""
    copy = """
      add.u64 at, in, x0;
      add.u32 t1, base, t0;
      ld.global.v4.b32 {t4, t5, t6, t7}, [at];
      st.shared.v4.b32 [t1], {t4, t5, t6, t7};"""
    return for_each_chunk(size, threads, copy) + "fence.proxy.async; bar.sync 0;"


def dump_shared(size: int, threads: int) -> str:
    copy = """
      add.u64 at, out, x0;
      add.u32 t1, base, t0;
      ld.shared.v4.b32 {t4, t5, t6, t7}, [t1];
      st.global.v4.b32 [at], {t4, t5, t6, t7};"""
    return "bar.sync 0;" + for_each_chunk(size, threads, copy)

"""`bufferization.to_tensor` without `restrict`."""

from pathlib import Path

import numpy as np
import pytest

T, M = "tensor<?xi32>", "memref<?xi32>"
SNAPSHOT = f"%t = bufferization.to_tensor %out : {M} to {T}"
COPY = f"memref.copy %in, %out : {M} to {M}"
ZEROS = f"linalg.fill ins(%zero : i32) outs(%out : {M})"
USE = f"%r = arith.addi %t, %t : {T}"
SCAN = f"""
  scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> i32 {{
    %term = memref.load %in[%i] : {M}
    %next = arith.addi %sum, %term : i32
    memref.store %next, %out[%i] : {M}
    scf.yield %next : i32
  }}"""
CALL = f"func.call @scan(%in, %out, %n) : ({M}, {M}, index) -> ()"
BRANCHES = f"""
  cf.br ^test(%c0, %zero : index, i32)
^test(%i: index, %sum: i32):
  %more = arith.cmpi slt, %i, %n : index
  cf.cond_br %more, ^step, ^end
^step:
  %term = memref.load %in[%i] : {M}
  %next = arith.addi %sum, %term : i32
  memref.store %next, %out[%i] : {M}
  %j = arith.addi %i, %c1 : index
  cf.br ^test(%j, %next : index, i32)
^end:"""
IN_A_BRANCH = f"""
  %some = arith.cmpi sgt, %n, %c0 : index
  %r = scf.if %some -> {T} {{
    {SCAN}
    %twice = arith.addi %t, %t : {T}
    scf.yield %twice : {T}
  }} else {{ scf.yield %x : {T} }}"""
CONSTANTS = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32"""


def program(*lines):
    body = "\n".join(lines)
    Path("in.mlir").write_text(
        f"""func.func private @scan(%in: {M}, %out: {M}, %n: index) {{ {CONSTANTS} {SCAN}
          return
        }}
        func.func @main(%x: {T}) -> {T} {{ {CONSTANTS}
          %n = tensor.dim %x, %c0 : {T}
          %in = bufferization.to_buffer %x read_only : {T} to {M}
          %out = memref.alloc(%n) : {M}
          {body}
          return %r : {T}
        }}"""
    )
    return "in.mlir"


LATE = {
    "loop": [SNAPSHOT, SCAN, USE],
    "copy after": [SNAPSHOT, COPY, SCAN, USE],
    "copy before": [COPY, SNAPSHOT, SCAN, USE],
    "call": [SNAPSHOT, CALL, USE],
    "branches": [SNAPSHOT, BRANCHES, USE],
    "in a branch": [SNAPSHOT, IN_A_BRANCH],
    "size first": [SNAPSHOT, f"%size = tensor.dim %t, %c0 : {T}", CALL.replace("%n", "%size"), USE],
    "freed": [SNAPSHOT, SCAN, f"memref.dealloc %out : {M}", USE],
    "reused": [SNAPSHOT, SCAN, USE, ZEROS],
    "written": [SCAN, SNAPSHOT, ZEROS, USE],
}


@pytest.mark.parametrize("name", LATE)
def test_the_tensor_holds_the_running_sums(drykiln, any_device, rng, name):
    x = rng.integers(-99, 99, 37, np.int32)
    [got] = drykiln.call(program(*LATE[name]), x, options=["--device", any_device])
    np.testing.assert_array_equal(got, 2 * x.cumsum())


def test_a_copy_stays_a_snapshot_if_its_later_writes_are_read(drykiln, any_device, rng):
    later = f"%u = bufferization.to_tensor %out : {M} to {T}"
    path = program(COPY, SNAPSHOT, SCAN, later, f"%r = arith.subi %u, %t : {T}")
    x = rng.integers(-99, 99, 37, np.int32)
    process = drykiln("run", path, "--device", any_device, *drykiln.save([x]), "--output=r.npy")
    assert "this tensor is a snapshot" in process.stderr
    np.testing.assert_array_equal(np.load("r.npy"), x.cumsum() - x)


def test_writes_between_two_uses_are_refused(drykiln):
    path = program(SNAPSHOT, SCAN, f"%a = arith.muli %t, %t : {T}", ZEROS, USE)
    assert "still being written" in drykiln.refusal(Path(path).read_text())

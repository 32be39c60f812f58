"""The elements of a fresh tensor read as zero, and cost no fill where they are overwritten."""

from pathlib import Path

import numpy as np
import pytest

CONSTANTS = " ".join(f"%c{n} = arith.constant {n} : index" for n in range(8))
T, ROW, TILE = "tensor<?x7xE>", "tensor<7xE>", "tensor<?x?xE>"


def rows(start, end, step):
    return f"""
    %r = scf.for %i = {start} to {end} step {step} iter_args(%o = %e) -> {T} {{
      %row = tensor.extract_slice %x[%i, 0][1, 7][1, 1] : {T} to {ROW}
      %u = tensor.insert_slice %row into %o[%i, 0][1, 7][1, 1] : {ROW} into {T}
      scf.yield %u : {T}
    }}"""


def tile(width):
    return f"""
      %h = affine.min affine_map<(i)[n] -> (n - i, 4)>(%i)[%n]
      %w = affine.min affine_map<(j) -> (7 - j, {width})>(%j)
      %from = tensor.extract_slice %x[%i, %j][%h, %w][1, 1] : {T} to {TILE}
      %to = tensor.extract_slice %o[%i, %j][%h, %w][1, 1] : {T} to {TILE}
      %tile = linalg.copy ins(%from : {TILE}) outs(%to : {TILE}) -> {TILE}"""


def forall(width):
    return f"""
    %r = scf.forall (%i, %j) = (0, 0) to (%n, 7) step (4, 3) shared_outs(%o = %e) -> {T} {{
      {tile(width)}
      scf.forall.in_parallel {{
        tensor.parallel_insert_slice %tile into %o[%i, %j][%h, %w][1, 1] : {TILE} into {T}
      }}
    }}"""


def nest(end):
    return f"""
    %r = scf.for %i = %c0 to %n step %c4 iter_args(%outer = %e) -> {T} {{
      %s = scf.for %j = %c0 to {end} step %c3 iter_args(%o = %outer) -> {T} {{
        {tile(3)}
        %u = tensor.insert_slice %tile into %o[%i, %j][%h, %w][1, 1] : {TILE} into {T}
        scf.yield %u : {T}
      }}
      scf.yield %s : {T}
    }}"""


# Each body copies a part of %x into %e. The call passes 2 as %k.
PARTIAL = {
    "first rows": (rows("%c0", "%k", "%c1"), np.s_[:2]),
    "last rows": (rows("%k", "%n", "%c1"), np.s_[2:]),
    "every other row": (rows("%c0", "%n", "%c2"), np.s_[::2]),
    "narrow tiles": (forall(2), np.s_[:, [0, 1, 3, 4, 6]]),
    "short nest": (nest("%c6"), np.s_[:, :6]),
    "no trips": (
        f"%r = scf.for %i = %c2 to %k step %c1 iter_args(%o = %e) -> {T} {{ scf.yield %x : {T} }}",
        np.s_[:0],
    ),
    "branch": (
        f"""%never = arith.cmpi eq, %k, %c0 : index
        %r = scf.if %never -> {T} {{ scf.yield %x : {T} }} else {{ scf.yield %e : {T} }}""",
        np.s_[:0],
    ),
    "while": (
        f"""%r, %end = scf.while (%o = %e, %i = %c0) : ({T}, index) -> ({T}, index) {{
          %more = arith.cmpi slt, %i, %k : index
          scf.condition(%more) %o, %i : {T}, index
        }} do {{
        ^bb0(%o: {T}, %i: index):
          %v = tensor.extract %x[%i, %c3] : {T}
          %u = tensor.insert %v into %o[%i, %c3] : {T}
          %next = arith.addi %i, %c1 : index
          scf.yield %u, %next : {T}, index
        }}""",
        np.s_[:2, 3],
    ),
}
WHOLE = {"rows": rows("%c0", "%n", "%c1"), "forall": forall(3), "nest": nest("%c7")}


def program(body, fresh="tensor.empty", element="f32"):
    text = f"""
    func.func @main(%x: {T}, %k: index) -> {T} {{
      {CONSTANTS}
      %n = tensor.dim %x, %c0 : {T}
      %used = memref.alloc(%n) : memref<?x7xE>
      bufferization.materialize_in_destination %x in writable %used : ({T}, memref<?x7xE>) -> ()
      %first = memref.load %used[%c0, %k] : memref<?x7xE>
      memref.store %first, %used[%k, %k] : memref<?x7xE>
      memref.dealloc %used : memref<?x7xE>
      %e = {fresh}(%n) : {T}
      {body}
      return %r : {T}
    }}"""
    Path("in.mlir").write_text(text.replace("xE>", f"x{element}>"))
    return "in.mlir"


def check(drykiln, device, path, x, part):
    want = np.zeros_like(x)
    want[part] = x[part]
    np.testing.assert_array_equal(drykiln.call(path, x, 2, options=["--device", device])[0], want)


@pytest.mark.parametrize("name", PARTIAL)
def test_what_is_not_written_is_zero(drykiln, any_device, rng, name):
    body, part = PARTIAL[name]
    check(drykiln, any_device, program(body), rng.random((13, 7), np.float32), part)


@pytest.mark.parametrize("element", ["f16", "i1", "i64", "ui8"])
def test_alloc_tensor_of_any_type_is_zero_too(drykiln, any_device, rng, element):
    body, part = PARTIAL["first rows"]
    dtype = {"f16": "f2", "i1": "?", "i64": "i8", "ui8": "u1"}[element]
    x = rng.integers(1, 99, (13, 7)).astype(dtype)
    check(drykiln, any_device, program(body, "bufferization.alloc_tensor", element), x, part)


@pytest.mark.parametrize("name", WHOLE)
def test_what_loops_overwrite_is_not_filled(drykiln, device, target, rng, name):
    path = program(WHOLE[name])
    drykiln("compile", path, "--target", target, "--dump-stages=stages", "-o", "out.so")
    [stage] = Path("stages").glob("*.separate-tensors.mlir")
    assert "linalg.fill" not in stage.read_text()
    check(drykiln, device, "out.so", rng.random((13, 7), np.float32), np.s_[:])

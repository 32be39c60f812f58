"""Programs of any number of kernels, no two alike, in each form that the compiler takes."""

from collections.abc import Callable

_TENSOR, _MEMREF = "tensor<64x48xf32>", "memref<3072xf32>"


def _layer(n: int, source: str) -> str:
    """A reduction and its reader. Rows and columns take turns, so that no two layers fuse."""
    kept, sums = (("d0", "tensor<64xf32>"), ("d1", "tensor<48xf32>"))[n % 2]
    whole, part = "affine_map<(d0, d1) -> (d0, d1)>", f"affine_map<(d0, d1) -> ({kept})>"
    return f"""
  %k{n} = arith.constant {n}.5 : f32
  %start{n} = tensor.splat %k{n} : {sums}
  %sum{n} = linalg.reduce {{ arith.addf }} ins({source} : {_TENSOR}) outs(%start{n} : {sums})
      dimensions = [{1 - n % 2}]
  %x{n} = linalg.generic {{indexing_maps = [{part}, {whole}],
                          iterator_types = ["parallel", "parallel"]}}
      ins(%sum{n} : {sums}) outs({source} : {_TENSOR}) {{
  ^bb0(%s: f32, %v: f32):
    %q = arith.divf %v, %s : f32
    linalg.yield %q : f32
  }} -> {_TENSOR}"""


def _tensor_function(name: str, layers: range) -> str:
    body = "".join(_layer(n, f"%x{n - 1}" if n > layers[0] else "%x") for n in layers)
    return f"""func.func @{name}(%x: {_TENSOR}) -> {_TENSOR} {{{body}
  return %x{layers[-1]} : {_TENSOR}
}}
"""


def layers(count: int) -> str:
    return _tensor_function("main", range(count))


def entries(count: int) -> str:
    return "".join(_tensor_function(f"f{n}", range(n, n + 1)) for n in range(count))


def _memref_function(count: int, opening: str, closing: str) -> str:
    steps = "".join(
        f"""
  {opening}
    %k = arith.constant {n}.5 : f32
    %v = memref.load %m[%i] : {_MEMREF}
    %w = arith.mulf %v, %k : f32
    memref.store %w, %m[%i] : {_MEMREF}
    {closing}
  }}"""
        for n in range(count)
    )
    return f"""func.func @main(%m: {_MEMREF}) -> {_MEMREF} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.constant 3072 : index{steps}
  return %m : {_MEMREF}
}}
"""


def launches(count: int) -> str:
    opening = """gpu.launch blocks(%i, %by, %bz) in (%gx = %size, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {"""
    return _memref_function(count, opening, "gpu.terminator")


def loops(count: int) -> str:
    return _memref_function(count, "scf.parallel (%i) = (%c0) to (%size) step (%c1) {", "")


FORMS: dict[str, Callable[[int], str]] = {
    form.__name__: form for form in (layers, entries, launches, loops)
}

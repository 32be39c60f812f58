"""The cpu device: its calling convention, its guards and its own arithmetic."""

import ml_dtypes
import numpy as np
import pytest


def test_results_that_are_arguments_constants_or_each_other(drykiln, rng):
    text = """func.func @main(%x: tensor<?xi1>, %n: i8, %s: f16, %u: ui16, %i: index)
        -> (tensor<?xi1>, tensor<?xi1>, tensor<3xi1>, i8, f16, ui16, index) {
      %c = arith.constant dense<[true, false, true]> : tensor<3xi1>
      return %x, %x, %c, %n, %s, %u, %i
        : tensor<?xi1>, tensor<?xi1>, tensor<3xi1>, i8, f16, ui16, index
    }"""
    x = rng.random(19) < 0.5
    scalars = [np.int8(-7), np.float16(-1.5), np.uint16(65535), np.int64(-(2**40))]
    results = drykiln.on_cpu(text, x, *scalars, results=7)
    for got, want in zip(results, [x, x, np.array([True, False, True]), *scalars], strict=True):
        assert got.dtype == want.dtype and np.array_equal(got, want)


def test_hundreds_of_arguments_and_results(drykiln, rng):
    inputs = [rng.normal(size=n % 7).astype("f4") for n in range(301)]
    names, types = (
        [f"%x{n}" for n in range(len(inputs))],
        ", ".join(["tensor<?xf32>"] * len(inputs)),
    )
    arguments = ", ".join(f"{name}: tensor<?xf32>" for name in names)
    text = (
        f"func.func @main({arguments}) -> ({types}) {{ return {', '.join(names[::-1])} : {types} }}"
    )
    results = drykiln.on_cpu(text, *inputs, results=len(inputs))
    assert all(map(np.array_equal, results, inputs[::-1]))


def test_functions_may_have_the_names_of_libm(drykiln):
    text = """func.func @expm1(%x: f64) -> f64 {
      %y = math.expm1 %x : f64
      return %y : f64
    }"""
    options = ("--device=cpu", "--entry=expm1")
    [y] = drykiln.call(drykiln.compile(text, "cpu"), np.float64(1e-20), options=options)
    assert y == 1e-20


def test_two_dynamic_sizes_from_one(drykiln, rng):
    text = """func.func @main(%x: tensor<?xf32>, %m: index, %n: index) -> tensor<?x?xf32> {
      %y = tensor.expand_shape %x [[0, 1]] output_shape [%m, %n]
        : tensor<?xf32> into tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""
    x = rng.normal(size=35).astype("f4")
    assert np.array_equal(drykiln.on_cpu(text, x, 5, 7)[0], x.reshape(5, 7))
    assert "35 elements cannot be reshaped into 40" in drykiln.failure_on_cpu(text, x, 5, 8)
    assert "with a size of -5" in drykiln.failure_on_cpu(text, x, -5, -7)


@pytest.mark.parametrize(
    ("op", "wrapped"), [("divsi", -(2**31)), ("remsi", 0), ("floordivsi", -(2**31))]
)
def test_division_never_traps(drykiln, op, wrapped):
    text = f"""func.func @main(%a: i32, %b: i32) -> i32 {{
      %c = arith.{op} %a, %b : i32
      return %c : i32
    }}"""
    assert drykiln.on_cpu(text, np.int32(-(2**31)), np.int32(-1)) == [wrapped]
    message = drykiln.failure_on_cpu(text, np.int32(1), np.int32(0))
    assert message.startswith("error: integer division by zero\n --> in.mlir:2:12")


@pytest.mark.parametrize(
    ("size", "message"),
    [
        (-3, "a size is negative: -3"),
        (2**62, "more than 2^64 bytes"),
        (2**58, "out of"),
    ],
)
def test_sizes_that_cannot_be_allocated(drykiln, size, message):
    text = """func.func @main(%n: index, %x: f32) -> tensor<?xf32> {
      %y = tensor.splat %x[%n] : tensor<?xf32>
      return %y : tensor<?xf32>
    }"""
    assert message in drykiln.failure_on_cpu(text, size, np.float32(1))


def test_a_long_sum_of_halves_does_not_stall(drykiln, rng):
    text = """func.func @main(%x: tensor<?xf16>) -> tensor<f16> {
      %zero = arith.constant dense<0.0> : tensor<f16>
      %sum = linalg.reduce { arith.addf } ins(%x : tensor<?xf16>)
        outs(%zero : tensor<f16>) dimensions = [0]
      return %sum : tensor<f16>
    }"""
    x = rng.random(20_011).astype("f2")
    assert drykiln.on_cpu(text, x)[0] == pytest.approx(x.sum(dtype="f8"), rel=1e-3)


def conversion(op, source, result):
    return f"""func.func @main(%x: tensor<?x{source}>) -> tensor<?x{result}> {{
      %y = arith.{op} %x : tensor<?x{source}> to tensor<?x{result}>
      return %y : tensor<?x{result}>
    }}"""


def assert_same_floats(got, want):
    got, want = got.astype("f8"), want.astype("f8")
    numbers = ~np.isnan(want)
    assert np.array_equal(np.isnan(got), ~numbers)
    assert got[numbers].tobytes() == want[numbers].tobytes()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_half_is_extended_exactly(drykiln):
    x = np.arange(2**16, dtype="u2").view("f2")
    assert_same_floats(drykiln.on_cpu(conversion("extf", "f16", "f32"), x)[0], x)


@pytest.mark.parametrize("wide", ["f32", "f64"])
@pytest.mark.parametrize(("narrow", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_rounding_at_and_beside_every_tie(drykiln, wide, narrow, dtype):
    infinity = np.array(np.inf, dtype).view("u2")
    below = np.arange(infinity, dtype="u2")
    low = below.view(dtype).astype("f8")
    high = np.append(low[1:], 2 * low[-1] - low[-2])
    ties = ((low + high) / 2).astype({"f32": "f4", "f64": "f8"}[wide])
    special = np.array([0, np.finfo(ties.dtype).max, np.inf, np.nan], ties.dtype)
    x = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf), special])
    want = np.concatenate([below, below + below % 2, below + 1]).view(dtype).astype("f8")
    want = np.append(want, [0, np.inf, np.inf, np.nan])
    [got] = drykiln.on_cpu(conversion("truncf", wide, narrow), np.concatenate([x, -x]))
    assert_same_floats(got.view(dtype), np.concatenate([want, -want]))


def test_loops_on_memrefs_print_as_under_mlir_runner(drykiln):
    text = """func.func @main() {
      %squares = memref.alloc() : memref<4xi64>
      affine.for %i = 0 to 4 {
        %n = arith.index_cast %i : index to i64
        %square = arith.muli %n, %n : i64
        affine.store %square, %squares[%i] : memref<4xi64>
      }
      %all = affine.vector_load %squares[0] : memref<4xi64>, vector<4xi64>
      vector.print %all : vector<4xi64>
      %half = arith.constant 0.5 : f16
      vector.print %half : f16
      return
    }"""
    process = drykiln("run", drykiln.compile(text, "cpu"), "--device=cpu")
    assert process.stdout == "( 0, 1, 4, 9 )\n0.5\n"

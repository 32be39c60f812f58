"""Triangular systems, and the factors of positive definite matrices."""

from ...ir import stablehlo
from ...ir.stablehlo import triangular_solve
from ...ir.tensors import Tensor
from ...ir.types import TensorType
from ..table import aten, lowers
from .matrices import check_faults, first_fault, identity, in_batch_of, transposed


@lowers(aten.linalg_solve_triangular)
def solve(
    out: TensorType, a: Tensor, b: Tensor, *, upper: bool, left: bool, unitriangular: bool
) -> Tensor:
    a, b = in_batch_of(out, a), in_batch_of(out, b)
    return triangular_solve(a, b, is_lower=not upper, is_left=left, is_unit=unitriangular)


@lowers(aten.triangular_solve)
def solve_and_copy(
    outs: list[TensorType], b: Tensor, a: Tensor, upper: bool, transposes: bool, is_unit: bool
) -> list[Tensor]:
    system = transposed(a) if transposes else a
    x = solve(outs[0], system, b, upper=upper != transposes, left=True, unitriangular=is_unit)
    return [x, in_batch_of(outs[1], a)]


@lowers(aten.linalg_cholesky_ex)
def factor(_: object, a: Tensor, *, upper: bool, check_errors: bool) -> list[Tensor]:
    triangle = a if 0 in a.shape else stablehlo.cholesky(a, is_lower=not upper)
    faults = first_fault(triangle, a.shape[-1], lambda it: ~(it.real > 0))
    if check_errors:
        check_faults(None, faults, "linalg.cholesky")
    return [triangle, faults]


@lowers("aten::cholesky")
def checked_factor(out: TensorType, a: Tensor, upper: bool) -> Tensor:
    return factor(out, a, upper=upper, check_errors=True)[0]


@lowers(aten.cholesky_solve)
def solve_factored(out: TensorType, b: Tensor, triangle: Tensor, upper: bool) -> Tensor:
    x, triangle = in_batch_of(out, b), in_batch_of(out, triangle)
    for is_adjoint in (upper, not upper):
        x = triangular_solve(triangle, x, is_lower=not upper, is_adjoint=is_adjoint)
    return x


@lowers(aten.cholesky_inverse)
def invert_factored(out: TensorType, triangle: Tensor, upper: bool) -> Tensor:
    check_faults(None, first_fault(triangle, out.shape[-1], lambda it: it == 0), "cholesky_inverse")
    return solve_factored(out, identity(out), triangle, upper)

"""Kernels for Triton to compile, with no GPU. A block computes a row, or a 64x64 tile."""

# mypy: ignore-errors
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def softmax(x, y, columns):
    column = tl.arange(0, 1024)
    at = tl.program_id(0) * columns + column
    row = tl.load(x + at, column < columns, other=-float("inf"))
    e = tl.exp(row - tl.max(row))
    tl.store(y + at, e / tl.sum(e), column < columns)


@triton.jit
def matmul(a, b, c, m, n, k):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    j = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), c.dtype.element_ty)
    for start in range(0, k, 64):
        step = start + tl.arange(0, 64)
        left = tl.load(a + i * k + step[None, :], (i < m) & (step[None, :] < k), other=0.0)
        right = tl.load(b + step[:, None] * n + j, (step[:, None] < k) & (j < n), other=0.0)
        total = tl.dot(left, right, total, out_dtype=c.dtype.element_ty)
    tl.store(c + i * n + j, total, (i < m) & (j < n))


def _build(kernel, signature, aligned, chip, **options):
    """The first `aligned` arguments are multiples of 16."""
    hints = {(i,): [["tt.divisibility", 16]] for i in range(aligned)}
    target = GPUTarget("hip", chip, 64 if chip.startswith("gfx9") else 32)
    return triton.compile(ASTSource(kernel, signature, attrs=hints), target, options)


def build_softmax(chip):
    return _build(softmax, {"x": "*fp32", "y": "*fp32", "columns": "i32"}, 2, chip)


def build_matmul(chip, element, size):
    """`size` is that of the matrix instruction."""
    factors = dict.fromkeys("ab", f"*{element}")
    signature = factors | {"c": "*i32" if element == "i8" else "*fp32"}
    return _build(
        matmul, signature | dict.fromkeys("mnk", "i32"), 6, chip, matrix_instr_nonkdim=size
    )

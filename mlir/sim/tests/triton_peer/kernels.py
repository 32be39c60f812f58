"""Kernels for Triton to compile, with no GPU. A block computes a row, or a 128x128 tile."""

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
    i = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    j = tl.program_id(1) * 128 + tl.arange(0, 128)[None, :]
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, k, 64):
        step = start + tl.arange(0, 64)
        left = tl.load(a + i * k + step[None, :])
        total = tl.dot(left, tl.load(b + step[:, None] * n + j), total)
    tl.store(c + i * n + j, total)


@triton.jit
def matmul_tensor_map(a, b, c, m, n, k):
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [128, 64])
    right = tl.make_tensor_descriptor(b, [k, n], [n, 1], [64, 128])
    i, j = tl.program_id(0) * 128, tl.program_id(1) * 128
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, k, 64):
        total = tl.dot(left.load([i, start]), right.load([start, j]), total)
    rows = i + tl.arange(0, 128)[:, None]
    tl.store(c + rows * n + j + tl.arange(0, 128)[None, :], total)


ROWS = {"x": "*fp32", "y": "*fp32", "columns": "i32"}
MATRICES = {"a": "*fp16", "b": "*fp16", "c": "*fp32"} | dict.fromkeys("mnk", "i32")
# Name: kernel, signature, how many leading arguments are multiples of 16, chip.
CASES = {
    "softmax_sm80": (softmax, ROWS, 2, 80),
    "matmul_sm80": (matmul, MATRICES, 6, 80),
    "matmul_sm90": (matmul, MATRICES, 6, 90),
    "matmul_tensor_map_sm90": (matmul_tensor_map, MATRICES, 6, 90),
}


def build(name):
    kernel, signature, aligned, chip = CASES[name]
    hints = {(i,): [["tt.divisibility", 16]] for i in range(aligned)}
    source = ASTSource(kernel, signature, attrs=hints)
    return triton.compile(source, GPUTarget("cuda", chip, 32), {"num_warps": 8})

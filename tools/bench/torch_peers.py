"""Each workload as a PyTorch user would write it. In float64, each is its own reference."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def matmul(a: Tensor, b: Tensor) -> Any:
    if a.dtype == torch.float16:
        return torch.mm(a, b, out_dtype=torch.float32)
    if a.dtype == torch.int8:
        return torch._int_mm(a, b)
    return a @ b


def conv2d_relu(x: Tensor, kernel: Tensor) -> Any:
    conv = F.conv2d(x.permute(0, 3, 1, 2), kernel.permute(3, 2, 0, 1), padding=1)
    return conv.relu_().permute(0, 2, 3, 1)


def stencil(u: Tensor) -> Any:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]


def attention(q: Tensor, k: Tensor, v: Tensor) -> Any:
    return F.scaled_dot_product_attention(q[None], k[None], v[None], scale=1 / 8)[0]


PEERS: dict[str, Callable[..., Any]] = {
    "argmax": lambda x: tuple(x.max(1)),
    "attention": attention,
    "bias_gelu": lambda x, bias: F.gelu(x + bias),
    "conv2d_relu": conv2d_relu,
    "embedding": lambda table, ids: F.embedding(ids, table),
    "layernorm": lambda x, gamma, beta: F.layer_norm(x, gamma.shape, gamma, beta),
    "matmul_dynamic": matmul,
    "matmul_f16": matmul,
    "matmul_f32": matmul,
    "matmul_i8": matmul,
    "mlp": lambda x, w1, b1, w2, b2: F.linear(F.linear(x, w1, b1).relu_(), w2, b2),
    "rmsnorm_dynamic": lambda x, weight: F.rms_norm(x, weight.shape, weight, 1e-6),
    "saxpy": lambda a, x, y: torch.addcmul(y, a, x),
    "softmax": lambda x: x.softmax(-1),
    "stencil": stencil,
    "sum": lambda x: x.sum(),
    "transpose": lambda x: x.t().contiguous(),
}


def laid_out(name: str, inputs: list[Tensor]) -> list[Tensor]:
    """The same values, with weights stored as cuDNN and cuBLAS like them, outside the timing."""
    if name == "conv2d_relu":
        fhwc = inputs[1].permute(3, 0, 1, 2).contiguous()
        return [inputs[0], fhwc.permute(1, 2, 3, 0)]
    if name == "matmul_i8":
        return [inputs[0], inputs[1].t().contiguous().t()]
    return inputs


def widened(inputs: list[Tensor]) -> list[Tensor]:
    """In float64, but for indices."""
    return [x if x.dtype == torch.int64 else x.double() for x in inputs]


def bytes_read(name: str, inputs: list[Tensor]) -> int:
    """All of each input, but only the chosen rows of a table."""
    if name == "embedding":
        table, ids = inputs
        return int(ids.numel() * table[0].nbytes + ids.nbytes)
    return sum(x.nbytes for x in inputs)

"""Each workload as a PyTorch user would write it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from tests.conformance.elements import Array

_FLUSH_BYTES = 256 << 20
# About 0.25 ms, in which the host enqueues a whole call. So no launch waits for Python.
_LEAD_CYCLES = 500_000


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


class PyTorch:
    """Runs the peers on a stream of its own, in full f32."""

    def __init__(self) -> None:
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        torch.cuda.set_stream(stream := torch.cuda.Stream())
        self.stream: int = stream.cuda_stream
        self._flush = torch.zeros(_FLUSH_BYTES // 4, device="cuda")

    def __str__(self) -> str:
        return f"PyTorch {torch.__version__}"

    def flush_and_idle(self, stream: int) -> None:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream)):
            # Reading leaves L2 full of clean lines, with no write-back for the call to pay.
            self._flush.sum()
            torch.cuda._sleep(_LEAD_CYCLES)

    def calls(
        self, name: str, inputs: Sequence[Array], copies: int, compiled: bool
    ) -> list[Callable[[], Any]]:
        """One for each copy of the inputs."""
        peer = PEERS[name]
        if compiled:
            torch.compiler.reset()
            peer = torch.compile(peer, dynamic=False)
        uploads = ([torch.from_numpy(x).cuda() for x in inputs] for _ in range(copies))
        return [functools.partial(peer, *laid_out(name, tensors)) for tensors in uploads]

    def results(self, call: Callable[[], Any]) -> list[Array]:
        results = call()
        return [x.cpu().numpy() for x in (results if isinstance(results, tuple) else [results])]

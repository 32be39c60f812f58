"""What only a real GPU shows: PyTorch's own streams, graphs and packings beside ours."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

import drykiln
from tests.frameworks.torch.agreement import compiled

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no GPU")


@pytest.fixture(autouse=True)
def on_the_gpu():
    with torch.device("cuda"), torch.no_grad():
        yield


def network() -> nn.Module:
    """It has enough launches to go as a graph."""
    return nn.Sequential(*(it for _ in range(4) for it in (nn.Linear(131, 131), nn.LayerNorm(131))))


def test_calls_keep_their_order_on_the_callers_stream():
    model, x = network(), torch.randn(37, 131)
    ours, stream = compiled(model, device="cuda"), torch.cuda.Stream()
    ours(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        got = want = x
        for _ in range(9):
            torch.cuda._sleep(1_000_000)
            got, want = ours(got.sin()), model(want.sin())
    stream.synchronize()
    torch.testing.assert_close(got, want, rtol=1e-3, atol=1e-3)


def test_a_call_is_captured_in_pytorchs_graph():
    model, x = network(), torch.randn(37, 131)
    ours, graph = compiled(model, device="cuda"), torch.cuda.CUDAGraph()
    ours(x)
    with torch.cuda.graph(graph):
        y = ours(x)
    for _ in range(3):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(y, model(x), rtol=1e-4, atol=1e-4)


def test_a_failed_check_leaves_the_gpu_working():
    table, rows = torch.randn(11, 37), torch.tensor([3, 10, 0])
    ours = compiled(F.embedding, device="cuda")
    with pytest.raises(drykiln.Error):
        ours(rows + 1, table)
        torch.cuda.synchronize()
        ours(rows, table)
    assert torch.equal(ours(rows, table), table[rows])


@pytest.mark.parametrize(("inner_tiles", "tokens"), [(2, 1), (4, 5), (8, 131)])
def test_int4_weights_agree_with_pytorchs_own_kernels(inner_tiles, tokens):
    pairs = torch.randint(256, (72, 192), dtype=torch.uint8)
    packed = torch._convert_weight_to_int4pack(pairs, inner_tiles)
    pack = compiled(lambda it: torch._convert_weight_to_int4pack(it, inner_tiles), device="cuda")
    assert torch.equal(pack(pairs), packed)

    x, scales = torch.randn(tokens, 384).bfloat16(), (torch.randn(3, 72, 2) / 16).bfloat16()
    product = compiled(lambda *it: torch._weight_int4pack_mm(*it), device="cuda")
    want = torch._weight_int4pack_mm(x, packed, 128, scales)
    torch.testing.assert_close(product(x, packed, 128, scales), want, rtol=0.02, atol=0.05)

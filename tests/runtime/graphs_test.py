"""Calls as graphs, in the caller's graphs, and on several GPUs, against either stand-in driver."""

import threading
from ctypes import c_void_p

import numpy as np
import pytest

from tests.runtime.on_cuda import DEVICE, GRAPHS, GRAPHS_SM_90, IS_HIP, TENSOR_MAP, Cuda, Kernels

MIX = np.array([[1, 2, 0, 4], [0, 3, 1, 0], [5, 0, 1, 2], [0, 7, 0, 1]], np.int32)
RANDOM = np.random.default_rng(0)
assert_equal = np.testing.assert_array_equal


def draw(count=4):
    return RANDOM.integers(-99, 100, (count, 4), dtype=np.int32)


def layers(x, w):
    return x @ w @ w @ w @ MIX @ w @ w @ w @ w


def word(value):
    return np.array(value, np.int32)


@pytest.fixture
def cuda():
    return Cuda()


@pytest.fixture
def stream(cuda):
    return cuda.stream()


# The launches for sm_90 are programmatic.
@pytest.fixture(params=[GRAPHS] if IS_HIP else [GRAPHS, GRAPHS_SM_90])
def kernels(request):
    kernels = Kernels(request.param)
    yield kernels
    kernels.close()


def test_a_queued_graph_keeps_its_arguments_when_it_is_updated(cuda, kernels):
    streams, checks = [cuda.stream() for _ in range(3)], []
    for round, count in enumerate([7] * 6 + [3, 7, 3, 3, 11, 7]):
        x, w, stream = draw(count), draw(), streams[round % 3]
        arguments = cuda.upload(x), cuda.upload(w)
        shifted = kernels.enqueue("shifted", stream, *arguments, np.int32(round))
        copies = kernels.enqueue("copies", stream, *arguments, count=3)
        y = layers(x, w)
        checks += zip(shifted + copies, [y + round, y, y, w], [stream] * 4, strict=True)
    for result, wanted, stream in checks:
        assert_equal(cuda.read(result, stream), wanted)


def test_a_copy_follows_memory_that_is_freed_and_allocated_again(cuda, stream, kernels):
    x, addresses = draw(5), set()
    on_device = cuda.upload(x)
    for _ in range(4):
        w = draw()
        weights = cuda.upload(w)
        results = kernels.enqueue("copies", stream, on_device, weights, count=3)
        assert_equal(cuda.read(results[2], stream), w)
        for result in results:
            result.free()
        addresses.add(weights.data)
        cuda.cuMemFree_v2(c_void_p(weights.data))
    assert len(addresses) == 1


def test_a_graph_reports_a_failed_assert_and_works_again(kernels):
    x, w = draw(5), draw()
    for row in (0, 1, 5, 2, -1, 4):
        if row in range(5):
            assert_equal(kernels.call("pick", [x, w, word(row)])[0], layers(x, w)[row])
        else:
            with pytest.raises(RuntimeError, match=r"graphs\.mlir:\d+"):
                kernels.call("pick", [x, w, word(row)])


def test_the_body_of_a_loop_is_right_as_a_graph(kernels):
    x, w = draw(3), draw() | 1
    for count in (6, 0, 3):
        wanted = x
        for _ in range(count):
            wanted = layers(wanted, w)
        assert_equal(kernels.call("rounds", [x, w, word(count - 1), word(9)])[0], wanted)


def test_writes_of_the_hosts_keep_their_place_among_the_launches(kernels):
    x, w, m = draw(1), draw(), np.ones((4, 4), np.int32)
    for count in (6, 6, 6, 2):
        wanted = x
        for m[0, 0] in range(count):
            wanted = wanted @ w + x @ m
        assert_equal(kernels.call("offsets", [x, w, np.array(count)])[0], wanted)


@pytest.mark.skipif(IS_HIP, reason="AMD's chips have no tensor maps")
def test_each_call_and_each_replay_has_its_own_tensor_map_and_data_from_the_host(cuda, stream):
    kernels, x, checks = Kernels(TENSOR_MAP), draw(6), []
    on_device, terms = cuda.upload(x), np.arange(6)[:, None]
    with cuda.capture(stream) as graph:
        replayed = [kernels.enqueue("main", stream, on_device, np.int32(n))[0] for n in (70, 80)]
    for first in range(4):
        other = draw(6)
        [y] = kernels.enqueue("main", stream, cuda.upload(other), np.int32(first))
        checks.append((y, other + first + terms))
        cuda.cuGraphLaunch(graph, stream)
    for y, wanted in [*checks, (replayed[0], x + 70 + terms), (replayed[1], x + 80 + terms)]:
        assert_equal(cuda.read(y, stream), wanted)
    kernels.close()


@pytest.mark.parametrize("warm_calls", [0, 3])
@pytest.mark.parametrize("is_own_stream", [False, True])
def test_a_captured_call_is_replayed_among_other_calls(cuda, kernels, warm_calls, is_own_stream):
    captured = kernels.own_stream if is_own_stream else cuda.stream()
    replays, other, w = cuda.stream(), cuda.stream(), draw()
    x, weights = cuda.upload(draw(7)), cuda.upload(w)
    for _ in range(warm_calls):
        kernels.enqueue("layers", captured, cuda.upload(draw(7)), weights)[0].free()
    with cuda.capture(captured) as graph:
        [y] = kernels.enqueue("layers", captured, x, weights)

    for _ in range(3):
        ours, theirs = draw(7), draw(7)
        cuda.write(x, ours, replays)
        cuda.cuGraphLaunch(graph, replays)
        [z] = kernels.enqueue("layers", other, cuda.upload(theirs), weights)
        assert_equal(cuda.read(y, replays), layers(ours, w))
        assert_equal(cuda.read(z, other), layers(theirs, w))
        z.free()
    cuda.cuGraphExecDestroy(graph)


def test_a_capture_comes_after_earlier_calls(cuda, stream, kernels):
    x, w = draw(3), draw()
    weights = cuda.upload(w)
    [y] = kernels.enqueue("layers", cuda.stream(), cuda.upload(x), weights)
    with cuda.capture(stream) as graph:
        [z] = kernels.enqueue("layers", stream, y, weights)
    y.free()
    kernels.call("layers", [draw(3), w])
    cuda.cuGraphLaunch(graph, stream)
    assert_equal(cuda.read(z, stream), layers(layers(x, w), w))


def test_calls_on_forks_of_a_capture_keep_their_order(cuda, stream, kernels):
    x, w, event = draw(3), draw(), cuda.make("cuEventCreate", 0)
    y, weights, forks = cuda.upload(x), cuda.upload(w), [cuda.stream(), cuda.stream()]
    with cuda.capture(stream) as graph:
        cuda.cuEventRecord(event, stream)
        for fork in forks:
            cuda.cuStreamWaitEvent(fork, event, 0)
            [y] = kernels.enqueue("layers", fork, y, weights)
        for fork in forks:
            cuda.cuEventRecord(event, fork)
            cuda.cuStreamWaitEvent(stream, event, 0)
    cuda.cuGraphLaunch(graph, stream)
    assert_equal(cuda.read(y, stream), layers(layers(x, w), w))


def test_a_graph_shares_no_memory_and_gives_it_all_back(cuda, stream, kernels):
    x, w = draw(64), draw()
    arguments = cuda.upload(x), cuda.upload(w)

    def capture(calls):
        with cuda.capture(stream) as graph:
            results = [kernels.enqueue("layers", stream, *arguments)[0] for _ in range(calls)]
            addresses = [result.data for result in results]
            for result in results:
                result.free()
        return graph, addresses

    def growth(work, *arguments):
        free, outcome = cuda.free_bytes(), work(*arguments)
        return free - cuda.free_bytes(), outcome

    capture(1)
    one, (first, [y]) = growth(capture, 1)
    five, (second, ys) = growth(capture, 5)
    # Calls in one graph take turns in one workspace.
    assert one > x.nbytes and five == one + 4 * x.nbytes and len({y, *ys}) == 6

    # A launch outlasts its graph.
    cuda.cuGraphLaunch(first, stream)
    cuda.cuGraphExecDestroy(first)
    assert growth(capture, 1)[0] == one
    cuda.cuGraphExecDestroy(second)
    assert growth(capture, 5)[0] == 0
    cuda.cuStreamSynchronize(stream)
    assert growth(capture, 1)[0] == 0


def test_a_graph_outlives_its_library(cuda, stream):
    x, w = draw(5), draw()
    arguments = cuda.upload(x), cuda.upload(w), cuda.upload(word(2))
    Kernels().close()
    free, kernels = cuda.free_bytes(), Kernels()
    with cuda.capture(stream) as graph:
        [y] = kernels.enqueue("pick", stream, *arguments)
    kernels.close()
    Kernels().close()
    cuda.cuGraphLaunch(graph, stream)
    assert_equal(cuda.read(y, stream), layers(x, w)[2])

    y.free()
    cuda.cuGraphExecDestroy(graph)
    Kernels().close()
    assert cuda.free_bytes() == free


def test_each_replay_advances_the_state(cuda, stream, kernels):
    w = draw()
    weights = cuda.upload(w)
    with cuda.capture(stream) as graph:
        [y] = kernels.enqueue("step", stream, weights)
    cuda.cuGraphLaunch(graph, stream)
    kernels.enqueue("step", stream, weights)
    kernels.close()
    cuda.cuGraphLaunch(graph, stream)
    assert_equal(cuda.read(y, stream), np.ones_like(w) @ w @ w @ w)


def test_a_failed_assert_in_a_replay_is_reported_by_the_next_synchronize(cuda, stream, kernels):
    x, w, row = draw(5), draw(), cuda.upload(word(0))
    arguments = cuda.upload(x), cuda.upload(w), row
    with cuda.capture(stream) as graph:
        [y] = kernels.enqueue("pick", stream, *arguments)
    kernels.synchronize()

    def replay(index):
        cuda.write(row, word(index), stream)
        cuda.cuGraphLaunch(graph, stream)

    # A good call neither takes the failure for its own nor hides it.
    for before in (
        lambda: None,
        lambda: kernels.call("pick", [x, w, word(1)]),
        lambda: cuda.cuGraphExecDestroy(graph) or cuda.cuStreamSynchronize(stream),
    ):
        replay(3)
        kernels.synchronize()
        assert_equal(cuda.read(y, stream), layers(x, w)[3])
        replay(5)
        before()
        with pytest.raises(RuntimeError, match=r"graphs\.mlir:\d+"):
            kernels.synchronize()
    kernels.synchronize()


def test_a_call_that_reads_a_value_is_refused_and_leaves_the_capture_whole(cuda, stream, kernels):
    x, w = draw(3), draw()
    arguments, count = (cuda.upload(x), cuda.upload(w)), cuda.upload(word(2))
    with cuda.capture(stream) as graph:
        with pytest.raises(RuntimeError, match=r"cannot be captured .* to read a value"):
            kernels.enqueue("rounds", stream, *arguments, count, np.int32(9))
        [y] = kernels.enqueue("power", stream, *arguments, np.int64(3))
    cuda.cuGraphLaunch(graph, stream)
    assert_equal(cuda.read(y, stream), x @ w @ w @ w)


def test_a_broken_capture_is_named(cuda, stream, kernels):
    arguments = cuda.upload(draw()), cuda.upload(draw())
    with pytest.raises(OSError, match="cuStreamEndCapture gave 901"), cuda.capture(stream):
        # The runtime leaves the thread's mode as it was, which forbids this wait.
        kernels.enqueue("layers", stream, *arguments)
        assert cuda.status("cuStreamSynchronize", cuda.stream()) == 900
        with pytest.raises(RuntimeError, match="capture has already failed"):
            kernels.enqueue("layers", stream, *arguments)


def test_work_elsewhere_does_not_break_a_capture(cuda, stream):
    x, w, got = draw(3), draw(), []

    def open_call_and_close():
        kernels = Kernels()
        got.extend(kernels.call("layers", [x, w])[0] for _ in range(3))
        kernels.close()

    with cuda.capture(stream):
        open_call_and_close()
        thread = threading.Thread(target=open_call_and_close)
        thread.start()
        thread.join()
    assert_equal(got, [layers(x, w)] * 6)


def test_two_gpus_work_side_by_side_and_refuse_each_others_tensors():
    x, w, sides = draw(3), draw(), []
    for ordinal in (1, 0):
        cuda = Cuda(ordinal)
        kernels = Kernels(device=f"{DEVICE}:{ordinal}")
        sides.append((cuda, kernels, cuda.stream(), [cuda.upload(x), cuda.upload(w)]))
    for cuda, kernels, stream, arguments in sides * 3:
        [y] = kernels.enqueue("layers", stream, *arguments)
        assert y.device_id == cuda.ordinal
        assert_equal(cuda.read(y, stream), layers(x, w))

    (_, kernels, stream, arguments), (_, _, foreign_stream, foreign) = sides
    refusal = f"is on {DEVICE}:0, and the library is open on {DEVICE}:1"
    with pytest.raises(RuntimeError, match=refusal if IS_HIP else "not in the primary context"):
        kernels.enqueue("layers", foreign_stream, *arguments)
    with pytest.raises(RuntimeError, match=f"argument 1 of @layers {refusal}"):
        kernels.enqueue("layers", stream, arguments[0], foreign[1])
    foreign[1].device_id = 1
    with pytest.raises(RuntimeError, match=f"the memory of tensor<4x4xi32> {refusal}"):
        kernels.enqueue("layers", stream, arguments[0], foreign[1])

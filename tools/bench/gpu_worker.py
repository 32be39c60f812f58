"""The process in which everything on the GPU is checked and timed, all in one way."""

import functools
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from tests.conformance.case import Case
from tests.conformance.elements import Array
from tools.bench import torch_peers
from tools.bench.gpu import COMPILED, COPY, EAGER, Job, Plan
from tools.bench.runtime import Call
from tools.bench.table import attempt
from tools.bench.usage import NoFigure

_FLUSH_BYTES = 256 << 20
# About 0.25 ms, in which the host enqueues a whole call. So no launch waits for Python.
_LEAD_CYCLES = 500_000
_CALLS, _SLOW_CALLS, _SLOW_SECONDS = 30, 3, 0.02


class Stopwatch:
    def __init__(self) -> None:
        self._flush = torch.zeros(_FLUSH_BYTES // 4, device="cuda")

    def median(self, call: Callable[[], object]) -> float:
        [warm_up] = self._time(call, 1)
        calls = _CALLS if warm_up < _SLOW_SECONDS else _SLOW_CALLS
        return statistics.median(self._time(call, calls))

    def _time(self, call: Callable[[], object], calls: int) -> list[float]:
        events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(calls)]
        for start, end in events:
            # Reading leaves L2 full of clean lines, with no write-back for the call to pay.
            self._flush.sum()
            torch.cuda._sleep(_LEAD_CYCLES)
            start.record()
            call()
            end.record()
        torch.cuda.synchronize()
        return [start.elapsed_time(end) / 1e3 for start, end in events]


def _as_list(results: Any) -> list[Tensor]:
    return list(results) if isinstance(results, tuple) else [results]


def _draw(case: Case) -> list[Array]:
    types, inputs = case.signature()[0], case.inputs()
    return [type_.encode(inputs[name]) for name, type_ in types.items()]


@dataclass
class Contest:
    """One workload's inputs and float64 results, on the device."""

    name: str
    case: Case
    inputs: list[Tensor]
    stopwatch: Stopwatch

    def __post_init__(self) -> None:
        peer = torch_peers.PEERS[self.name]
        self.expected = _as_list(peer(*torch_peers.widened(self.inputs)))

    def check(self, results: Sequence[Tensor]) -> None:
        for got, want in zip(results, self.expected, strict=True):
            if got.shape != want.shape:
                raise NoFigure(f"wrong shape: {list(got.shape)}")
            size = want.double().abs()
            error = ((got.double() - want).abs() / (size + size.mean())).max().item()
            if not error <= self.case.tolerance:
                raise NoFigure(f"wrong result: relative error {error:.2g}")

    def pytorch(self, compiled: bool) -> float:
        peer = torch_peers.PEERS[self.name]
        if compiled:
            torch.compiler.reset()
            peer = torch.compile(peer, dynamic=False)
        inputs = torch_peers.laid_out(self.name, self.inputs)
        self.check(_as_list(peer(*inputs)))
        return self.stopwatch.median(lambda: peer(*inputs))

    def copy(self) -> float:
        """Moves the least bytes that the workload must."""
        written = sum(type_.bytes for type_ in self.case.signature()[1])
        read = torch_peers.bytes_read(self.name, self.inputs)
        source = torch.rand((read + written) // 8, device="cuda")
        destination = torch.empty_like(source)
        return self.stopwatch.median(lambda: destination.copy_(source))

    def ours(self, runtime: Path, folder: Path) -> float:
        types, result_types = self.case.signature()
        addresses = [tensor.data_ptr() for tensor in self.inputs]
        arguments = list(zip(types.values(), addresses, strict=True))
        torch.cuda.synchronize()
        call = Call(runtime, self.case.library_in(folder.absolute()), arguments)
        self.check([torch.from_numpy(x).cuda() for x in call.results(result_types)])
        with torch.cuda.stream(torch.cuda.ExternalStream(call.stream)):
            return self.stopwatch.median(call.enqueue)


def serve(plan: Plan, jobs: Sequence[Job], answers: Connection) -> None:
    """Sends the GPU's name, then a figure for each job. A broken context ends the process."""
    names = list(dict.fromkeys(name for name, _ in jobs))
    with ThreadPoolExecutor() as pool:
        drawn = pool.map(_draw, [plan.cases[name] for name in names])
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        stopwatch = Stopwatch()
        arrays = dict(zip(names, drawn, strict=True))
    answers.send(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")

    def measure(contest: Contest, contestant: str) -> float:
        try:
            if contestant == COPY:
                return contest.copy()
            if contestant in (EAGER, COMPILED):
                return contest.pytorch(compiled=contestant == COMPILED)
            return contest.ours(plan.runtime, Path(contestant))
        except RuntimeError as error:
            raise NoFigure(str(error).strip().partition("\n")[0]) from error

    contest = None
    for name, contestant in jobs:
        if contest is None or contest.name != name:
            inputs = [torch.from_numpy(array).cuda() for array in arrays.pop(name)]
            contest = Contest(name, plan.cases[name], inputs, stopwatch)
        figure = attempt(functools.partial(measure, contest, contestant))
        try:
            torch.cuda.synchronize()
        except RuntimeError:
            answers.send((figure, False))
            return
        answers.send((figure, True))

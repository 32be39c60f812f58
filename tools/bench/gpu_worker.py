"""The process in which everything on the GPU is checked and timed, all in one way."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tests.conformance.case import Case
from tests.conformance.compare import mismatch
from tests.conformance.elements import Array
from tools.bench.driver import Driver
from tools.bench.gpu import COMPILED, COPY, EAGER, Job, Plan
from tools.bench.runtime import Library
from tools.bench.table import attempt
from tools.bench.usage import NoFigure
from tools.bench.workload import least_bytes

if TYPE_CHECKING:
    from tools.bench.torch_peers import PyTorch

# Calls take turns on this many copies of the inputs, so that none finds its own in a cache.
_COPIES = 3


@dataclass(frozen=True)
class Problem:
    name: str
    case: Case
    inputs: list[Array]
    expected: list[Array]

    @staticmethod
    def draw(name: str, case: Case) -> "Problem":
        types, inputs = case.signature()[0], case.inputs()
        encoded = [type_.encode(inputs[argument]) for argument, type_ in types.items()]
        return Problem(name, case, encoded, case.expected(inputs))

    def check(self, results: Sequence[Array]) -> None:
        for got, want, type_ in zip(results, self.expected, self.case.signature()[1], strict=True):
            if got.shape != want.shape:
                raise NoFigure(f"wrong shape: {list(got.shape)}")
            if problem := mismatch(got, want, type_.element, self.case.tolerance):
                raise NoFigure(f"wrong result: {problem.partition(': [')[0]}")


@dataclass(frozen=True)
class Contest:
    driver: Driver
    runtime: Path
    pytorch: "PyTorch | None"

    def measure(self, problem: Problem, contestant: str) -> float:
        self.driver.free_all()
        try:
            if contestant == COPY:
                return self._copy(problem)
            if self.pytorch and contestant in (EAGER, COMPILED):
                return self._peer(self.pytorch, problem, compiled=contestant == COMPILED)
            return self._ours(problem, Path(contestant))
        except RuntimeError as error:
            raise NoFigure(str(error).strip().partition("\n")[0]) from error

    def _time(self, calls: Sequence[Callable[[], object]], stream: int) -> float:
        prepare = self.pytorch.flush_and_idle if self.pytorch else lambda _: None
        return self.driver.median_seconds(calls, stream, prepare)

    def _peer(self, pytorch: "PyTorch", problem: Problem, compiled: bool) -> float:
        calls = pytorch.calls(problem.name, problem.inputs, _COPIES, compiled)
        problem.check(pytorch.results(calls[0]))
        return self._time(calls, pytorch.stream)

    def _copy(self, problem: Problem) -> float:
        size = least_bytes(problem.case) // 2
        noise = np.random.default_rng(0).integers(0, 256, size, np.uint8)
        destination, *sources = (self.driver.upload(noise) for _ in range(1 + _COPIES))
        calls = [functools.partial(self.driver.copy, destination, each, size) for each in sources]
        return self._time(calls, self.driver.stream)

    def _ours(self, problem: Problem, folder: Path) -> float:
        types, results = problem.case.signature()
        library = Library(self.runtime, problem.case.library_in(folder.absolute()))
        copies = [
            library.arguments(list(types.values()), [self.driver.upload(x) for x in problem.inputs])
            for _ in range(_COPIES)
        ]
        problem.check(library.results(copies[0], results, self.driver))
        calls = [functools.partial(library.enqueue, arguments) for arguments in copies]
        return self._time(calls, library.stream)


def serve(plan: Plan, jobs: Sequence[Job], answers: Connection) -> None:
    """Sends the GPU's name, then a figure for each job. A broken context ends the process."""
    names = list(dict.fromkeys(name for name, _ in jobs))
    with ThreadPoolExecutor() as pool:
        drawn = pool.map(Problem.draw, names, [plan.cases[name] for name in names])
        driver, pytorch = Driver(), None
        if plan.has_pytorch:
            from tools.bench.torch_peers import PyTorch

            pytorch = PyTorch()
        problems = dict(zip(names, drawn, strict=True))
    answers.send(f"{driver.name()}, {pytorch or 'no PyTorch'}")

    contest = Contest(driver, plan.runtime, pytorch)
    for name, contestant in jobs:
        figure = attempt(functools.partial(contest.measure, problems[name], contestant))
        is_alive = attempt(driver.synchronize) is None
        answers.send((figure, is_alive))
        if not is_alive:
            return

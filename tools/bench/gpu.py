"""Times exported libraries on an NVIDIA GPU, beside PyTorch and a device copy."""

import argparse
import multiprocessing
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from tests.conformance import bundled
from tests.conformance.case import Case
from tools.bench.table import Column, Figure, Table, ratio
from tools.bench.workload import choose

EAGER, COMPILED, COPY = "PyTorch", "torch.compile", "copy"
US = 1e-6

# A workload, and a peer or a folder of libraries.
Job = tuple[str, str]


@dataclass(frozen=True)
class Plan:
    cases: dict[str, Case]
    runtime: Path
    cap: float
    has_pytorch: bool


def _work(plan: Plan, jobs: Sequence[Job], answers: Connection) -> None:
    # Only the worker loads PyTorch and the driver.
    from tools.bench import gpu_worker

    gpu_worker.serve(plan, jobs, answers)


def measure(plan: Plan, jobs: Sequence[Job]) -> Iterator[Figure]:
    """A faulting kernel ruins its whole process, so a new one takes the remaining jobs."""
    remaining = list(jobs)
    while remaining:
        ours, theirs = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.Process(target=_work, args=(plan, remaining, theirs))
        worker.start()
        theirs.close()
        try:
            print(ours.recv(), file=sys.stderr)
        except EOFError:
            yield from ["the worker did not start"] * len(remaining)
            return
        is_alive = True
        while remaining and is_alive:
            figure, is_alive = f"stopped after {plan.cap:g} s", False
            try:
                if ours.poll(plan.cap):
                    figure, is_alive = ours.recv()
            except EOFError:
                figure = "the worker died"
            print(*remaining.pop(0), figure, file=sys.stderr)
            yield figure
        worker.kill()
        worker.join()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help="default: all")
    add("--libraries", action="append", metavar="DIR", help="repeat to compare builds")
    add("--runtime", type=Path, default=bundled.ROOT / "libdrykiln_runtime.so")
    torch = parser.add_mutually_exclusive_group().add_argument
    torch("--torch-compile", action="store_true", help="which takes minutes more")
    torch("--no-torch", action="store_true", help="the copy is then the only peer")
    add("--variant", default="full", help="which sizes: full, odd or aligned")
    add(
        "--cap",
        type=float,
        help="seconds for one figure; default 20, or 120 to compile",
    )
    args = parser.parse_intermixed_args()

    folders = args.libraries or [str(bundled.ROOT / "libraries")]
    peers = [COPY] if args.no_torch else [EAGER, *([COMPILED] if args.torch_compile else []), COPY]
    cap = args.cap or (120 if args.torch_compile else 20)
    cases = choose(args.workloads, args.variant)
    plan = Plan(cases, args.runtime.absolute(), cap, has_pytorch=not args.no_torch)
    jobs = [(name, each) for name in plan.cases for each in (*folders, *peers)]
    figures = dict(zip(jobs, measure(plan, jobs), strict=True))

    contestants = [*folders, *peers]
    titles = {each: Path(each).name for each in contestants}
    if len(folders) == 1:
        titles[folders[0]] = "drykiln"
    pairs = [(folder, peers[0]) for folder in folders]
    pairs += [(folders[-1], peer) for peer in peers[1:]]
    columns = [Column(f"{titles[each]} (us)", US) for each in contestants]
    columns += [Column(f"{titles[a]} / {b}") for a, b in pairs]
    table = Table(columns)
    for name in plan.cases:
        times = [figures[name, each] for each in contestants]
        ratios = [ratio(figures[name, a], figures[name, b]) for a, b in pairs]
        table.rows[name] = times + ratios
    print(table)
    ours = [figure for (_, each), figure in figures.items() if each in folders]
    return 1 if any(isinstance(figure, str) for figure in ours) else 0


if __name__ == "__main__":
    sys.exit(main())

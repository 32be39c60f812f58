"""Runs random tensor programs against numpy, and shrinks those that fail to case files."""

import argparse
import itertools
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.conformance import bundled, suite
from tests.conformance.check import Checker
from tests.conformance.devices import VALIDATED, Failure, execute
from tests.conformance.main import checkers
from tests.random_programs import screen
from tests.random_programs.generate import generate
from tests.random_programs.graph import Program


def shrink(seed: int, checker: Checker) -> Program:
    def fails(program: Program) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            try:
                checker.check(program.as_case(seed), Path(folder))
            except Failure:
                return True
        return False

    program = generate(seed)
    while smaller := next(filter(fails, program.smaller()), None):
        program = smaller
    return program


def suspects(args: argparse.Namespace, seeds: range) -> dict[str, list[int]]:
    """For each device, the seeds that do not pass in batches."""
    devices = {name: checker.device for name, checker in checkers(args).items()}
    # A process settles its libraries as it starts, and HIP's stand-in has one chip.
    others = [name for name in devices if not devices[name].is_amd]
    groups = [[name] for name in devices if name not in others] + [others] * bool(others)

    def passes(start: int, group: list[str]) -> list[str]:
        settings = (devices[name].environment.items() for name in group)
        environment = {
            name: value for each in settings for name, value in each if name not in VALIDATED
        }
        count = min(args.batch, seeds.stop - start)
        options = [*sys.argv[1:], f"--first={start}", f"--count={count}", "--among", *group]
        command = (sys.executable, "-m", screen.__name__, *options)
        process = execute(*command, environment=environment, timeout=3600)
        print(process.stderr, end="", file=sys.stderr)
        return process.stdout.splitlines()

    with ThreadPoolExecutor(args.jobs) as pool:
        batches = itertools.product(seeds[:: args.batch], groups)
        passed = {line for lines in pool.map(lambda it: passes(*it), batches) for line in lines}
    return {name: [s for s in seeds if f"{name} {s}" not in passed] for name in devices}


def run_singly(args: argparse.Namespace, device: str, seeds: list[int]) -> bool:
    """Says what is wrong with each program that fails, and shrinks the first of them."""
    checker = checkers(args)[device]
    # What a target refuses may lie in dead code, so neither a result nor an error is certain.
    seeds = [seed for seed in seeds if not checker.refusal(generate(seed).as_case(seed))]
    if not seeds:
        return True
    cases = [generate(seed).as_case(seed) for seed in seeds]
    failed = suite.run_all(device, cases, checker.check, args.jobs, args.keep)
    for each in failed[: args.shrink]:
        seed = seeds[cases.index(each)]
        path = args.failures / f"random_{seed}_{device}.mlir"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(shrink(seed, checker).as_case(seed).text)
        print(f"shrunk to {path}", flush=True)
    return not failed


def clear(args: argparse.Namespace, device: str, seeds: list[int]) -> bool:
    """Whether these suspects missed their batches only because the target refuses them."""
    if not run_singly(args, device, seeds):
        return False
    checker = checkers(args)[device]
    failed = [seed for seed in seeds if not checker.refusal(generate(seed).as_case(seed))]
    if failed:
        print(f"FAIL {device}: the seeds {failed} fail only in batches")
    return not failed


def main() -> int:
    parser = screen.parser(__doc__)
    add = parser.add_argument
    add("--batch", type=int, metavar="N", help="run N programs to a library, which is quicker")
    add("--shrink", type=int, default=3, help="how many failures, for each device")
    outputs = os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR", ".")
    add("--failures", type=bundled.user_path, default=outputs, metavar="DIR")
    args = parser.parse_args()

    seeds = range(args.first, args.first + args.count)
    if not args.batch:
        return not all([run_singly(args, device, list(seeds)) for device in checkers(args)])
    verdicts = []
    for device, left in suspects(args, seeds).items():
        print(f"{device}: {len(seeds) - len(left)} of {len(seeds)} passed in batches", flush=True)
        verdicts.append(not left or clear(args, device, left))
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())

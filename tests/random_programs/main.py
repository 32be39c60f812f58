"""Runs random tensor programs against numpy, and shrinks those that fail to case files."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from tests.conformance import bundled, case, suite
from tests.conformance.case import Case
from tests.conformance.check import Checker
from tests.conformance.devices import Failure
from tests.conformance.main import add_options, checkers
from tests.random_programs.generate import generate
from tests.random_programs.graph import Program


def as_case(program: Program, seed: int) -> Case:
    text = program.case_file(f"From the random program with seed {seed}.")
    return next(case.parse(f"random_{seed}", text))


def shrink(seed: int, checker: Checker) -> Program:
    def fails(program: Program) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            try:
                checker.check(as_case(program, seed), Path(folder))
            except Failure:
                return True
        return False

    program = generate(seed)
    while smaller := next(filter(fails, program.smaller()), None):
        program = smaller
    return program


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--first", type=int, default=0, help="the first program's seed")
    add("--count", type=int, default=100)
    add("--shrink", type=int, default=3, help="how many failures, for each device")
    outputs = os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR", ".")
    add("--failures", type=bundled.user_path, default=outputs, metavar="DIR")
    add_options(parser)
    args = parser.parse_args()

    seeds = range(args.first, args.first + args.count)
    cases = [as_case(generate(seed), seed) for seed in seeds]
    status = 0
    for device, checker in checkers(args).items():
        failed = suite.run_all(device, cases, checker.check, args.jobs, args.keep)
        for each in failed[: args.shrink]:
            seed = seeds[cases.index(each)]
            path = args.failures / f"random_{seed}_{device}.mlir"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(as_case(shrink(seed, checker), seed).text)
            print(f"shrunk to {path}", flush=True)
        status |= bool(failed)
    return status


if __name__ == "__main__":
    sys.exit(main())

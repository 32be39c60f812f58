"""Runs a batch of programs as the entries of one library, and names those that pass.

That is twice as quick as running each alone. `main` gives each batch a process of its own, so
that a crash costs only that batch.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.conformance import bundled
from tests.conformance.case import Case
from tests.conformance.check import Checker
from tests.conformance.compare import mismatch
from tests.conformance.devices import Failure
from tests.conformance.main import add_options, checkers
from tests.random_programs.generate import generate
from tests.random_programs.runtime import Library


class Trial:
    """One program, with the inputs and results that all devices share."""

    def __init__(self, case: Case, seed: int) -> None:
        arguments, self.results = case.signature()
        inputs = case.inputs(seed)
        self.case = case
        self.entry = case.name.partition(".")[0]
        self.arguments = [(type_, inputs[name]) for name, type_ in arguments.items()]
        self.weights = {f"{self.entry}_{n}": (t, inputs[n]) for n, t in case.weights().items()}
        self.expected = case.expected(inputs)
        # A further entry for each global that the program stores to tells what that then holds.
        text, self.states = case.program(), {}
        returned = re.findall(r"%(\w+)", text.rpartition("return")[2])
        for name, value, type_ in re.findall(r"global_store @(\w+) = %(\w+) : (.*)", text):
            self.states[f"{self.entry}_read_{name}"] = returned.index(value)
            text += f"""func.func @read_{name}() -> {type_} {{
              %0 = ml_program.global_load @{name} : {type_}
              return %0 : {type_}
            }}\n"""
        self.text = re.sub(r"@(?=\w)", f"@{self.entry}_", text).replace("_main(", "(")

    def passes(self, library: Library) -> bool:
        try:
            results = library.call(self.entry, self.arguments, self.results)
            compared = list(zip(results, self.expected, self.results, strict=True))
            for entry, number in self.states.items():
                _, want, type_ = compared[number]
                compared.append((library.call(entry, [], [type_])[0], want, type_))
        except Failure:
            return False
        tolerance = self.case.tolerance
        return not any(
            mismatch(t.decode(got), want, t.element, tolerance) for got, want, t in compared
        )


def passing(trials: dict[int, Trial], checker: Checker, runtime: Path) -> Iterator[int]:
    # One program that the target must refuse would take the whole library with it.
    trials = {seed: trial for seed, trial in trials.items() if not checker.refusal(trial.case)}
    text = "".join(trial.text for trial in trials.values())
    weights = {name: each for trial in trials.values() for name, each in trial.weights.items()}
    with Library(text, checker, runtime, weights) as library:
        yield from (seed for seed, trial in trials.items() if trial.passes(library))


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add, runtime = parser.add_argument, bundled.program("libdrykiln_runtime.so")
    add("--first", type=int, default=0, help="the first program's seed")
    add("--count", type=int, default=100)
    add("--runtime", type=bundled.user_path, default=runtime, metavar="LIB")
    add_options(parser)
    return parser


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--among", nargs="+", help="those of the devices that this process has")
    args, _ = options.parse_known_args()
    args.device = args.among or args.device

    seeds = range(args.first, args.first + args.count)
    trials = {seed: Trial(generate(seed).as_case(seed), args.seed) for seed in seeds}
    for device, checker in checkers(args).items():
        try:
            for seed in passing(trials, checker, args.runtime):
                print(device, seed, flush=True)
        except Failure as failure:
            print(failure, file=sys.stderr)


if __name__ == "__main__":
    main()

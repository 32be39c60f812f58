"""Random affine nests, whose results must be those of running them in order.

Their subscripts collide often, so a wrong proof of independence shows as a wrong number or, in the
simulator, as a race.
"""

import argparse
import json
import random
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.conformance import bundled, suite
from tests.conformance.devices import Failure, describe, execute, succeed
from tests.programs.main import devices

NESTS = 5
SIDE = 48
ARRAY = f"memref<{SIDE}x{SIDE}xi32>"
# Rows 1, 3, 5... of an array.
VIEW = f"memref<{SIDE // 2}x{SIDE}xi32, strided<[{2 * SIDE}, 1], offset: {SIDE}>>"
# Each combines a total with a term, in Python.
REDUCTIONS = {"addi": "{} + {}", "maxsi": "max({}, {})", "subi": "{} - {}", "xori": "{} ^ {}"}


class Nest:
    """Writes one nest on the arrays `a` and `b`, in MLIR and in Python."""

    def __init__(self, rng: random.Random) -> None:
        self.rng, self.names = rng, 0
        self.mlir: list[str] = []
        self.python: list[str] = []
        # The greatest value of each variable in scope. None is negative.
        self.reach: dict[str, int] = {}
        self.depth = 0
        self.usual: list[str] = []
        self.emit("%total = arith.constant 5 : i32", "total = np.int32(5)")
        total = self.loop(rng.randint(1, 3), "total" if rng.random() < 0.3 else None)
        self.emit(
            f"affine.store %{total or 'total'}, %b[0, 0] : {ARRAY}", f"b[0, 0] = {total or 5}"
        )

    def emit(self, mlir: str, python: str = "") -> None:
        self.mlir.append("  " * self.depth + mlir)
        self.python.append("  " * self.depth + python)

    def fresh(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def loop(self, levels: int, total: str | None) -> str | None:
        rng, name = self.rng, self.fresh("i")
        start, end, step = rng.randint(0, 3), rng.choice([2, 5, 7, 20]), rng.choice([1, 1, 2, 3])
        first, first_value = str(start), str(start)
        if self.reach and rng.random() < 0.2:
            first_value = rng.choice(list(self.reach))
            first = f"affine_map<(d) -> (d)>(%{first_value})"
        header = f"affine.for %{name} = {first} to {end} step {step}"
        result, carried = self.fresh("r"), self.fresh("t")
        if total:
            self.emit("", f"{carried} = {total}")
            header = f"%{result} = {header} iter_args(%{carried} = %{total}) -> i32"
        self.emit(header + " {", f"for {name} in range({first_value}, {end}, {step}):")
        self.depth, self.reach[name] = self.depth + 1, end - 1
        current = carried if total else None
        parts: list[Callable[[str | None], str | None]] = [self.statement]
        if levels > 1:
            parts = [lambda total: self.loop(levels - 1, total)]
        while rng.random() < 0.3 and len(parts) < 3:
            parts.insert(rng.randint(0, len(parts)), rng.choice([self.statement, parts[0]]))
        for part in parts:
            current = part(current)
        if total:
            self.emit(f"affine.yield %{current} : i32", f"{carried} = {current}")
        self.depth -= 1
        del self.reach[name]
        self.emit("}", f"{result} = {carried}" if total else "")
        return result if total else None

    def subscript(self, size: int) -> str:
        """In MLIR's syntax."""
        rng = self.rng
        while True:
            count = min(len(self.reach), rng.choice([0, 1, 1, 1, 1, 2]))
            terms = {n: rng.choice([1, 1, 1, 2, -1]) for n in rng.sample(list(self.reach), count)}
            shift = rng.choice([0, 0, 1, 2]) - sum(
                min(c, 0) * self.reach[n] for n, c in terms.items()
            )
            text = " + ".join([f"%{n} * {c}" for n, c in terms.items()] + [str(shift)])
            if shift + sum(max(c, 0) * self.reach[n] for n, c in terms.items()) < size:
                return rng.choice([text] * 10 + [f"({text}) mod 3", f"({text}) floordiv 2"])

    def element(self, arrays: str) -> tuple[str, str]:
        """Often the one before, since that is what makes a loop independent."""
        rng, array = self.rng, self.rng.choice(arrays)
        in_scope = all(
            word[1:] in self.reach
            for word in " ".join(self.usual).replace("(", "").split()
            if word[0] == "%"
        )
        if not self.usual or not in_scope or rng.random() < 0.3:
            self.usual = [self.subscript(SIDE // 2), self.subscript(SIDE)]
        place = f"{array}[{', '.join(self.usual)}]"
        python = place.replace("%", "").replace("mod", "%").replace("floordiv", "//")
        return f"%{place} : {VIEW if array == 'v' else ARRAY}", python

    def statement(self, total: str | None) -> str | None:
        rng = self.rng
        left, right, value = self.fresh("x"), self.fresh("x"), self.fresh("x")
        for name in (left, right):
            mlir, python = self.element("aabbbv")
            self.emit(f"%{name} = affine.load {mlir}", f"{name} = {python}")
        op = rng.choice(list(REDUCTIONS))
        self.emit(
            f"%{value} = arith.{op} %{left}, %{right} : i32",
            f"{value} = {REDUCTIONS[op].format(left, right)}",
        )
        if not total or rng.random() < 0.4:
            mlir, python = self.element("aaaav")
            if rng.random() < 0.15:
                name, least = rng.choice(list(self.reach)), rng.randint(1, 5)
                condition = f"affine_set<(d) : (d - {least} >= 0)>(%{name})"
                self.emit(
                    f"affine.if {condition} {{ affine.store %{value}, {mlir} }}",
                    f"if {name} >= {least}: {python} = {value}",
                )
            else:
                self.emit(f"affine.store %{value}, {mlir}", f"{python} = {value}")
        if not total:
            return None
        more, op = self.fresh("t"), rng.choice(["addi", "addi", *REDUCTIONS])
        self.emit(
            f"%{more} = arith.{op} %{total}, %{value} : i32",
            f"{more} = {REDUCTIONS[op].format(total, value)}",
        )
        return more


@dataclass(frozen=True)
class Seed:
    number: int

    @property
    def name(self) -> str:
        return f"seed{self.number}"


def program(nests: list[Nest]) -> str:
    """Each nest is a function. The entry takes and writes two arrays for each."""
    pair, lines = f"{ARRAY}, {ARRAY}", []
    for number, nest in enumerate(nests):
        lines += [
            f"func.func private @nest{number}(%a: {ARRAY}, %b: {ARRAY}) {{",
            f"%v = memref.subview %a[1, 0][{SIDE // 2}, {SIDE}][2, 1] : {ARRAY} to {VIEW}",
            *nest.mlir,
            f"%corner = affine.load %a[0, 0] : {ARRAY}",
            f"affine.store %corner, %a[0, 0] : {ARRAY}",
            "return }",
        ]
    numbers = range(len(nests))
    parameters = ", ".join(f"%a{n}: {ARRAY}, %b{n}: {ARRAY}" for n in numbers)
    calls = [f"call @nest{n}(%a{n}, %b{n}) : ({pair}) -> ()" for n in numbers]
    return "\n".join([*lines, f"func.func @main({parameters}) {{", *calls, "return }"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--drykiln", type=bundled.user_path, default=bundled.program("drykiln"))
    add("--device", choices=["sim", "vulkan", "vulkan-minimal"], default="sim")
    add("--first", type=int, default=0, help="the first seed")
    add("--count", type=int, default=10)
    add("--keep", type=bundled.user_path, metavar="DIR", help="keep programs, inputs and outputs")
    args = parser.parse_args()
    device, kernels = devices()[args.device], []

    def check(seed: Seed, folder: Path) -> None:
        rng = random.Random(seed.number)
        nests = [Nest(rng) for _ in range(NESTS)]
        source, library = folder / "nests.mlir", folder / "nests.so"
        source.write_text(program(nests))
        succeed(args.drykiln, "compile", source, f"--target={device.target}", "-o", library)
        kernels.extend(json.loads(succeed(args.drykiln, "inspect", library, "--json"))["kernels"])
        shape = (2 * NESTS, SIDE, SIDE)
        arrays = np.random.default_rng(seed.number).integers(-999, 999, shape, np.int32)
        options = [f"--device={device.option}"]
        for n, array in enumerate(arrays):
            np.save(folder / f"in{n}.npy", array)
            options += [f"--input={folder}/in{n}.npy", f"--output={folder}/out{n}.npy"]
        process = execute(args.drykiln, "run", library, *options, environment=device.environment)
        if process.returncode or process.stdout:
            raise Failure(describe(process))
        for nest, a, b in zip(nests, arrays[::2], arrays[1::2], strict=True):
            with np.errstate(over="ignore"):
                exec("\n".join(nest.python), {"np": np, "a": a, "b": b, "v": a[1::2]})
        for n, want in enumerate(arrays):
            if not np.array_equal(np.load(folder / f"out{n}.npy"), want):
                raise Failure("\n".join(["this nest gave other numbers:", *nests[n // 2].mlir]))

    seeds = [Seed(number) for number in range(args.first, args.first + args.count)]
    failed = suite.run_all(args.device, seeds, check, keep=args.keep)
    print(f"{NESTS * args.count} nests gave {len(kernels)} kernels")
    return 1 if failed or 4 * len(kernels) < NESTS * args.count else 0


if __name__ == "__main__":
    sys.exit(main())

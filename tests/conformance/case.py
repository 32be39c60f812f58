"""Reads case files: a program whose comments say how to feed and judge it.

docs/testing.md describes the directives.
"""

import fnmatch
import gzip
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tests.conformance import bundled, safetensors, template, vocabulary
from tests.conformance.compare import mismatch
from tests.conformance.elements import Array, Type, cast, is_packed

CASES = bundled.ROOT / "tests/cases"

_DIRECTIVE = re.compile(r"^// ([A-Z]{3,})(?: (\w+))?: *(.*)$", re.MULTILINE)
_KEYWORDS = {"CASE", "INPUT", "LET", "EXPECT", "TOLERANCE"}
_KEYWORDS |= {"KERNELS", "SCHEDULE", "ONLY", "FAILS", "FLAGS", "READS", "MOVES", "CONFIGS"}
_KEYWORDS |= {"SCHEDULED"}
_INCLUDE = re.compile(r"^// INCLUDE: (.*)\n", re.MULTILINE)
_LIBRARY_OP = re.compile(r"\b(math|complex|tosa)\.\w|\.(remf|softmax|attention|fft)\b")
_WEIGHT = re.compile(rf"@(\w+)\(#ml_program\.extern : ({template.TYPE})\)")


@dataclass(frozen=True)
class Case:
    """One file with one choice of its parameters, named GROUP/FILE.VARIANT."""

    name: str
    text: str
    parameters: template.Parameters
    dynamic: frozenset[str]

    @property
    def variant(self) -> str:
        return self.name.partition(".")[2]

    @property
    def is_full_size(self) -> bool:
        return self.variant.partition("_")[0] == "full"

    @property
    def may_call_libdevice(self) -> bool:
        return bool(_LIBRARY_OP.search(self.program()))

    @property
    def flags(self) -> list[str]:
        return (self.directive("FLAGS") or "").split()

    @property
    def tolerance(self) -> float:
        return float(self.evaluate(self.directive("TOLERANCE") or "0"))

    def runs_on(self, target: str | None) -> bool:
        return bool(re.match(self.directive("ONLY") or "", target or "cpu"))

    def schedule_on(self, target: str) -> str | None:
        applies = re.match(self.directive("SCHEDULED") or "", target)
        return self.directive("SCHEDULE") if applies else None

    def directives(self, keyword: str) -> list[tuple[str, str]]:
        found = _DIRECTIVE.findall(self.text)
        return [(label, value) for word, label, value in found if word == keyword]

    def directive(self, keyword: str) -> str | None:
        """The value labelled with this variant's name, or else the one with no label."""
        values = dict(self.directives(keyword))
        return values.get(self.variant, values.get(""))

    def evaluate(self, expression: str, **names: Any) -> Any:
        with np.errstate(all="ignore"):
            return eval(expression, {**vocabulary.REFERENCE, **self.parameters} | names)

    def program(self) -> str:
        return template.render(self.text, self.parameters, self.dynamic)

    def signature(self) -> tuple[dict[str, Type], list[Type]]:
        main = template.MAIN.search(template.render(self.text, self.parameters))
        if not main:
            raise ValueError(f"{self.name} has no @main")
        arguments = template.ARGUMENT.findall(main[1])
        results = re.findall(template.TYPE, main[2])
        return {name: _type(t) for name, t in arguments}, [_type(t) for t in results]

    def weights(self) -> dict[str, Type]:
        """The extern globals."""
        found = _WEIGHT.findall(template.render(self.text, self.parameters))
        return {name: _type(t) for name, t in found}

    def inputs(self, seed: int = 0) -> dict[str, Array]:
        """The arguments, and then the weights."""
        rng = np.random.default_rng(seed)
        recipes = dict(self.directives("INPUT"))
        inputs = {}
        for name, type_ in (self.signature()[0] | self.weights()).items():
            recipe = recipes.pop(name, "anything()")
            drawn = self.evaluate(recipe, **vocabulary.recipes(rng, type_))
            inputs[name] = cast(np.broadcast_to(drawn, type_.shape), type_.element)
        if recipes:
            raise ValueError(f"{self.name} has no argument named {', '.join(recipes)}")
        return inputs

    def expected(self, inputs: dict[str, Array]) -> list[Array]:
        names: dict[str, Any] = dict(inputs)
        for name, expression in self.directives("LET"):
            names[name] = self.evaluate(expression, **names)
        results = self.directives("EXPECT")
        return [np.asarray(self.evaluate(value, **names)) for _, value in results]

    def save_inputs(self, inputs: dict[str, Array], folder: Path) -> list[Path]:
        paths = []
        for i, (name, type_) in enumerate(self.signature()[0].items()):
            paths.append(folder / f"in{i}.npy")
            np.save(paths[-1], type_.encode(inputs[name]))
        return paths

    def output_paths(self, folder: Path) -> list[Path]:
        return [folder / f"out{i}.npy" for i in range(len(self.signature()[1]))]

    def library_in(self, export: Path) -> Path:
        """It is compressed, so that an export is small enough to carry."""
        return export / f"{self.name}.so.gz"

    def unpack_library(self, export: Path, folder: Path) -> Path:
        library = folder / "library.so"
        library.write_bytes(gzip.decompress(self.library_in(export).read_bytes()))
        return library

    def judge(self, outputs: Sequence[Path], expected: Sequence[Array]) -> str | None:
        """Says what is wrong with the files that a run wrote, or returns None."""
        problems = []
        results = self.signature()[1]
        for path, type_, want in zip(outputs, results, expected, strict=True):
            if want.shape != type_.shape:
                raise ValueError(f"{self.name} expects {want.shape} for {type_}")
            try:
                problem = mismatch(type_.load(path), want, type_.element, self.tolerance)
            except (OSError, EOFError, ValueError) as error:
                problem = str(error)
            if problem:
                problems.append(f"{path.stem}: {problem}")
        return "\n".join(problems) or None


Weights = Mapping[str, tuple[Type, Array]]

_SAFETENSORS = {"bf16": "BF16", "f8E4M3FN": "F8_E4M3", "f8E5M2": "F8_E5M2"}
_SAFETENSORS |= {"f8E4M3FNUZ": "F8_E4M3FNUZ", "f8E5M2FNUZ": "F8_E5M2FNUZ"}


def save_weights(weights: Weights, folder: Path) -> Path:
    def stored(type_: Type, values: Array) -> Array | safetensors.Raw:
        bits = type_.encode(values)
        if type_.element in _SAFETENSORS:
            return safetensors.Raw(_SAFETENSORS[type_.element], bits)
        if type_.element == "complex<f64>":
            return np.stack([bits.real, bits.imag], axis=-1)
        return type_.in_memory(values) if is_packed(type_.element) else bits

    tensors = {name: stored(*weight) for name, weight in weights.items()}
    return safetensors.save(folder / "weights.safetensors", tensors)


def _type(text: str) -> Type:
    sizes = re.findall(r"(\d+)x", text)
    element = re.sub(r"tensor<(?:\d+x)*(.*)>", r"\1", text)
    return Type(tuple(map(int, sizes)), element)


def parse(name: str, text: str) -> Iterator[Case]:
    """Each CASE line is a variant, and changes the parameters of the first."""
    directives = _DIRECTIVE.findall(text)
    if unknown := {word for word, _, _ in directives} - _KEYWORDS:
        raise ValueError(f"{name} has the unknown directive {', '.join(unknown)}")
    variants = [(label, value) for word, label, value in directives if word == "CASE"]
    first: dict[str, str] = {}
    for label, value in variants or [("", "")]:
        settings = first | dict(re.findall(r"(\w+)=(\S+)", value))
        first = first or settings
        yield Case(
            name=f"{name}.{label}" if label else name,
            text=text,
            parameters={
                key: int(value.lstrip("?")) if value.lstrip("?-").isdigit() else value
                for key, value in settings.items()
            },
            dynamic=frozenset(k for k, v in settings.items() if v.startswith("?")),
        )


def _read(path: Path) -> str:
    def parts(names: re.Match[str]) -> str:
        return "".join((path.parent / f"parts/{it}.mlir").read_text() for it in names[1].split())

    return _INCLUDE.sub(parts, path.read_text())


def find(patterns: Sequence[str] = (), full_size: bool = False) -> list[Case]:
    """The cases whose names hold one of the glob patterns; a path names a file's own."""
    paths = [bundled.user_path(p) for p in patterns if p.endswith(".mlir")]
    cases = [case for path in paths for case in parse(path.stem, _read(path))]
    globs = [f"*{p}*" for p in patterns or [""] if not p.endswith(".mlir")]
    for path in sorted(CASES.glob("*/*.mlir")):
        for case in parse(f"{path.parent.name}/{path.stem}", _read(path)):
            if any(fnmatch.fnmatchcase(case.name, glob) for glob in globs):
                cases.append(case)
    return [case for case in cases if case.is_full_size == full_size]

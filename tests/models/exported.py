"""The folder that export.py writes for a model, and check.py reads."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from tests.conformance.elements import Array


@dataclass(frozen=True)
class Attention:
    """What must be fused at one call."""

    layers: int
    scores: int  # the elements of one sequence's scores, over all heads


@dataclass(frozen=True)
class Call:
    """Arguments, and PyTorch's results for them."""

    folder: Path

    def save(self, inputs: list[Array], results: list[Array], attention: Attention | None) -> None:
        self.folder.mkdir()
        for stem, arrays in ("in", inputs), ("want", results):
            for index, array in enumerate(arrays):
                np.save(self.folder / f"{stem}{index:03}.npy", array)
        if attention:
            (self.folder / "attention.json").write_text(json.dumps(asdict(attention)))

    @property
    def inputs(self) -> list[Path]:
        return sorted(self.folder.glob("in*.npy"))

    @property
    def results(self) -> list[Path]:
        return sorted(self.folder.glob("want*.npy"))

    @property
    def attention(self) -> Attention | None:
        path = self.folder / "attention.json"
        return Attention(**json.loads(path.read_text())) if path.exists() else None


@dataclass(frozen=True)
class Exported:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def source(self) -> Path:
        return self.folder / "model.mlir"

    def call(self, index: int) -> Call:
        return Call(self.folder / f"call{index}")

    @property
    def calls(self) -> list[Call]:
        return [Call(folder) for folder in sorted(self.folder.glob("call*"))]

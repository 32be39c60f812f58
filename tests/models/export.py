"""Exports variants through torch-mlir: `export.py FOLDER NAME...`, in the PyTorch environment.

A variant that cannot be exported gets no model.mlir, and the others go on.
"""

import contextlib
import sys
import traceback
from pathlib import Path
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_mlir import fx
from torch_mlir.extras.fx_decomp_util import get_decomposition_table

from tests.models import architectures
from tests.models.architectures import EXPORTED, OTHER, Model
from tests.models.exported import Exported
from tests.models.variants import BY_NAME, Variant


class Wrapper(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.inner = model.inner
        self.model = model

    def forward(self, *tensors: torch.Tensor) -> Any:
        return self.model.function(*tensors)


def export(variant: Variant, exported: Exported) -> None:
    torch.manual_seed(0)
    model: Model = getattr(architectures, variant.model)(variant)
    for index, size in enumerate([EXPORTED, OTHER] if variant.is_dynamic else [EXPORTED]):
        inputs = model.draw(size)
        results = model.function(*inputs)
        results = results if isinstance(results, tuple) else (results,)
        exported.call(index).save(_arrays(inputs), _arrays(results), model.attention(size))

    mlir = _lower(variant, model)
    with exported.source.open("w") as file:
        mlir.operation.print(file=file)


def _lower(variant: Variant, model: Model) -> Any:
    """Takes a way round torch-mlir's faults only where it must, so its defaults are tested too."""
    module = Wrapper(model)
    # The importer fails on buffers that are not in the state_dict.
    for part in module.modules():
        part._non_persistent_buffers_set.clear()

    axes = tuple(dict.fromkeys(each, torch.export.Dim.DYNAMIC) for each in model.dynamic_axes)
    shapes = (axes,) if variant.is_dynamic else None
    table = get_decomposition_table() | {torch.ops.aten.view.default: _view}

    # GPT-2 views sdpa's result, whose strides otherwise change when it is decomposed.
    with sdpa_kernel(SDPBackend.MATH) if variant.model == "gpt2" else contextlib.nullcontext():
        program = torch.export.export(module, model.draw(EXPORTED), dynamic_shapes=shapes)
        return fx.export_and_import(
            program, output_type="linalg-on-tensors", decomposition_table=table
        )


def _view(x: torch.Tensor, shape: list[int]) -> Any:
    """torch-mlir merges two dynamic sizes as if the second were 1, unless it merges all."""
    if len(shape) == 2 and sum(isinstance(size, torch.SymInt) for size in x.shape) > 1:
        return x.view(-1).view(shape)
    return NotImplemented


def _arrays(tensors: tuple[torch.Tensor, ...]) -> list[Any]:
    return [tensor.contiguous().numpy() for tensor in tensors]


def main() -> None:
    torch.set_grad_enabled(False)
    for name in sys.argv[2:]:
        exported = Exported(Path(sys.argv[1], name))
        exported.folder.mkdir(parents=True)
        try:
            export(BY_NAME[name], exported)
        except Exception:
            print(f"error: cannot export {name}\n{traceback.format_exc(-3)}", file=sys.stderr)


if __name__ == "__main__":
    main()

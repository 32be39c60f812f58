"""The part of tests/frameworks/models that CI runs."""

import dataclasses
import os
import subprocess
import sys

import pytest
import torch

from tests.frameworks.models.catalog import TINY
from tests.frameworks.models.check import check


@pytest.mark.parametrize(
    ("name", "dtype", "expected"),
    [("llama", torch.float32, "same tokens"), ("vit", torch.bfloat16, "of eager PyTorch's")],
)
def test_model_agrees_as_one_graph(name, dtype, expected):
    report = check(TINY[name], dtype)
    assert report.startswith("1 graph,") and report.endswith(expected)


def test_llama_runs_on_an_amd_gpu():
    variables = {"LD_LIBRARY_PATH": os.environ["HIP_STAND_IN"], "DRYKILN_DEVICE": "hip"}
    # A process settles its libraries as it starts.
    script = [sys.executable, "-P", __file__]
    report = subprocess.check_output(script, env=os.environ | variables, text=True)
    assert report.startswith("1 graph,")


if __name__ == "__main__":
    print(check(dataclasses.replace(TINY["llama"], generates=False), torch.float32))

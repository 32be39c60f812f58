"""Inputs as people have them, and outputs that are whole or absent."""

import os
import resource
from pathlib import Path

import numpy as np
import pytest

CPU = ("--target", "cpu")


def listing():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_marks_and_line_endings_change_nothing(drykiln, encoding):
    text = Path("add.mlir").read_text()
    clean = drykiln.compile(text, "cpu").read_bytes()
    Path("in.mlir").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    drykiln("compile", "in.mlir", *CPU, "-o", "other.so")
    assert Path("other.so").read_bytes() == clean


def test_standard_input_nested_modules_and_odd_paths(drykiln, rng):
    text = f"module {{ module @model {{ {Path('add.mlir').read_text()} }} }}"
    drykiln("compile", "-", *CPU, "-o", "моя модель.so", input=text.encode())
    a, b = rng.normal(size=(2, 13)).astype("f4")
    assert np.array_equal(drykiln.call("моя модель.so", a, b)[0], a + b)


def test_a_failure_leaves_everything_as_it_was(drykiln):
    Path("bad.mlir").write_text("func.func @")
    Path("out.so").write_text("old")
    before = listing()
    drykiln.error("compile", "bad.mlir", *CPU, "-o", "out.so")
    drykiln.error("compile", "bad.mlir", *CPU, "--emit=mlir", "-o", "new/folder")
    drykiln.error("compile", "add.mlir", *CPU, "--emit=mlir", "-o", "out.so")
    drykiln.error("compile", "add.mlir", *CPU, "-o", "absent/out.so")
    drykiln.error("compile", "add.mlir", *CPU, "-o", ".")
    assert listing() == before


@pytest.mark.parametrize("options", [("-o", "out.so"), ("--emit=mlir", "-o", "a/b")])
def test_a_full_disk_leaves_no_litter(drykiln, options):
    Path("out.so").write_text("old")
    before = listing()
    message = drykiln.error(
        "compile", "add.mlir", *CPU, *options,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        env=os.environ | {"TMPDIR": os.getcwd()},
    )  # fmt: skip
    assert "File too large" in message
    assert listing() == before


def test_the_input_is_never_overwritten(drykiln):
    Path("link.so").symlink_to("add.mlir")
    before = listing()
    message = drykiln.error("compile", "add.mlir", *CPU, "-o", "link.so")
    assert message == "error: the output link.so is the input; choose another name\n"
    with open("add.mlir") as file:
        assert "is the input" in drykiln.error("compile", "-", *CPU, "-o", "add.mlir", stdin=file)
    assert "is the input" in drykiln.error("run", "add.mlir", "--output", "./add.mlir")
    assert listing() == before


def test_a_folder_keeps_its_other_files(drykiln):
    Path("out").mkdir()
    Path("out/notes").write_text("mine")
    drykiln("compile", "add.mlir", *CPU, "--emit=mlir", "-o", "out")
    assert sorted(os.listdir("out")) == ["add.cpu.mlir", "notes"]

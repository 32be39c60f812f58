"""Outputs are whole or absent. `Drykiln.error` checks that a failure changes no file."""

import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

CPU = ("--target", "cpu")
TWO_RESULTS = "func.func @main(%a: f32) -> (f32, f32) { return %a, %a : f32, f32 }"


def test_a_failure_leaves_everything_as_it_was(drykiln):
    Path("bad.mlir").write_text("func.func @")
    Path("out.so").write_text("old")
    drykiln.error("compile", "bad.mlir", *CPU, "-o", "out.so")
    drykiln.error("compile", "bad.mlir", *CPU, "--emit=mlir", "-o", "new/folder")
    drykiln.error("compile", "add.mlir", *CPU, "--emit=mlir", "-o", "out.so")
    drykiln.error("compile", "add.mlir", *CPU, "-o", "absent/out.so")
    drykiln.error("compile", "add.mlir", *CPU, "-o", ".")


@pytest.mark.parametrize("options", [("-o", "out.so"), ("--emit=mlir", "-o", "a/b")])
def test_a_full_disk_leaves_no_litter(drykiln, options):
    Path("out.so").write_text("old")
    message = drykiln.error(
        "compile", "add.mlir", *CPU, *options,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )  # fmt: skip
    assert "File too large" in message


def test_the_input_is_never_overwritten(drykiln):
    Path("link.so").symlink_to("add.mlir")
    message = drykiln.error("compile", "add.mlir", *CPU, "-o", "link.so")
    assert message == "error: the output link.so is the input; choose another name\n"
    with open("add.mlir") as file:
        assert "is the input" in drykiln.error("compile", "-", *CPU, "-o", "add.mlir", stdin=file)
    assert "is the input" in drykiln.error("run", "add.mlir", "--output", "./add.mlir")


def test_a_folder_keeps_its_other_files(drykiln):
    Path("out").mkdir()
    Path("out/notes").write_text("mine")
    drykiln("compile", "add.mlir", *CPU, "--emit=mlir", "-o", "out")
    assert sorted(os.listdir("out")) == ["add.cpu.mlir", "notes"]


@pytest.mark.parametrize("option", ["--output", "--profile"])
@pytest.mark.parametrize("read", ["out.so", "in1.npy", "sum.npy"])
def test_a_run_overwrites_nothing_that_it_reads(drykiln, option, read):
    inputs = drykiln.save([np.ones(3, "f4"), np.ones(3, "f4")])
    np.save("sum.npy", np.full(3, 2, "f4"))
    library = drykiln.compile(Path("add.mlir").read_text(), "cpu")
    message = drykiln.error("run", library, *inputs, "--expect=sum.npy", option, f"./{read}")
    assert message == f"error: the output ./{read} is the input; choose another name\n"


def test_no_result_is_written_unless_all_are(drykiln):
    Path("two.mlir").write_text(TWO_RESULTS)
    Path("first.npy").write_text("old")
    outputs = ("--output=first.npy", "--output=/dev/full")
    message = drykiln.error("run", "two.mlir", "--device=cpu", *outputs)
    assert message.endswith("error: cannot write /dev/full: No space left on device\n")


@pytest.mark.parametrize("command", [("targets",), ("run", "two.mlir", "--device=cpu")])
def test_a_closed_pipe_is_no_signal(drykiln, command):
    Path("two.mlir").write_text(TWO_RESULTS)
    reader, writer = os.pipe()
    os.close(reader)
    message = drykiln.error(*command, stdout=writer)
    assert message.endswith("error: cannot write to standard output: Broken pipe\n")
    drykiln.error("inspect", "absent.mlir", stderr=writer)
    os.close(writer)


def stalled_run():
    """A run that has written one result, and waits for a reader of the other."""
    Path("two.mlir").write_text(TWO_RESULTS)
    Path("first.npy").write_text("old")
    os.mkfifo("second.npy")

    def has_written():
        try:
            return any(path.stat().st_size for path in Path().glob(".drykiln-*"))
        except FileNotFoundError:
            return False

    outputs = ("--output=first.npy", "--output=second.npy")
    return has_written, "run", "two.mlir", "--device=cpu", *outputs


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_no_litter(drykiln, number):
    # A shell starts its background jobs with some of these ignored.
    signal.signal(number, signal.SIG_DFL)
    assert drykiln.signalled(number, *stalled_run()).endswith("\nerror: interrupted\n")


def test_a_crash_leaves_no_litter_and_says_how_to_repeat_it(drykiln):
    message = drykiln.signalled(signal.SIGABRT, *stalled_run())
    assert "error: crashed, or ran out of memory\nnote: to report this" in message
    assert message.endswith(" run two.mlir --device=cpu --output=first.npy --output=second.npy\n")

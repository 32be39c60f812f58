"""The programs that the wheel puts on the PATH."""

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path

from drykiln import _hip, _toolkit

# The package is laid out as an installed prefix is.
_PREFIX = Path(__file__).absolute().parent


def compiler() -> None:
    """`drykiln`: becomes the bundled compiler."""
    # Python ignores these, and the compiler would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = str(_PREFIX / "bin/drykiln")
    variables = _toolkit.environment() | _hip.environment()
    os.execve(program, [program, *sys.argv[1:]], variables)


def config() -> None:
    """`drykiln-config`: prints what a C compiler needs to use the bundled runtime."""
    libraries = _PREFIX / "lib"
    parser = argparse.ArgumentParser(
        description="Prints the flags for a C or C++ program that calls a library from drykiln."
    )
    for option, text, flags in [
        ("--cflags", "the flags to compile with", [f"-I{_PREFIX / 'include'}"]),
        (
            "--libs",
            "the flags to link with, and a run path to the runtime",
            [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ldrykiln_runtime", "-lm"],
        ),
    ]:
        parser.add_argument(
            option, action="append_const", const=shlex.join(flags), dest="flags", help=text
        )
    print(*parser.parse_args().flags or parser.error("give --cflags, --libs or both"))

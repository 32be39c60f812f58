"""Runs the `// RUN:` lines of each file here, in which `%s` is that file.

`not COMMAND` wants the exit status 1. `// RUN amdgpu !cuda:` runs only in builds that have the
first and lack the second. A line that ends in a backslash goes on in the next.
"""

import os
import re
import shlex
from pathlib import Path

import pytest

FOLDER = Path(__file__).absolute().parent


def holds(condition):
    return (f"HAS_{condition.lstrip('!').upper()}" in os.environ) != condition.startswith("!")


@pytest.mark.parametrize(
    "name", sorted(str(p.relative_to(FOLDER)) for p in FOLDER.glob("*/*.mlir"))
)
def test_file(name, shell):
    text = (FOLDER / name).read_text().replace("\\\n//", "")
    lines = re.findall(r"^// RUN([ !\w]*): (.*)$", text, re.MULTILINE)
    assert lines
    commands = [command for needs, command in lines if all(map(holds, needs.split()))]
    if not commands:
        pytest.skip("this build lacks what the file needs")
    for command in commands:
        shell(command.replace("%s", shlex.quote(str(FOLDER / name))))

"""Runs a check over many cases at once, and reports."""

import os
import shutil
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from tests.conformance.devices import Failure

CORES = len(os.sched_getaffinity(0))


class Named(Protocol):
    @property
    def name(self) -> str: ...


def run_all[Case: Named](
    title: str,
    cases: Sequence[Case],
    check: Callable[[Case, Path], None],
    jobs: int = CORES,
    keep: Path | None = None,
) -> list[Case]:
    """Returns the cases that failed. Each gets a folder, which stays under `keep`."""
    if not cases:
        sys.exit("error: no case matches")

    def passes(case: Case) -> bool:
        folder = Path(scratch, title, case.name)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            check(case, folder)
        except Failure as failure:
            detail = textwrap.indent("\n".join(str(failure).splitlines()[:20]), "    ")
            print(f"FAIL {title} {case.name}\n{detail}\n", end="", flush=True)
            return False
        finally:
            if not keep:
                shutil.rmtree(folder)
        return True

    start = time.monotonic()
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(jobs) as pool:
        scratch = keep or temporary
        verdicts = list(pool.map(passes, cases))
    seconds = time.monotonic() - start
    print(f"{title}: {sum(verdicts)} of {len(cases)} passed in {seconds:.0f} s")
    return [case for case, passed in zip(cases, verdicts, strict=True) if not passed]

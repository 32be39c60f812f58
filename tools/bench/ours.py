"""drykiln, measured through its command line."""

import json
from dataclasses import dataclass
from pathlib import Path

from tools.bench.usage import Usage, measure
from tools.bench.workload import Workload

_TARGETS = {"ptx": "sm_80", "cubin": "sm_80", "spirv": "vulkan"}
_DEVICES = {
    "lavapipe": ("--device", "vulkan"),
    "sm_80": ("--device", "sim", "--no-sanitize"),
}


@dataclass(frozen=True)
class Drykiln:
    program: Path
    cap: float

    def compile(self, workload: Workload, kind: str) -> Usage:
        options = ("--target", _TARGETS[kind], "--emit", kind)
        command = (self.program, "compile", workload.source, *options)
        return measure(*command, "-o", workload.folder / kind, cap=self.cap)

    def time(self, workload: Workload, target: str) -> tuple[float, int]:
        """The seconds of a warm call, and the peak bytes of a run that makes one call."""
        library = workload.folder / f"{target}.so"
        command = (self.program, "compile", workload.source, "--target", target)
        measure(*command, "-o", library, cap=self.cap)
        call = (library, *_DEVICES[target], *(f"--input={p}" for p in workload.inputs))
        outputs = (f"--output={path}" for path in workload.outputs)
        once = measure(self.program, "run", *call, *outputs, cap=self.cap)
        workload.check_outputs()
        report = measure(self.program, "bench", *call, "--json", cap=self.cap * 8)
        return json.loads(report.output)["median_seconds"], once.peak_bytes

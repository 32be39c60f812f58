"""Runs the cases under tests/cases on one or more devices."""

import argparse
import dataclasses
import os
import sys

from tests.conformance import bundled, case, suite
from tests.conformance.check import Checker
from tests.conformance.devices import DEVICES, QUICK_LAVAPIPE


def add_options(parser: argparse.ArgumentParser) -> None:
    add, path = parser.add_argument, bundled.user_path
    add("--drykiln", type=path, default=bundled.program("drykiln"), help="the compiler")
    add("--spirv-val", default=os.environ.get("SPIRV_VAL", "spirv-val"))
    add("--device", action="append", choices=DEVICES, help="default: all but cuda and hip")
    add("--chip", help="the target of sim and cuda, or of hip")
    add("--driver", type=path, metavar="DIR", help="holds a libcuda.so or a libamdhip64.so")
    add("--gpu", action="store_true", help="in place of the simulators and lavapipe")
    add("--only-libdevice", action="store_true", help="compile all, but run only what may call it")
    add("--seed", type=int, default=0, help="of the inputs")
    add("--jobs", type=int, default=suite.CORES)
    add("--keep", type=path, metavar="DIR", help="keep sources, inputs and outputs")


def checkers(args: argparse.Namespace) -> dict[str, Checker]:
    chosen = {}
    for name in args.device or [name for name in DEVICES if name not in ("cuda", "hip")]:
        device = DEVICES[name]
        if args.chip and (name == "hip" if args.chip.startswith("gfx") else device.is_nvidia):
            device = dataclasses.replace(device, target=args.chip)
        if args.driver and name == "cuda":
            search = {"LD_LIBRARY_PATH": str(args.driver.absolute())}
            device = dataclasses.replace(device, environment=search)
        if device.is_amd:
            stand_in = bundled.hip_driver(
                device.target or "", args.driver and args.driver.absolute()
            )
            device = dataclasses.replace(device, environment=stand_in)
        if device.option == "vulkan":
            pinned = {**device.environment, **bundled.lavapipe(), **QUICK_LAVAPIPE}
            device = dataclasses.replace(device, environment=pinned)
        device, spirv_val = (device.on_gpu(), None) if args.gpu else (device, args.spirv_val)
        chosen[name] = Checker(device, args.drykiln, spirv_val, args.seed, args.only_libdevice)
    return chosen


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="parts of names, or .mlir files")
    parser.add_argument("--full", action="store_true", help="the full-size workloads")
    parser.add_argument("--list", action="store_true", help="only print the names")
    add_options(parser)
    args = parser.parse_intermixed_args()

    cases = case.find(args.cases, args.full)
    if not cases:
        parser.error("no case matches")
    if args.list:
        print("\n".join(each.name for each in cases))
        return 0
    status = 0
    for name, checker in checkers(args).items():
        if chosen := [each for each in cases if each.runs_on(checker.device.target)]:
            status |= bool(suite.run_all(name, chosen, checker.check, args.jobs, args.keep))
    return status


if __name__ == "__main__":
    sys.exit(main())

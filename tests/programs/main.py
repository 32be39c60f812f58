"""Runs the kernel and loop programs under tests/programs on one or more devices."""

import argparse
import sys

from tests.conformance import bundled, suite
from tests.conformance.devices import QUICK_LAVAPIPE, Device
from tests.programs import program
from tests.programs.judge import Judge


def devices() -> dict[str, Device]:
    # The validation layer prints to standard output, which must hold the CHECK lines alone.
    vulkan = bundled.lavapipe() | {"VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
    vulkan |= QUICK_LAVAPIPE
    return {
        "sim": Device("sim", "sm_80"),
        "hopper": Device("sim", "sm_90a"),
        "vulkan": Device("vulkan", "vulkan", vulkan),
        "vulkan-minimal": Device("vulkan", "vulkan-minimal", vulkan),
        "vulkan-matrix8": Device("vulkan", "vulkan-matrix8", vulkan),
        **{chip: on_hip(chip) for chip in ("gfx90a", "gfx942", "gfx1100")},
    }


def on_hip(chip: str) -> Device:
    return Device("hip", chip, bundled.hip_driver(chip))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add, known = parser.add_argument, devices()
    add("programs", nargs="*", help="parts of names, or .mlir files")
    add("--drykiln", type=bundled.user_path, default=bundled.program("drykiln"))
    add("--device", action="append", choices=[*known, "hip"], help="default: all but hip")
    add("--chip", default="gfx942", help="the target of hip")
    add("--gpu", action="store_true", help="in place of the simulators and lavapipe")
    add("--jobs", type=int, default=suite.CORES)
    args = parser.parse_intermixed_args()

    names = args.device or list(known)
    known["hip"] = on_hip(args.chip)
    programs = program.find(args.programs)
    if not programs:
        parser.error("no program matches")
    if args.gpu:
        known = {name: device.on_gpu() for name, device in known.items()}
        programs = [each for each in programs if not each.needs_simulator]
    status = 0
    for name in names:
        if chosen := [each for each in programs if each.applies_to(name)]:
            check = Judge(known[name], args.drykiln).check
            status |= bool(suite.run_all(name, chosen, check, args.jobs))
    return status


if __name__ == "__main__":
    sys.exit(main())

"""Exports PyTorch models through torch-mlir, runs them, and compares with PyTorch's results."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tests.conformance import bundled, suite
from tests.conformance.devices import DEVICES
from tests.conformance.main import checkers
from tests.models import environment, variants
from tests.models.check import Checker


def parse() -> tuple[argparse.Namespace, list[variants.Variant]]:
    """The options, and the variants that they choose."""
    parser = argparse.ArgumentParser(description=__doc__)
    add, path = parser.add_argument, bundled.user_path
    add("names", nargs="*", help="parts of names")
    lists = parser.add_mutually_exclusive_group()
    lists.add_argument("--quick", action="store_true", help="the few that CI runs")
    lists.add_argument("--pretrained", action="store_true", help="those from Hugging Face")
    lists.add_argument("--large", action="store_true", help="only compile a Llama of 8B weights")
    add("--list", action="store_true", help="only print the names")
    add("--drykiln", type=path, default=bundled.program("drykiln"), help="the compiler")
    add(
        "--device",
        action="append",
        choices=DEVICES,
        help="default: sim, hopper and vulkan, or those of them that can hold the models",
    )
    add("--chip", help="the target of sim and cuda, or of hip")
    add("--gpu", action="store_true", help="in place of the simulator and lavapipe")
    add("--jobs", type=int, default=suite.CORES)
    add("--keep", type=path, metavar="DIR", help="keep sources, inputs and outputs")
    add("--exports", type=path, metavar="DIR", help="keep the exports here, and use them again")
    parser.set_defaults(driver=None, only_libdevice=False, spirv_val=None, seed=0)
    args = parser.parse_intermixed_args()
    chosen, devices = variants.QUICK if args.quick else variants.RANDOM, ["sim", "hopper", "vulkan"]
    if args.pretrained:
        # distilgpt2's embedding is larger than a buffer of lavapipe's may be.
        chosen, devices = variants.PRETRAINED, ["sim", "hopper"]
    elif args.large:
        chosen, devices = variants.LARGE, ["hopper"]
    args.device = args.device or devices
    chosen = [each for each in chosen if any(part in each.name for part in args.names or [""])]
    if not chosen:
        parser.error("no model matches")
    return args, chosen


def main() -> int:
    args, chosen = parse()
    if args.list:
        print("\n".join(variant.name for variant in chosen))
        return 0
    status = 0
    with tempfile.TemporaryDirectory() as temporary:
        models = environment.export(chosen, args.exports or Path(temporary))
        if args.keep and not args.exports:
            shutil.rmtree(args.keep / "exported", ignore_errors=True)
            shutil.copytree(temporary, args.keep / "exported", symlinks=True)
        for title, each in checkers(args).items():
            check = Checker(each.device, args.drykiln).check
            status |= bool(suite.run_all(title, models, check, args.jobs, args.keep))
    return status


if __name__ == "__main__":
    sys.exit(main())

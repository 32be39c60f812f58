"""Takes each fence, wait and barrier out of a workload's PTX, and expects a report."""

import dataclasses
import multiprocessing
import os
import re
from pathlib import Path

import pytest

from tests.conformance import case, check
from tests.programs.plans import Cuda, DriverError, compile_for, follow, ptx_for

SYNCHRONISING = re.compile(
    r"^\s*((?:fence|membar|bar|barrier|tensormap\.cp_fenceproxy|wgmma\.fence|mbarrier\.arrive"
    r"|[\w.]*\.(?:try_wait|wait_group|wait_all|commit_group))\b[^;]*;)",
    re.MULTILINE,
)

# Each goes round its pipeline, and ends in part of a tile. Rows of 16-byte multiples are copied
# asynchronously, and others through registers.
SIZES = {
    "matmul_f16.asynchronous": {"M": 67, "N": 72, "K": 456},
    "matmul_f16.through_registers": {"M": 67, "N": 71, "K": 101},
    "attention": {"H": 1, "S": 131, "D": 19},
}

# Those that the ISA does not ask for, in the order of the PTX.
AROUND_TWO_TENSOR_MAPS = [
    # Before each `tensormap.cp_fenceproxy`, which itself waits for the whole warp. The second map's
    # fence also covers a plain copy of the first.
    "bar.warp.sync -1;",
    "tensormap.cp_fenceproxy",
    "bar.warp.sync -1;",
    # These only steer round a fault of ptxas.
    *["cp.async.bulk.commit_group;", "cp.async.bulk.wait_group.read 0;"] * 2,
]
NOT_NEEDED = {
    # It drains the copies that ran ahead of the last round, which nothing reads.
    ("matmul_f16.asynchronous", "sm_80"): ["cp.async.wait_group 0;"],
    ("matmul_f16.asynchronous", "sm_90a"): [
        # After `mbarrier.init`, as in CUDA's guide. A bulk copy reaches its mbarrier generically.
        "fence.proxy.async.shared::cta;",
        *AROUND_TWO_TENSOR_MAPS,
        # LLVM peels the first round. In that copy only one group is in flight; in the other, only
        # a `wgmma` of the same shape has touched the sums since the last fence.
        "wgmma.wait_group.sync.aligned 1;",
        "wgmma.fence.sync.aligned;",
    ],
}


def without(ptx, found):
    """A poll succeeds at once, and a fenced copy becomes a plain one."""
    instruction, stand_in = found[1], ""
    if poll := re.match(r"mbarrier\.try_wait\S+ (\S+),", instruction):
        stand_in = f"setp.eq.u32 {poll[1]}, 0, 0;"
    elif copy := re.match(r"tensormap\S+ \[(\S+)\], \[(\S+)\]", instruction):
        stand_in = f"""{{ .reg .b32 word, at; .reg .b64 to; bar.warp.sync -1;
            mov.u32 word, %laneid; mad.lo.u32 at, word, 4, {copy[2]};
            mad.wide.u32 to, word, 4, {copy[1]};
            ld.shared.b32 word, [at]; st.global.b32 [to], word; bar.warp.sync -1; }}"""
    return ptx[: found.start(1)] + stand_in + ptx[found.end(1) :]


def is_reported(target, ptx, plan, inputs):
    """A fault is final for a driver's context, so each run has a process of its own."""
    os.environ.update(DRYKILN_SIM_CHIP=target, DRYKILN_SIM_SANITIZE="1")
    device = Cuda(ptx.encode())
    try:
        follow(plan, device, inputs, b"")
    except DriverError:
        return True
    return False


@pytest.mark.parametrize("target", ["sm_80", "sm_90a"])
@pytest.mark.parametrize("name", SIZES)
def test_the_lack_of_each_one_is_reported(name, target, tmp_path: Path):
    [workload] = case.find([f"workloads/{name.split('.')[0]}.odd"])
    workload = dataclasses.replace(workload, parameters=SIZES[name])
    source, inputs = check.write_source(workload, tmp_path), list(workload.inputs().values())
    plan, ptx = compile_for(source, target, tmp_path)[0], ptx_for(source, target, tmp_path).decode()
    # With one multiprocessor, one block takes all the tiles, and its ring runs on between them.
    ptx = ptx.replace("%nsmid", "1")
    found = list(SYNCHRONISING.finditer(ptx))
    versions = [ptx, *(without(ptx, each) for each in found)]
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        runs = [(target, version, plan, inputs) for version in versions]
        as_shipped, *reported = pool.starmap(is_reported, runs, chunksize=1)
    assert not as_shipped and len(found) > 1
    unreported = [each[1] for each, objects in zip(found, reported, strict=True) if not objects]
    unreported = [re.sub(r"(?<=cp_fenceproxy).*", "", it) for it in unreported]
    assert unreported == NOT_NEEDED.get((name, target), [])

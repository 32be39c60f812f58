"""Follows launch plans as docs/launch-plans.md tells a user to, with none of drykiln's runtime.

No AMD device is at hand. So NVIDIA's plans are executed, on the simulator's driver, and AMD's are
followed with a device that only keeps account.
"""

import ctypes
import json
import os
import struct
from ctypes import byref, c_size_t, c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest

from tests.conformance import bundled, case, check
from tests.conformance.devices import succeed
from tests.conformance.plan_ops import OPS
from tests.programs.program import FOLDER

DRYKILN = bundled.program("drykiln")


class RefusedError(Exception):
    pass


def follow(plan, device, inputs, constants):
    """Gives the address and the shape of each result."""
    names = {}
    for position, array in enumerate(inputs):
        names[f"arg{position}"] = device.upload(array.tobytes())
        names |= {f"arg{position}.dim{axis}": size for axis, size in enumerate(array.shape)}

    def values(*operands):
        return [names[operand] if isinstance(operand, str) else operand for operand in operands]

    assert plan["complete"]
    for step in plan["steps"]:
        match step["step"]:
            case "let":
                names[step["name"]] = int(OPS[step["op"]](*values(*step["operands"])))
            case "require" if not values(step["condition"])[0]:
                raise RefusedError(step["message"].format(*values(*step["values"])))
            case "allocate":
                names[step["name"]] = device.upload(bytes(*values(step["bytes"])))
            case "constant":
                names[step["name"]] = device.upload(constants[step["offset"] :][: step["bytes"]])
            case "copy":
                to, source, count = values(step["to"], step["from"], step["bytes"])
                device.write(to, device.read(source, count))
            case "free":
                device.free(*values(step["buffer"]))
            case "launch":
                arguments = values(*(argument["value"] for argument in step["arguments"]))
                arguments += [device.upload(bytes(4))] * step["status_word"]
                shape = values(*step["grid"], *step["block"], step["shared_bytes"])
                if all(shape[:3]):
                    device.launch(step["kernel"], shape, arguments)
    return [(*values(each["value"]), values(*each["shape"])) for each in plan["results"]]


class Cuda:
    def __init__(self, ptx):
        self.library = ctypes.CDLL(os.environ["DRIVER"])
        context, self.module = c_void_p(), c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuModuleLoadData", byref(self.module), ptx)

    def call(self, name, *arguments):
        assert getattr(self.library, name)(*arguments) == 0, name

    def upload(self, data):
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
        self.write(address.value, data)
        return address.value

    def write(self, address, data):
        self.call("cuMemcpyHtoD_v2", c_uint64(address), data, c_size_t(len(data)))

    def read(self, address, count):
        data = ctypes.create_string_buffer(count)
        self.call("cuMemcpyDtoH_v2", data, c_uint64(address), c_size_t(count))
        return data.raw

    def free(self, address):
        self.call("cuMemFree_v2", c_uint64(address))

    def launch(self, name, shape, arguments):
        kernel = c_void_p()
        self.call("cuModuleGetFunction", byref(kernel), self.module, name.encode())
        words = [c_uint64(argument) for argument in arguments]
        pointers = (c_void_p * len(words))(*map(ctypes.addressof, words))
        self.call("cuLaunchKernel", kernel, *shape, None, pointers, None)


class Ledger:
    """Its addresses are too large to be taken for sizes."""

    def __init__(self):
        self.buffers, self.freed, self.launched = {}, set(), []

    def upload(self, data):
        address = (1 << 50) + len(self.buffers)
        self.buffers[address] = len(data)
        return address

    def free(self, address):
        assert address in self.buffers.keys() - self.freed
        self.freed.add(address)

    def launch(self, name, shape, arguments):
        assert min(shape[:6]) > 0 and not self.freed.intersection(arguments)
        self.launched.append((name, shape[3:6]))


def section(library, name):
    elf = library.read_bytes()
    (start,), (size, count, names) = (
        struct.unpack_from("Q", elf, 40),
        struct.unpack_from("3H", elf, 58),
    )
    headers = [struct.unpack_from("I20xQQ", elf, start + n * size) for n in range(count)]
    for offset, first, length in headers:
        if elf.startswith(name + b"\0", headers[names][1] + offset):
            return elf[first : first + length]
    return b""


def compile_for(source, target, folder):
    library = folder / "library.so"
    succeed(DRYKILN, "compile", source, "--target", target, "-o", library)
    report = json.loads(succeed(DRYKILN, "inspect", library, "--json"))
    [plan] = report["plans"][target]
    return plan, report["kernels"], section(library, b".lrodata")


def execute(source, inputs, folder, dtype):
    plan, _, constants = compile_for(source, "sm_80", folder)
    succeed(DRYKILN, "compile", source, "--target=sm_80", "--emit=ptx", "-o", folder)
    device = Cuda(next(folder.glob("*.ptx")).read_bytes())
    return [
        np.frombuffer(device.read(address, int(np.prod(shape)) * 4), dtype).reshape(shape)
        for address, shape in follow(plan, device, inputs, constants)
    ]


MIXED = """
func.func @main(%x: tensor<?x3xi32>, %y: tensor<?xi32>, %m: memref<?xi32>) -> tensor<?xi32> {
  %weights = arith.constant dense<[2, -3, 5]> : tensor<3xi32>
  %product = linalg.matvec ins(%x, %weights : tensor<?x3xi32>, tensor<3xi32>)
      outs(%y : tensor<?xi32>) -> tensor<?xi32>
  linalg.add ins(%m, %m : memref<?xi32>, memref<?xi32>) outs(%m : memref<?xi32>)
  return %product : tensor<?xi32>
}"""


def test_a_plan_gives_the_entrys_results_and_makes_its_checks(tmp_path: Path):
    source, rng = tmp_path / "mixed.mlir", np.random.default_rng(0)
    source.write_text(MIXED)
    x, y, m = (rng.integers(-99, 99, shape, np.int32) for shape in [(701, 3), 701, 300])
    product, doubled = execute(source, [x, y, m], tmp_path, np.int32)
    np.testing.assert_array_equal(product, y + x @ [2, -3, 5])
    np.testing.assert_array_equal(doubled, 2 * m)
    with pytest.raises(RefusedError, match="701.* and 700"):
        execute(source, [x, y[1:], m], tmp_path, np.int32)


@pytest.mark.parametrize("name", ["matmul_dynamic", "mlp", "rmsnorm_dynamic", "sum"])
def test_an_amd_plan_launches_each_kernel_on_live_buffers(name, tmp_path: Path):
    workload = case.find([f"workloads/{name}.odd"])[0]
    source = check.write_source(workload, tmp_path)
    plan, kernels, constants = compile_for(source, "gfx942", tmp_path)
    inputs, device = workload.inputs(), Ledger()
    results = follow(plan, device, list(inputs.values()), constants)
    # A product of these sizes is not split.
    needed = kernels[-1:] if name == "matmul_dynamic" else kernels
    assert device.launched == [(kernel["name"], kernel["block"]) for kernel in needed]
    for (address, shape), want in zip(results, workload.expected(inputs), strict=True):
        assert tuple(shape) == want.shape and device.buffers[address] == 4 * want.size
        assert address not in device.freed


def test_a_plan_says_where_host_code_comes_in(tmp_path: Path):
    source = FOLDER / "loops/dependences.mlir"
    plan, kernels, _ = compile_for(source, "gfx942", tmp_path)
    launches = [step for step in plan["steps"] if step["step"] == "launch"]
    assert not plan["complete"]
    assert [launch["kernel"] for launch in launches] == [kernel["name"] for kernel in kernels]
    assert [launch["controlled"] for launch in launches] == [False, False, False, True, False]
    text = succeed(DRYKILN, "inspect", tmp_path / "library.so")
    assert "Launch plan of @main on gfx942" in text and "launch main_kernel(buffer0)" in text

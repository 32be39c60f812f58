"""One program that takes `--device`, as a test for each device."""

load("//mlir:build_defs.bzl", "if_backend", "if_cuda_available", "requires_backend")
load("//third_party/python:defs.bzl", "py_binary", "py_test")

_DRIVER = "//mlir/runtime/sim_driver"
_HIP_DRIVER = "//tests/hip_driver"
_SPIRV_VAL = "//third_party/vulkan:spirv-val"
_VULKAN = [_SPIRV_VAL, "//third_party/vulkan:lavapipe", "//third_party/vulkan:validation_layer"]

# Mesa's `avx` turns off only AVX-512.
_AVX2 = {"DRYKILN_SIM_SIMD": "avx2", "GALLIUM_OVERRIDE_CPU_CAPS": "avx"}

def device_tests(name, args = [], device_args = {}, avx2_args = {}, **kwargs):
    """The program `NAME`, and `DEVICE_test` for each device of devices.py.

    Args:
      name: the program's name.
      args: for the tests alone.
      device_args: for the tests of some devices. Those that vary another have a test only if they are here.
      avx2_args: the devices that also have a `DEVICE_avx2_test`, which uses no AVX-512, and its arguments.
      **kwargs: passed to py_binary and py_test.
    """
    spirv_val = {"SPIRV_VAL": "$(rootpath %s)" % _SPIRV_VAL}
    everything = ["//tools/drykiln"] + _VULKAN + if_backend("amdgpu", [_HIP_DRIVER])
    py_binary(name = name, data = everything, env = spirv_val, **kwargs)

    def test(device, data = [], options = [], env = {}, tags = [], **own):
        variants = [("_test", device_args.get(device, []), env, tags)]
        if device in avx2_args:
            variants.append(("_avx2_test", avx2_args[device], env | _AVX2, []))
        for suffix, chosen, variables, labels in variants:
            py_test(
                name = device + suffix,
                args = ["--device", device] + options + args + chosen,
                data = ["//tools/drykiln"] + data,
                env = variables,
                size = "medium",
                tags = labels,
                timeout = "long",
                **(own | kwargs)
            )

    def if_listed(*devices):
        return [device for device in devices if device in device_args]

    test("cpu")
    for device in ["lavapipe", "vulkan", "vulkan-minimal"] + if_listed("vulkan-matrix8"):
        test(device, _VULKAN, env = spirv_val, target_compatible_with = requires_backend("spirv"))

    # With CUDA, ptxas judges every program, but the PTX differs only where it calls libdevice.
    nvidia = {"target_compatible_with": requires_backend("nvptx")}
    for device in ["sim"] + if_listed("hopper", "turing"):
        test(device, options = if_cuda_available(["--only-libdevice"]), tags = ["cuda"], **nvidia)
    test("cuda", [_DRIVER], ["--driver", _DRIVER.removeprefix("//")], **nvidia)

    for device in if_listed("gfx942", "gfx1100"):
        test(device, [_HIP_DRIVER], target_compatible_with = requires_backend("amdgpu"))

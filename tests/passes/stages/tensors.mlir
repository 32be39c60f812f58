// RUN: drykiln-opt %s --drykiln-normalize | FileCheck %s --check-prefix=NORMAL
// RUN: drykiln-opt %s --drykiln-lower-to-cpu | FileCheck %s --check-prefix=CPU --implicit-check-not=linalg
// RUN nvptx: drykiln-opt %s --drykiln-normalize --drykiln-lower-tensors=target=sm_90a -o kernels.mlir \
//   && FileCheck %s --check-prefix=KERNELS <kernels.mlir
// RUN nvptx: drykiln-opt kernels.mlir --drykiln-compile-kernels=target=sm_90a | FileCheck %s --check-prefix=PTX
// RUN nvptx: drykiln-opt kernels.mlir --drykiln-compile-kernels=stop-after=nvvm | grep nvvm.kernel
// RUN nvptx: drykiln-opt kernels.mlir --drykiln-lower-host=target=sm_90a | FileCheck %s --check-prefixes=PTX,LAUNCH

// The whole pipeline passes through what the single stages give.
// RUN nvptx: drykiln-opt %s --drykiln-pipeline='target=sm_90a stop-after=lower-tensors' | diff - kernels.mlir
// RUN nvptx: drykiln-opt %s --drykiln-pipeline=target=sm_90a | FileCheck %s --check-prefixes=PTX,HOST
// RUN amdgpu: drykiln-opt %s --drykiln-pipeline=target=gfx1100 | FileCheck %s --check-prefixes=HSACO,HOST
// RUN spirv: drykiln-opt %s --drykiln-pipeline=target=vulkan | FileCheck %s --check-prefixes=SPIRV,HOST
// RUN spirv: drykiln-opt %s --drykiln-pipeline='target=vulkan stop-after=spirv' | grep spirv.EntryPoint
// RUN: drykiln-opt %s --drykiln-pipeline=target=cpu | drykiln-translate --mlir-to-llvmir | grep 'fadd half'

// RUN spirv: not drykiln-opt %s --drykiln-pipeline='target=vulkan-minimal emulate-narrow-types=false' 2>&1 \
//   | grep 'tensors.mlir:[1-9][0-9]*:[0-9]*: error: .*f16'
// RUN: not drykiln-opt %s --drykiln-pipeline='target=cpu stop-after=never' 2>&1 | grep 'there are: .*host-calls'
// RUN: not drykiln-opt %s --drykiln-lower-tensors=target=sm_79 2>&1 | grep 'unknown target `sm_79`'

// NORMAL-NOT: @twice
// NORMAL-COUNT-2: linalg.generic
// CPU: scf.for
// KERNELS: gpu.func @[[NAME:[a-zA-Z0-9_]+]]({{.*}} drykiln.schedule
// KERNELS-NOT: gpu.func
// KERNELS: gpu.launch_func @kernels::@[[NAME]]
// PTX: gpu.binary @kernels {{.*}}#nvvm.target<chip = "sm_90a">, assembly = "{{.*}}.target sm_90a
// HSACO: gpu.binary @kernels {{.*}}#rocdl.target<chip = "gfx1100", flags = {no_wave64}>, bin = "\7FELF
// SPIRV: gpu.binary @kernels {{.*}}#spirv.target_env{{.*}} bin = "\03\02#\07
// LAUNCH: llvm.call @{{.*}}launch
// HOST: llvm.func @drykiln_entry_0
func.func private @twice(%x: tensor<37xf16>) -> tensor<37xf16> {
  %y = arith.addf %x, %x : tensor<37xf16>
  return %y : tensor<37xf16>
}

func.func @main(%x: tensor<37xf16>) -> tensor<37xf16> {
  %y = call @twice(%x) : (tensor<37xf16>) -> tensor<37xf16>
  %z = linalg.mul ins(%x, %y : tensor<37xf16>, tensor<37xf16>) outs(%x : tensor<37xf16>) -> tensor<37xf16>
  return %z : tensor<37xf16>
}

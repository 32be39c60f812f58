// RUN cuda: drykiln-opt %s -p 'builtin.module(gpu.module(convert-gpu-to-nvvm,gpu-to-cubin{chip=sm_80 features=+ptx60}))' \
//   | FileCheck %s --check-prefix=CUBIN
// RUN cuda: drykiln-opt %s --gpu-to-cubin='fatbin gpu-binary-annotation=nvvm.cubin' --gpu-to-llvm \
//   --gpu-embed-binaries=gpu-binary-annotation=nvvm.cubin --reconcile-unrealized-casts \
//   | drykiln-translate --mlir-to-llvmir | FileCheck %s --check-prefix=HOST
// RUN cuda: drykiln-opt %s --gpu-to-cubin=dump-ptx 2>&1 | FileCheck %s --check-prefix=PTX
// RUN cuda: not drykiln-opt %s --gpu-to-cubin=chip=gfx942 2>&1 | grep 'is not a chip of nvptx'
// RUN cuda: drykiln-opt --help | grep -e --gpu-to-cubin
// RUN !cuda: drykiln-opt --help | not grep gpu-to-cubin
// RUN !cuda: not drykiln-opt %s --gpu-to-cubin 2>&1 | grep -e --config=cuda
// RUN !cuda: not drykiln-opt %s -p 'builtin.module(gpu.module(gpu-to-cubin{chip=sm_80}))' 2>&1 | grep -e --config=cuda

// Upstream's pipeline needs ptxas, fatbinary and libdevice, and no variable says where they are.
// RUN cuda: drykiln-opt %s --gpu-lower-to-nvvm-pipeline | FileCheck %s --check-prefix=UPSTREAM
// RUN cuda: drykiln-opt %s --gpu-lower-to-nvvm-pipeline=cubin-chip=sm_70 2>&1 | grep 'warning: assembling for sm_75'

// The linker resets LLVM's options, and those for printing must outlast it.
// RUN amdgpu: drykiln-opt %s --gpu-to-hsaco='chip=gfx942 features=+xnack' --gpu-embed-binaries --mlir-print-op-generic \
//   | FileCheck %s --check-prefix=HSACO
// RUN amdgpu: not drykiln-opt %s --gpu-to-hsaco=chip=gfx9999 2>&1 | grep 'unknown target `gfx9999`'
// RUN !amdgpu: not drykiln-opt %s --gpu-to-hsaco 2>&1 | grep -e --//mlir:backends
// RUN: not drykiln-opt %s --gpu-embed-binaries 2>&1 | grep 'run gpu-to-cubin or gpu-to-hsaco first'

// CUBIN: gpu.module @kernels [#nvvm.target<chip = "sm_80">] attributes {gpu.binary = "\7FELF
// CUBIN: llvm.func @tangent
// HOST: @kernels_binary = internal constant {{.*}} c"P\EDU\BA
// HOST: call void @mgpuLaunchKernel
// UPSTREAM: gpu.binary @kernels {{.*}}#nvvm.target<chip = "sm_75">{{.*}} "P\EDU\BA
// HSACO: "gpu.binary"() {{.*}}#rocdl.target<chip = "gfx942", features = "+xnack">, bin = "\7FELF{{.*}}gfx942:xnack+

// A memref is passed as upstream's host code passes it: two addresses, an offset, a size and a stride.
// PTX: remark:
// PTX: .target sm_75
// PTX: tangent_param_4
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @tangent(%x: memref<?xf32>) kernel {
      %i = gpu.thread_id x
      %angle = memref.load %x[%i] : memref<?xf32>
      %slope = math.tan %angle : f32
      memref.store %slope, %x[%i] : memref<?xf32>
      gpu.return
    }
  }

  func.func @launch(%x: memref<?xf32>, %n: index) {
    gpu.launch_func @kernels::@tangent blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : memref<?xf32>)
    return
  }
}

// RUN nvptx: drykiln compile %s --target sm_80 --emit llvm -o nvidia && cat nvidia/* | FileCheck %s
// RUN amdgpu: drykiln compile %s --target gfx90a --emit llvm -o amd && cat amd/* | FileCheck %s

// The attributes make the difference between a loop and one instruction.
// RUN amdgpu: drykiln compile %s --target gfx90a --emit hsaco -o out \
//   && llvm-objdump --disassemble out/* | FileCheck %s --check-prefix=CODE
// RUN amdgpu: grep -a amdgcn-amd-amdhsa--gfx90a:sramecc-:xnack+ out/*
// RUN amdgpu: llvm-readelf --file-header out/* | grep 'ABI Version: *4'

// RUN amdgpu: drykiln compile %s --target gfx90a:xnack+ -o agrees.so
// RUN amdgpu: not drykiln compile %s --target gfx90a:xnack- -o no.so 2>&1 | FileCheck %s --check-prefix=CONFLICT
// RUN amdgpu: not drykiln compile %s --target gfx1100 -o no.so 2>&1 | grep 'has no such mode'
// RUN: sed 's/srcloc = 42/srcloc = "42"/' %s | not drykiln compile - --target cpu -o no.so 2>&1 | grep 'must be an integer'

// CONFLICT: `cir.amdgpu_xnack` turns xnack on, and target gfx90a:xnack- does the opposite
// CONFLICT-NEXT: kernels.mlir:[[@LINE+2]]:3
module attributes {gpu.container_module, cir.amdhsa_code_object_version = 600} {
  gpu.module @kernels attributes {cir.amdgpu_xnack = 1, cir.amdgpu_sramecc = 0} {
    // CODE-LABEL: <plain>:
    // CODE: global_atomic_cmpswap
    gpu.func @plain(%sum: memref<1xf32>, %x: f32) kernel {
      %i = gpu.thread_id x
      %old = memref.atomic_rmw addf %x, %sum[%i] : (f32, memref<1xf32>) -> f32
      gpu.return
    }

    // CHECK: define {{.*}} @marked({{.*}} #[[MARKED:[0-9]+]]
    // CHECK: atomicrmw fadd {{.*}} !amdgpu.ignore.denormal.mode {{.*}} !amdgpu.no.fine.grained.memory
    // CODE-LABEL: <marked>:
    // CODE-NOT: cmpswap
    // CODE: global_atomic_add_f32
    // CODE-NOT: cmpswap
    gpu.func @marked(%sum: memref<1xf32>, %x: f32) kernel attributes {"cir.amdgpu-flat-work-group-size" = "1,128"} {
      %i = gpu.thread_id x
      %old = memref.atomic_rmw addf %x, %sum[%i] {cir.amdgpu_ignore_denormal_mode, cir.amdgpu_no_fine_grained_memory}
          : (f32, memref<1xf32>) -> f32
      gpu.return
    }
  }

  func.func @main(%x: f32) {
    %one = arith.constant 1 : index
    %sum = gpu.alloc() : memref<1xf32>
    gpu.launch_func @kernels::@plain blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%sum : memref<1xf32>, %x : f32)
    gpu.launch_func @kernels::@marked blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%sum : memref<1xf32>, %x : f32)
    // CHECK: define {{.*}} @main_kernel({{.*}} #[[OUTLINED:[0-9]+]]
    // CHECK: store float {{.*}} !srcloc ![[SRCLOC:[0-9]+]]
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
               threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
      memref.store %x, %sum[%tx] {cir.srcloc = 42} : memref<1xf32>
      gpu.terminator
    } {cir.origin = "launch"}
    return
  }
}

// CHECK-DAG: attributes #[[MARKED]] = {{.*}} "amdgpu-flat-work-group-size"="1,128"
// CHECK-DAG: attributes #[[OUTLINED]] = {{.*}} "origin"="launch"
// CHECK-DAG: = !{i32 1, !"amdhsa_code_object_version", i32 600}
// CHECK-DAG: = !{i32 1, !"amdgpu.xnack", i32 1}
// CHECK-DAG: ![[SRCLOC]] = !{i64 42}

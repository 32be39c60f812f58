// RUN amdgpu: drykiln compile %s --target gfx942 --emit llvm -o out && cat out/* | FileCheck %s
// RUN amdgpu: not drykiln compile %s --target gfx1100 -o no.so 2>&1 | FileCheck %s --check-prefix=NARROW
// RUN nvptx: not drykiln compile %s --target sm_80 -o no.so 2>&1 | FileCheck %s --check-prefix=NARROW

func.func @main(%x: i32) {
  %one = arith.constant 1 : index
  %threads = arith.constant 64 : index
  %out = gpu.alloc() : memref<64x2xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
    %c3 = arith.constant 3 : i32
    %c32 = arith.constant 32 : i32
    %c64 = arith.constant 64 : i32
    %own = arith.index_cast %tx : index to i32
    // Each half of a wave of 64 reads its own lane 3.
    // CHECK: %[[HALF:.*]] = and i32 %{{.*}}, -32
    // CHECK: or disjoint i32 %[[HALF]], 3
    // CHECK: @llvm.amdgcn.ds.bpermute
    %third, %valid = gpu.shuffle idx %own, %c3, %c32 : i32
    // NARROW: this needs 64 lanes, and a subgroup of {{gfx1100|sm_80}} has 32
    // NARROW-NEXT: shuffles.mlir:[[@LINE+1]]
    %across, %also_valid = gpu.shuffle xor %own, %c32, %c64 : i32
    memref.store %third, %out[%tx, %bx] : memref<64x2xi32>
    memref.store %across, %out[%tx, %one] : memref<64x2xi32>
    gpu.terminator
  }
  return
}

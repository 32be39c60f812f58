// Reverses 64 numbers through shared memory. Without the barrier, the test fails with a race.
!shared = memref<64xindex, #gpu.address_space<workgroup>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 63 : index
  %count = arith.constant 64 : index
  %out = memref.alloc() : memref<64xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %count, %sy = %c1, %sz = %c1)
             workgroup(%tile: !shared) {
    memref.store %tx, %tile[%tx] : !shared
    gpu.barrier
    %mirror = arith.subi %last, %tx : index
    %value = memref.load %tile[%mirror] : !shared
    memref.store %value, %out[%tx] : memref<64xindex>
    gpu.terminator
  }
  %head = memref.load %out[%c0] : memref<64xindex>
  %tail = memref.load %out[%last] : memref<64xindex>
  // CHECK: 63
  vector.print %head : index
  // CHECK-NEXT: 0
  vector.print %tail : index
  return
}

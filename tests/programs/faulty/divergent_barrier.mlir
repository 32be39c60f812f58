// Only 40 of the 64 threads reach the barrier.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c64 = arith.constant 64 : index
  %out = memref.alloc() : memref<64xi32>
  %out_any = memref.cast %out : memref<64xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %active = arith.cmpi ult, %tx, %c40 : index
    scf.if %active {
      memref.store %id, %out[%tx] : memref<64xi32>
      gpu.barrier  // fault: barrier in divergent control flow
    }
    gpu.terminator
  }
  %out_at_0 = memref.load %out[%c0] : memref<64xi32>
  vector.print %out_at_0 : i32
  return
}

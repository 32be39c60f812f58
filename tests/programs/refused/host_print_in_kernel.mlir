// vector.print is a host operation and cannot run in a kernel.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %out = memref.alloc() : memref<64xi32>
  %out_any = memref.cast %out : memref<64xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    vector.print %id : i32  // error: cannot run in a kernel
    memref.store %id, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  %out_at_0 = memref.load %out[%c0] : memref<64xi32>
  vector.print %out_at_0 : i32
  return
}

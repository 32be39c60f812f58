// A gpu.launch inside another gpu.launch.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %out = memref.alloc() : memref<64xi32>
  %out_any = memref.cast %out : memref<64xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    gpu.launch blocks(%ix, %iy, %iz) in (%hx = %c1, %hy = %c1, %hz = %c1)  // error: a kernel cannot launch another
               threads(%ux, %uy, %uz) in (%wx = %c64, %wy = %c1, %wz = %c1) {
      %id = arith.index_cast %ux : index to i32
      memref.store %id, %out[%ux] : memref<64xi32>
      gpu.terminator
    }
    gpu.terminator
  }
  %out_at_0 = memref.load %out[%c0] : memref<64xi32>
  vector.print %out_at_0 : i32
  return
}

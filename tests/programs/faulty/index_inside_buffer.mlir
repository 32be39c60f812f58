// Column 10 of one row is column 0 of the next, so the address is a good one.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c10 = arith.constant 10 : index
  %c11 = arith.constant 11 : index
  %out = gpu.alloc (%c10) : memref<4x?xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c11, %sy = %c1, %sz = %c1) {
    memref.store %tx, %out[%bx, %tx] : memref<4x?xindex>  // fault: out-of-bounds write at index 10 of dimension 1, whose size is 10{{.*}}block [0, 0, 0], thread [10, 0, 0]
    gpu.terminator
  }
  return
}

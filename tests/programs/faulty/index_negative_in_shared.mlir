// The element before a row is the last of the row before.

#shared = #gpu.address_space<workgroup>

func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
             workgroup(%tile: memref<2x32xindex, #shared>) {
    %left = arith.subi %tx, %c1 : index
    memref.store %tx, %tile[%c1, %left] : memref<2x32xindex, #shared>  // fault: write at index -1 of dimension 1{{.*}}block [0, 0, 0], thread [0, 0, 0]
    gpu.terminator
  }
  return
}

// The last tile hangs over the end of its row.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc () : memref<2x50xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %start = arith.muli %bx, %c32 : index
    %tile = memref.subview %out[0, %start] [1, 32] [1, 1] : memref<2x50xindex> to memref<32xindex, strided<[1], offset: ?>>
    memref.store %tx, %tile[%tx] : memref<32xindex, strided<[1], offset: ?>>  // fault: write at index 50 of dimension 1, whose size is 50{{.*}}block [1, 0, 0], thread [18, 0, 0]
    gpu.terminator
  }
  return
}

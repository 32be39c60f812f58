// The index leaves the slice, and stays in the buffer.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %out = gpu.alloc () : memref<4x64xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c5, %sy = %c1, %sz = %c1) {
    %window = memref.subview %out[%bx, 2] [1, 4] [1, 2] : memref<4x64xindex> to memref<4xindex, strided<[2], offset: ?>>
    memref.store %tx, %window[%tx] : memref<4xindex, strided<[2], offset: ?>>  // fault: write at index 4 of dimension 0, whose size is 4{{.*}}block [0, 0, 0], thread [4, 0, 0]
    gpu.terminator
  }
  return
}

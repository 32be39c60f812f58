// The vector starts inside its row, and ends in the next.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %out = gpu.alloc () : memref<3x10xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %start = arith.muli %tx, %c4 : index
    %zeros = arith.constant dense<0.0> : vector<4xf32>
    vector.store %zeros, %out[%c1, %start] : memref<3x10xf32>, vector<4xf32>  // fault: write at indices 8 to 11 of dimension 1{{.*}}block [0, 0, 0], thread [2, 0, 0]
    gpu.terminator
  }
  return
}

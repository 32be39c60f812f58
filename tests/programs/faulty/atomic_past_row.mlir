// An atomic update is checked as a write is.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %one = arith.constant 1 : i32
  %bins = gpu.alloc () : memref<2x8xi32>
  gpu.memset %bins, %one : memref<2x8xi32>, i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c9, %sy = %c1, %sz = %c1) {
    %old = memref.atomic_rmw addi %one, %bins[%bx, %tx] : (i32, memref<2x8xi32>) -> i32  // fault: write at index 8 of dimension 1{{.*}}block [0, 0, 0], thread [8, 0, 0]
    gpu.terminator
  }
  return
}

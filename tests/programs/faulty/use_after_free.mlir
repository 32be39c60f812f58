// The buffer is freed before the launch.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc () : memref<32xindex>
  gpu.dealloc %out : memref<32xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    memref.store %tx, %out[%tx] : memref<32xindex>  // fault: use after free{{.*}}block [0, 0, 0], thread [0, 0, 0]
    gpu.terminator
  }
  return
}

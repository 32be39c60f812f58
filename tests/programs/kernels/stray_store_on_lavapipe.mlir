// lavapipe runs kernels inside the process, which a store far out of bounds must not bring down.
// ONLY: vulkan

func.func @main() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %far = arith.constant 400000000 : index
  %out = memref.alloc() : memref<4xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %place = arith.muli %tx, %far : index
    memref.store %sx, %out[%place] : memref<4xindex>
    gpu.terminator
  }
  %first = affine.load %out[0] : memref<4xindex>
  vector.print %first : index
  return
}
// CHECK: 4

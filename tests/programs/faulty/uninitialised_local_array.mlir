// An array on the stack is written only up to its thread's number.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc () : memref<32xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %array = memref.alloca() : memref<100xindex>
    scf.for %i = %c0 to %tx step %c1 {
      memref.store %i, %array[%i] : memref<100xindex>
    }
    %v = memref.load %array[%tx] : memref<100xindex>  // fault: read of uninitialised local memory{{.*}}block [0, 0, 0], thread [0, 0, 0]
    memref.store %v, %out[%tx] : memref<32xindex>
    gpu.terminator
  }
  return
}

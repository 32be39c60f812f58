// The variable lives in a register, where the optimiser would take the one value that is stored.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc () : memref<32xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %variable = memref.alloca() : memref<index>
    %is_early = arith.cmpi ult, %tx, %c7 : index
    scf.if %is_early {
      memref.store %tx, %variable[] : memref<index>
    }
    %v = memref.load %variable[] : memref<index>  // fault: read of uninitialised local memory{{.*}}block [0, 0, 0], thread [7, 0, 0]
    memref.store %v, %out[%tx] : memref<32xindex>
    gpu.terminator
  }
  return
}

// Nothing has written the buffer.

func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %in = gpu.alloc () : memref<32xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %v = memref.load %in[%tx] : memref<32xi32>  // fault: read of uninitialised global memory{{.*}}block [0, 0, 0], thread [0, 0, 0]
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  return
}

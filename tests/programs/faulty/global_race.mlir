// Each block reads what the other writes.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %cells = memref.alloc() : memref<2xindex>
  memref.store %c2, %cells[%c0] : memref<2xindex>
  memref.store %c2, %cells[%c1] : memref<2xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %bx, %cells[%bx] : memref<2xindex>  // fault: global-memory race
    %other = arith.xori %bx, %c1 : index
    %v = memref.load %cells[%other] : memref<2xindex>  // fault: of block [0, 0, 0]{{.*}}block [1, 0, 0], thread [0, 0, 0]
    gpu.printf "%lld\n", %v : index
    gpu.terminator
  }
  return
}

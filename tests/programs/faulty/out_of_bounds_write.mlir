// The guard lets index 100 through; the buffer has 100 elements.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c100 = arith.constant 100 : index
  %out = memref.alloc() : memref<100xi32>
  %out_any = memref.cast %out : memref<100xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %base = arith.muli %bx, %sx : index
    %i = arith.addi %base, %tx : index
    %inside = arith.cmpi ule, %i, %c100 : index
    scf.if %inside {
      %v = arith.index_cast %i : index to i32
      memref.store %v, %out[%i] : memref<100xi32>  // fault: out-of-bounds write
    }
    gpu.terminator
  }
  %out_at_0 = memref.load %out[%c0] : memref<100xi32>
  vector.print %out_at_0 : i32
  return
}

// A block of 2048 threads is over the limit of 1024.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2048 = arith.constant 2048 : index
  %out = memref.alloc() : memref<64xi32>
  %out_any = memref.cast %out : memref<64xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  // Every element of %out starts as 0.
  %out_count = arith.constant 64 : index
  scf.for %p = %c0 to %out_count step %c1 {
    %start = arith.constant 0 : i32
    memref.store %start, %out[%p] : memref<64xi32>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)  // error: 2048 threads in a block
             threads(%tx, %ty, %tz) in (%sx = %c2048, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1 : i32
    %old = memref.atomic_rmw addi %one, %out[%c0] : (i32, memref<64xi32>) -> i32
    gpu.terminator
  }
  %out_at_0 = memref.load %out[%c0] : memref<64xi32>
  vector.print %out_at_0 : i32
  return
}

// Carries, products, shifts and comparisons whose results differ if i64 is cut
// to 32 bits.

memref.global "private" constant @values : memref<4xi64> = dense<[4294967295, 4294967296, -5000000000, 1234567890123]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %in = memref.alloc() : memref<4xi64>
  %in_init = memref.get_global @values : memref<4xi64>
  memref.copy %in_init, %in : memref<4xi64> to memref<4xi64>
  %in_any = memref.cast %in : memref<4xi64> to memref<*xi64>
  gpu.host_register %in_any : memref<*xi64>
  %out = memref.alloc() : memref<4x4xi64>
  %out_any = memref.cast %out : memref<4x4xi64> to memref<*xi64>
  gpu.host_register %out_any : memref<*xi64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1 : i64
    %factor = arith.constant 100003 : i64
    %shift = arith.constant 31 : i64
    %limit = arith.constant 4294967297 : i64
    %x = memref.load %in[%tx] : memref<4xi64>
    %next = arith.addi %x, %one : i64
    %product = arith.muli %x, %factor : i64
    %high = arith.shrsi %x, %shift : i64
    %least = arith.minsi %x, %limit : i64
    memref.store %next, %out[%tx, %c0] : memref<4x4xi64>
    memref.store %product, %out[%tx, %c1] : memref<4x4xi64>
    memref.store %high, %out[%tx, %c2] : memref<4x4xi64>
    memref.store %least, %out[%tx, %c3] : memref<4x4xi64>
    gpu.terminator
  }
  scf.for %p = %c0 to %c4 step %c1 {
    scf.for %q = %c0 to %c4 step %c1 {
      %shown = memref.load %out[%p, %q] : memref<4x4xi64>
      vector.print %shown : i64
    }
  }
  return
}

// CHECK: 4294967296
// CHECK: 429509614401885
// CHECK: 1
// CHECK: 4294967295
// CHECK: 4294967297
// CHECK: 429509614501888
// CHECK: 2
// CHECK: 4294967296
// CHECK: -4999999999
// CHECK: -500015000000000
// CHECK: -3
// CHECK: -5000000000
// CHECK: 1234567890124
// CHECK: 123460492715970369
// CHECK: 574
// CHECK: 4294967297

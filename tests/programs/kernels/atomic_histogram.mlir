// 768 threads count into 7 bins with integer atomics and add weights with
// float atomics. Every partial sum is exact in f32, so the order does not
// matter.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c12 = arith.constant 12 : index
  %c64 = arith.constant 64 : index
  %in = memref.alloc() : memref<768xi32>
  %in_any = memref.cast %in : memref<768xi32> to memref<*xi32>
  gpu.host_register %in_any : memref<*xi32>
  %counts = memref.alloc() : memref<7xi32>
  %counts_any = memref.cast %counts : memref<7xi32> to memref<*xi32>
  gpu.host_register %counts_any : memref<*xi32>
  %weights = memref.alloc() : memref<7xf32>
  %weights_any = memref.cast %weights : memref<7xf32> to memref<*xf32>
  gpu.host_register %weights_any : memref<*xf32>
  // %in[p] = (p * 37) mod 251 - 0, p in row-major order.
  %in_count = arith.constant 768 : index
  scf.for %p = %c0 to %in_count step %c1 {
    %mul = arith.constant 37 : i32
    %mod = arith.constant 251 : i32
    %sub = arith.constant 0 : i32
    %p32 = arith.index_cast %p : index to i32
    %scaled = arith.muli %p32, %mul : i32
    %folded = arith.remui %scaled, %mod : i32
    %start = arith.subi %folded, %sub : i32
    memref.store %start, %in[%p] : memref<768xi32>
  }
  // Every element of %counts starts as 0.
  %counts_count = arith.constant 7 : index
  scf.for %p = %c0 to %counts_count step %c1 {
    %start = arith.constant 0 : i32
    memref.store %start, %counts[%p] : memref<7xi32>
  }
  // Every element of %weights starts as 0.
  %weights_count = arith.constant 7 : index
  scf.for %p = %c0 to %weights_count step %c1 {
    %start = arith.constant 0.0 : f32
    memref.store %start, %weights[%p] : memref<7xf32>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c12, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %base = arith.muli %bx, %sx : index
    %i = arith.addi %base, %tx : index
    %one = arith.constant 1 : i32
    %seven = arith.constant 7 : i32
    %v = memref.load %in[%i] : memref<768xi32>
    %square = arith.muli %v, %v : i32
    %bin32 = arith.remui %square, %seven : i32
    %bin = arith.index_cast %bin32 : i32 to index
    %w = arith.sitofp %v : i32 to f32
    %old_count = memref.atomic_rmw addi %one, %counts[%bin] : (i32, memref<7xi32>) -> i32
    %old_weight = memref.atomic_rmw addf %w, %weights[%bin] : (f32, memref<7xf32>) -> f32
    gpu.terminator
  }
  scf.for %p = %c0 to %c7 step %c1 {
    %shown = memref.load %counts[%p] : memref<7xi32>
    vector.print %shown : i32
  }
  scf.for %p = %c0 to %c7 step %c1 {
    %shown = memref.load %weights[%p] : memref<7xf32>
    vector.print %shown : f32
  }
  return
}

// CHECK: 110
// CHECK: 217
// CHECK: 220
// CHECK: 0
// CHECK: 221
// CHECK: 0
// CHECK: 0
// CHECK: 13349
// CHECK: 26960
// CHECK: 27713
// CHECK: 0
// CHECK: 27729
// CHECK: 0
// CHECK: 0

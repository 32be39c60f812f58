// A 64-bit sum whose low word overflows many times, and tickets that are each drawn once.
// ONLY: vulkan vulkan-minimal sim amd

func.func @main() {
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c45 = arith.constant 45 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %l0 = arith.constant 0 : i64
  %l7000000001 = arith.constant 7000000001 : i64
  %sum = memref.alloca() : memref<i64>
  %next = memref.alloca() : memref<i32>
  %total = memref.alloca() : memref<i32>
  memref.store %l0, %sum[] : memref<i64>
  memref.store %i0, %next[] : memref<i32>
  memref.store %i0, %total[] : memref<i32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c7, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c45, %sy = %c1, %sz = %c1) {
    memref.atomic_rmw addi %l7000000001, %sum[] : (i64, memref<i64>) -> i64
    %ticket = memref.atomic_rmw addi %i1, %next[] : (i32, memref<i32>) -> i32
    %square = arith.muli %ticket, %ticket : i32
    memref.atomic_rmw addi %square, %total[] : (i32, memref<i32>) -> i32
    gpu.terminator
  }
  %wide = memref.load %sum[] : memref<i64>
  vector.print %wide : i64
  %squares = memref.load %total[] : memref<i32>
  vector.print %squares : i32
  return
}
// CHECK: 2205000000315
// CHECK: 10369065

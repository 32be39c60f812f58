// A top-level scf.parallel with two reductions over more elements than one
// block can hold. The sum starts from 1000, which must be counted once.
// KERNEL: main_kernel

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3000 = arith.constant 3000 : index
  %in = memref.alloc() : memref<3000xi32>
  // %in[p] = (p * 31) mod 1009 - 500, p in row-major order.
  %in_count = arith.constant 3000 : index
  scf.for %p = %c0 to %in_count step %c1 {
    %mul = arith.constant 31 : i32
    %mod = arith.constant 1009 : i32
    %sub = arith.constant 500 : i32
    %p32 = arith.index_cast %p : index to i32
    %scaled = arith.muli %p32, %mul : i32
    %folded = arith.remui %scaled, %mod : i32
    %start = arith.subi %folded, %sub : i32
    memref.store %start, %in[%p] : memref<3000xi32>
  }
  %sum0 = arith.constant 1000 : i32
  %min0 = arith.constant 2147483647 : i32
  %result:2 = scf.parallel (%i) = (%c0) to (%c3000) step (%c1) init (%sum0, %min0) -> (i32, i32) {
    %v = memref.load %in[%i] : memref<3000xi32>
    scf.reduce(%v, %v : i32, i32) {
    ^bb0(%l: i32, %r: i32):
      %s = arith.addi %l, %r : i32
      scf.reduce.return %s : i32
    }, {
    ^bb0(%l: i32, %r: i32):
      %m = arith.minsi %l, %r : i32
      scf.reduce.return %m : i32
    }
  }
  vector.print %result#0 : i32
  vector.print %result#1 : i32
  return
}

// CHECK: 11083
// CHECK: -500

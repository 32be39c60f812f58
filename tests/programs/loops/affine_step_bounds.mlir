// An affine nest with non-zero lower bounds and steps of 4 and 3; the inner
// range is not a multiple of its step. Skipped elements keep -1.
// KERNEL: main_kernel

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c15 = arith.constant 15 : index
  %c19 = arith.constant 19 : index
  %c26 = arith.constant 26 : index
  %c29 = arith.constant 29 : index
  %c30 = arith.constant 30 : index
  %in = memref.alloc() : memref<20x30xi32>
  %out = memref.alloc() : memref<20x30xi32>
  // %in[p] = (p * 3) mod 47 - 5, p in row-major order.
  %in_count = arith.constant 600 : index
  scf.for %p = %c0 to %in_count step %c1 {
    %mul = arith.constant 3 : i32
    %mod = arith.constant 47 : i32
    %sub = arith.constant 5 : i32
    %p32 = arith.index_cast %p : index to i32
    %scaled = arith.muli %p32, %mul : i32
    %folded = arith.remui %scaled, %mod : i32
    %start = arith.subi %folded, %sub : i32
    %p_row = arith.divui %p, %c30 : index
    %p_col = arith.remui %p, %c30 : index
    memref.store %start, %in[%p_row, %p_col] : memref<20x30xi32>
  }
  // Every element of %out starts as -1.
  %out_count = arith.constant 600 : index
  scf.for %p = %c0 to %out_count step %c1 {
    %start = arith.constant -1 : i32
    %p_row = arith.divui %p, %c30 : index
    %p_col = arith.remui %p, %c30 : index
    memref.store %start, %out[%p_row, %p_col] : memref<20x30xi32>
  }
  affine.for %i = 3 to 19 step 4 {
    affine.for %j = 5 to 28 step 3 {
      %here = affine.load %in[%i, %j] : memref<20x30xi32>
      %near = affine.load %in[%i - 1, %j + 2] : memref<20x30xi32>
      %s = arith.addi %here, %near : i32
      affine.store %s, %out[%i, %j] : memref<20x30xi32>
    }
  }
  %out_at_0_0 = memref.load %out[%c0, %c0] : memref<20x30xi32>
  vector.print %out_at_0_0 : i32
  %out_at_3_5 = memref.load %out[%c3, %c5] : memref<20x30xi32>
  vector.print %out_at_3_5 : i32
  %out_at_15_26 = memref.load %out[%c15, %c26] : memref<20x30xi32>
  vector.print %out_at_15_26 : i32
  %out_at_15_29 = memref.load %out[%c15, %c29] : memref<20x30xi32>
  vector.print %out_at_15_29 : i32
  %out_at_19_5 = memref.load %out[%c19, %c5] : memref<20x30xi32>
  vector.print %out_at_19_5 : i32
  // Checksum: the sum of (position + 1) * value over all of %out.
  %out_len = arith.constant 600 : index
  %out_zero = arith.constant 0 : i64
  %out_sum = scf.for %p = %c0 to %out_len step %c1 iter_args(%so_far = %out_zero) -> (i64) {
    %p_row = arith.divui %p, %c30 : index
    %p_col = arith.remui %p, %c30 : index
    %item = memref.load %out[%p_row, %p_col] : memref<20x30xi32>
    %item64 = arith.extsi %item : i32 to i64
    %p1 = arith.addi %p, %c1 : index
    %weight = arith.index_cast %p1 : index to i64
    %term = arith.muli %item64, %weight : i64
    %more = arith.addi %so_far, %term : i64
    scf.yield %more : i64
  }
  vector.print %out_sum : i64
  return
}

// CHECK: -1
// CHECK: 6
// CHECK: 36
// CHECK: -1
// CHECK: -1
// CHECK: 143922

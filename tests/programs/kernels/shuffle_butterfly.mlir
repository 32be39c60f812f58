// Five xor shuffles of width 32 leave the sum of a row in each of its 32
// lanes. Needs a subgroup of at least 32 lanes, or an emulation of one.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c31 = arith.constant 31 : index
  %c32 = arith.constant 32 : index
  %data = memref.alloc() : memref<2x32xf32>
  %data_any = memref.cast %data : memref<2x32xf32> to memref<*xf32>
  gpu.host_register %data_any : memref<*xf32>
  // %data[p] = (p * 17) mod 61 - 9, p in row-major order.
  %data_count = arith.constant 64 : index
  scf.for %p = %c0 to %data_count step %c1 {
    %mul = arith.constant 17 : i32
    %mod = arith.constant 61 : i32
    %sub = arith.constant 9 : i32
    %p32 = arith.index_cast %p : index to i32
    %scaled = arith.muli %p32, %mul : i32
    %folded = arith.remui %scaled, %mod : i32
    %start = arith.subi %folded, %sub : i32
    %cast = arith.sitofp %start : i32 to f32
    %p_row = arith.divui %p, %c32 : index
    %p_col = arith.remui %p, %c32 : index
    memref.store %cast, %data[%p_row, %p_col] : memref<2x32xf32>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %width = arith.constant 32 : i32
    %one = arith.constant 1 : i32
    %mine = memref.load %data[%bx, %tx] : memref<2x32xf32>
    %total = scf.for %round = %c0 to %c5 step %c1 iter_args(%acc = %mine) -> (f32) {
      %round32 = arith.index_cast %round : index to i32
      %mask = arith.shli %one, %round32 : i32
      %other, %valid = gpu.shuffle xor %acc, %mask, %width : f32
      %next = arith.addf %acc, %other : f32
      scf.yield %next : f32
    }
    memref.store %total, %data[%bx, %tx] : memref<2x32xf32>
    gpu.terminator
  }
  %data_at_0_0 = memref.load %data[%c0, %c0] : memref<2x32xf32>
  vector.print %data_at_0_0 : f32
  %data_at_0_31 = memref.load %data[%c0, %c31] : memref<2x32xf32>
  vector.print %data_at_0_31 : f32
  %data_at_1_5 = memref.load %data[%c1, %c5] : memref<2x32xf32>
  vector.print %data_at_1_5 : f32
  // Checksum: the sum of (position + 1) * value over all of %data.
  %data_len = arith.constant 64 : index
  %data_zero = arith.constant 0 : i64
  %data_sum = scf.for %p = %c0 to %data_len step %c1 iter_args(%so_far = %data_zero) -> (i64) {
    %p_row = arith.divui %p, %c32 : index
    %p_col = arith.remui %p, %c32 : index
    %item = memref.load %data[%p_row, %p_col] : memref<2x32xf32>
    %item64 = arith.fptosi %item : f32 to i64
    %p1 = arith.addi %p, %c1 : index
    %weight = arith.index_cast %p1 : index to i64
    %term = arith.muli %item64, %weight : i64
    %more = arith.addi %so_far, %term : i64
    scf.yield %more : i64
  }
  vector.print %data_sum : i64
  return
}

// CHECK: 641
// CHECK: 641
// CHECK: 664
// CHECK: 1368976

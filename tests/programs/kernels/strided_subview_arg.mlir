// The kernel gets a view with an offset and non-unit strides and scales it in
// place. Elements outside the view must not change.

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @scale(%view: memref<3x4xi32, strided<[24, 3], offset: 14>>, %factor: i32) kernel {
      %col = gpu.thread_id x
      %row = gpu.block_id x
      %v = memref.load %view[%row, %col] : memref<3x4xi32, strided<[24, 3], offset: 14>>
      %scaled = arith.muli %v, %factor : i32
      memref.store %scaled, %view[%row, %col] : memref<3x4xi32, strided<[24, 3], offset: 14>>
      gpu.return
    }
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c5 = arith.constant 5 : index
    %c11 = arith.constant 11 : index
    %c12 = arith.constant 12 : index
    %grid = memref.alloc() : memref<8x12xi32>
    %grid_any = memref.cast %grid : memref<8x12xi32> to memref<*xi32>
    gpu.host_register %grid_any : memref<*xi32>
    // %grid[p] = (p * 1) mod 1000 - 0, p in row-major order.
    %grid_count = arith.constant 96 : index
    scf.for %p = %c0 to %grid_count step %c1 {
      %mul = arith.constant 1 : i32
      %mod = arith.constant 1000 : i32
      %sub = arith.constant 0 : i32
      %p32 = arith.index_cast %p : index to i32
      %scaled = arith.muli %p32, %mul : i32
      %folded = arith.remui %scaled, %mod : i32
      %start = arith.subi %folded, %sub : i32
      %p_row = arith.divui %p, %c12 : index
      %p_col = arith.remui %p, %c12 : index
      memref.store %start, %grid[%p_row, %p_col] : memref<8x12xi32>
    }
    %factor = arith.constant -10 : i32
    %view = memref.subview %grid[1, 2] [3, 4] [2, 3] : memref<8x12xi32> to memref<3x4xi32, strided<[24, 3], offset: 14>>
    gpu.launch_func @kernels::@scale blocks in (%c3, %c1, %c1) threads in (%c4, %c1, %c1)
        args(%view : memref<3x4xi32, strided<[24, 3], offset: 14>>, %factor : i32)
    %grid_at_0_1 = memref.load %grid[%c0, %c1] : memref<8x12xi32>
    vector.print %grid_at_0_1 : i32
    %grid_at_1_2 = memref.load %grid[%c1, %c2] : memref<8x12xi32>
    vector.print %grid_at_1_2 : i32
    %grid_at_1_3 = memref.load %grid[%c1, %c3] : memref<8x12xi32>
    vector.print %grid_at_1_3 : i32
    %grid_at_3_5 = memref.load %grid[%c3, %c5] : memref<8x12xi32>
    vector.print %grid_at_3_5 : i32
    %grid_at_5_11 = memref.load %grid[%c5, %c11] : memref<8x12xi32>
    vector.print %grid_at_5_11 : i32
    // Checksum: the sum of (position + 1) * value over all of %grid.
    %grid_len = arith.constant 96 : index
    %grid_zero = arith.constant 0 : i64
    %grid_sum = scf.for %p = %c0 to %grid_len step %c1 iter_args(%so_far = %grid_zero) -> (i64) {
      %p_row = arith.divui %p, %c12 : index
      %p_col = arith.remui %p, %c12 : index
      %item = memref.load %grid[%p_row, %p_col] : memref<8x12xi32>
      %item64 = arith.extsi %item : i32 to i64
      %p1 = arith.addi %p, %c1 : index
      %weight = arith.index_cast %p1 : index to i64
      %term = arith.muli %item64, %weight : i64
      %more = arith.addi %so_far, %term : i64
      scf.yield %more : i64
    }
    vector.print %grid_sum : i64
    return
  }
}

// CHECK: 1
// CHECK: -140
// CHECK: 15
// CHECK: -410
// CHECK: -710
// CHECK: -1328

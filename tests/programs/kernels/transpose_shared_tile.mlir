// Transposes a 37x53 matrix through padded 16x17 tiles in shared memory.
// Neither side is a multiple of the tile, and the barrier is outside the
// guards.

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @transpose(%src: memref<37x53xi32>, %dst: memref<53x37xi32>)
        workgroup(%tile: memref<16x17xi32, #gpu.address_space<workgroup>>) kernel {
      %c16 = arith.constant 16 : index
      %c37 = arith.constant 37 : index
      %c53 = arith.constant 53 : index
      %tx = gpu.thread_id x
      %ty = gpu.thread_id y
      %bx = gpu.block_id x
      %by = gpu.block_id y
      %col0 = arith.muli %bx, %c16 : index
      %row0 = arith.muli %by, %c16 : index
      %row = arith.addi %row0, %ty : index
      %col = arith.addi %col0, %tx : index
      %row_ok = arith.cmpi ult, %row, %c37 : index
      %col_ok = arith.cmpi ult, %col, %c53 : index
      %read = arith.andi %row_ok, %col_ok : i1
      scf.if %read {
        %v = memref.load %src[%row, %col] : memref<37x53xi32>
        memref.store %v, %tile[%ty, %tx] : memref<16x17xi32, #gpu.address_space<workgroup>>
      }
      gpu.barrier
      %orow = arith.addi %col0, %ty : index
      %ocol = arith.addi %row0, %tx : index
      %orow_ok = arith.cmpi ult, %orow, %c53 : index
      %ocol_ok = arith.cmpi ult, %ocol, %c37 : index
      %write = arith.andi %orow_ok, %ocol_ok : i1
      scf.if %write {
        %v = memref.load %tile[%tx, %ty] : memref<16x17xi32, #gpu.address_space<workgroup>>
        memref.store %v, %dst[%orow, %ocol] : memref<53x37xi32>
      }
      gpu.return
    }
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c16 = arith.constant 16 : index
    %c36 = arith.constant 36 : index
    %c37 = arith.constant 37 : index
    %c52 = arith.constant 52 : index
    %c53 = arith.constant 53 : index
    %src = memref.alloc() : memref<37x53xi32>
    %src_any = memref.cast %src : memref<37x53xi32> to memref<*xi32>
    gpu.host_register %src_any : memref<*xi32>
    %dst = memref.alloc() : memref<53x37xi32>
    %dst_any = memref.cast %dst : memref<53x37xi32> to memref<*xi32>
    gpu.host_register %dst_any : memref<*xi32>
    // %src[p] = (p * 11) mod 997 - 400, p in row-major order.
    %src_count = arith.constant 1961 : index
    scf.for %p = %c0 to %src_count step %c1 {
      %mul = arith.constant 11 : i32
      %mod = arith.constant 997 : i32
      %sub = arith.constant 400 : i32
      %p32 = arith.index_cast %p : index to i32
      %scaled = arith.muli %p32, %mul : i32
      %folded = arith.remui %scaled, %mod : i32
      %start = arith.subi %folded, %sub : i32
      %p_row = arith.divui %p, %c53 : index
      %p_col = arith.remui %p, %c53 : index
      memref.store %start, %src[%p_row, %p_col] : memref<37x53xi32>
    }
    gpu.launch_func @kernels::@transpose blocks in (%c4, %c3, %c1) threads in (%c16, %c16, %c1)
        args(%src : memref<37x53xi32>, %dst : memref<53x37xi32>)
    %dst_at_0_1 = memref.load %dst[%c0, %c1] : memref<53x37xi32>
    vector.print %dst_at_0_1 : i32
    %dst_at_1_0 = memref.load %dst[%c1, %c0] : memref<53x37xi32>
    vector.print %dst_at_1_0 : i32
    %dst_at_16_3 = memref.load %dst[%c16, %c3] : memref<53x37xi32>
    vector.print %dst_at_16_3 : i32
    %dst_at_52_36 = memref.load %dst[%c52, %c36] : memref<53x37xi32>
    vector.print %dst_at_52_36 : i32
    // Checksum: the sum of (position + 1) * value over all of %dst.
    %dst_len = arith.constant 1961 : index
    %dst_zero = arith.constant 0 : i64
    %dst_sum = scf.for %p = %c0 to %dst_len step %c1 iter_args(%so_far = %dst_zero) -> (i64) {
      %p_row = arith.divui %p, %c37 : index
      %p_col = arith.remui %p, %c37 : index
      %item = memref.load %dst[%p_row, %p_col] : memref<53x37xi32>
      %item64 = arith.extsi %item : i32 to i64
      %p1 = arith.addi %p, %c1 : index
      %weight = arith.index_cast %p1 : index to i64
      %term = arith.muli %item64, %weight : i64
      %more = arith.addi %so_far, %term : i64
      scf.yield %more : i64
    }
    vector.print %dst_sum : i64
    return
  }
}

// CHECK: 183
// CHECK: -389
// CHECK: 528
// CHECK: 223
// CHECK: 182974400

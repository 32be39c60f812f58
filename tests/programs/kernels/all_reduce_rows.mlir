// One block of 70 threads (not a multiple of the subgroup size) per row. The
// last thread stores the sum, the signed maximum and the xor of its row.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c69 = arith.constant 69 : index
  %c70 = arith.constant 70 : index
  %in = memref.alloc() : memref<3x70xi32>
  %in_any = memref.cast %in : memref<3x70xi32> to memref<*xi32>
  gpu.host_register %in_any : memref<*xi32>
  %out = memref.alloc() : memref<3x3xi32>
  %out_any = memref.cast %out : memref<3x3xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  // %in[p] = (p * 29) mod 211 - 150, p in row-major order.
  %in_count = arith.constant 210 : index
  scf.for %p = %c0 to %in_count step %c1 {
    %mul = arith.constant 29 : i32
    %mod = arith.constant 211 : i32
    %sub = arith.constant 150 : i32
    %p32 = arith.index_cast %p : index to i32
    %scaled = arith.muli %p32, %mul : i32
    %folded = arith.remui %scaled, %mod : i32
    %start = arith.subi %folded, %sub : i32
    %p_row = arith.divui %p, %c70 : index
    %p_col = arith.remui %p, %c70 : index
    memref.store %start, %in[%p_row, %p_col] : memref<3x70xi32>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c3, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c70, %sy = %c1, %sz = %c1) {
    %v = memref.load %in[%bx, %tx] : memref<3x70xi32>
    %total = gpu.all_reduce add %v uniform {} : (i32) -> (i32)
    %most = gpu.all_reduce maxsi %v uniform {} : (i32) -> (i32)
    %bits = gpu.all_reduce %v uniform {
    ^bb0(%l: i32, %r: i32):
      %x = arith.xori %l, %r : i32
      gpu.yield %x : i32
    } : (i32) -> (i32)
    %last = arith.cmpi eq, %tx, %c69 : index
    scf.if %last {
      memref.store %total, %out[%bx, %c0] : memref<3x3xi32>
      memref.store %most, %out[%bx, %c1] : memref<3x3xi32>
      memref.store %bits, %out[%bx, %c2] : memref<3x3xi32>
    }
    gpu.terminator
  }
  scf.for %p = %c0 to %c3 step %c1 {
    scf.for %q = %c0 to %c3 step %c1 {
      %shown = memref.load %out[%p, %q] : memref<3x3xi32>
      vector.print %shown : i32
    }
  }
  return
}

// CHECK: -3343
// CHECK: 58
// CHECK: -33
// CHECK: -3035
// CHECK: 60
// CHECK: -169
// CHECK: -3149
// CHECK: 59
// CHECK: 149

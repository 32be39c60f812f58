// 384 bytes of dynamic shared memory are split into an i32 view and an f32
// view. Each thread reads what two other threads wrote.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c47 = arith.constant 47 : index
  %c48 = arith.constant 48 : index
  %c192 = arith.constant 192 : index
  %data = memref.alloc() : memref<2x48xi32>
  %data_any = memref.cast %data : memref<2x48xi32> to memref<*xi32>
  gpu.host_register %data_any : memref<*xi32>
  // %data[p] = (p * 5) mod 83 - 20, p in row-major order.
  %data_count = arith.constant 96 : index
  scf.for %p = %c0 to %data_count step %c1 {
    %mul = arith.constant 5 : i32
    %mod = arith.constant 83 : i32
    %sub = arith.constant 20 : i32
    %p32 = arith.index_cast %p : index to i32
    %scaled = arith.muli %p32, %mul : i32
    %folded = arith.remui %scaled, %mod : i32
    %start = arith.subi %folded, %sub : i32
    %p_row = arith.divui %p, %c48 : index
    %p_col = arith.remui %p, %c48 : index
    memref.store %start, %data[%p_row, %p_col] : memref<2x48xi32>
  }
  %bytes = arith.constant 384 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c48, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %bytes {
    %raw = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %ints = memref.view %raw[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<48xi32, #gpu.address_space<workgroup>>
    %reals = memref.view %raw[%c192][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<48xf32, #gpu.address_space<workgroup>>
    %v = memref.load %data[%bx, %tx] : memref<2x48xi32>
    %f = arith.sitofp %v : i32 to f32
    %square = arith.mulf %f, %f : f32
    memref.store %v, %ints[%tx] : memref<48xi32, #gpu.address_space<workgroup>>
    memref.store %square, %reals[%tx] : memref<48xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %mirror = arith.subi %c47, %tx : index
    %after = arith.addi %tx, %c1 : index
    %next = arith.remui %after, %c48 : index
    %x = memref.load %ints[%mirror] : memref<48xi32, #gpu.address_space<workgroup>>
    %y = memref.load %reals[%next] : memref<48xf32, #gpu.address_space<workgroup>>
    %y32 = arith.fptosi %y : f32 to i32
    %s = arith.addi %x, %y32 : i32
    memref.store %s, %data[%bx, %tx] : memref<2x48xi32>
    gpu.terminator
  }
  %data_at_0_0 = memref.load %data[%c0, %c0] : memref<2x48xi32>
  vector.print %data_at_0_0 : i32
  %data_at_0_47 = memref.load %data[%c0, %c47] : memref<2x48xi32>
  vector.print %data_at_0_47 : i32
  %data_at_1_2 = memref.load %data[%c1, %c2] : memref<2x48xi32>
  vector.print %data_at_1_2 : i32
  // Checksum: the sum of (position + 1) * value over all of %data.
  %data_len = arith.constant 96 : index
  %data_zero = arith.constant 0 : i64
  %data_sum = scf.for %p = %c0 to %data_len step %c1 iter_args(%so_far = %data_zero) -> (i64) {
    %p_row = arith.divui %p, %c48 : index
    %p_col = arith.remui %p, %c48 : index
    %item = memref.load %data[%p_row, %p_col] : memref<2x48xi32>
    %item64 = arith.extsi %item : i32 to i64
    %p1 = arith.addi %p, %c1 : index
    %weight = arith.index_cast %p1 : index to i64
    %term = arith.muli %item64, %weight : i64
    %more = arith.addi %so_far, %term : i64
    scf.yield %more : i64
  }
  vector.print %data_sum : i64
  return
}

// CHECK: 274
// CHECK: 380
// CHECK: 226
// CHECK: 4600360

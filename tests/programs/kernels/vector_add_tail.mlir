// Adds 1000 elements with 8 blocks of 128 threads in device memory. The last
// 24 threads must leave the output alone.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %c999 = arith.constant 999 : index
  %c1000 = arith.constant 1000 : index
  %c1023 = arith.constant 1023 : index
  %a = memref.alloc() : memref<1000xf32>
  %b = memref.alloc() : memref<1000xf32>
  %out = memref.alloc() : memref<1024xf32>
  // %a[p] = (p * 7) mod 101 - 50, p in row-major order.
  %a_count = arith.constant 1000 : index
  scf.for %p = %c0 to %a_count step %c1 {
    %mul = arith.constant 7 : i32
    %mod = arith.constant 101 : i32
    %sub = arith.constant 50 : i32
    %p32 = arith.index_cast %p : index to i32
    %scaled = arith.muli %p32, %mul : i32
    %folded = arith.remui %scaled, %mod : i32
    %start = arith.subi %folded, %sub : i32
    %cast = arith.sitofp %start : i32 to f32
    memref.store %cast, %a[%p] : memref<1000xf32>
  }
  // %b[p] = (p * 13) mod 89 - 3, p in row-major order.
  %b_count = arith.constant 1000 : index
  scf.for %p = %c0 to %b_count step %c1 {
    %mul = arith.constant 13 : i32
    %mod = arith.constant 89 : i32
    %sub = arith.constant 3 : i32
    %p32 = arith.index_cast %p : index to i32
    %scaled = arith.muli %p32, %mul : i32
    %folded = arith.remui %scaled, %mod : i32
    %start = arith.subi %folded, %sub : i32
    %cast = arith.sitofp %start : i32 to f32
    memref.store %cast, %b[%p] : memref<1000xf32>
  }
  // Every element of %out starts as -1.
  %out_count = arith.constant 1024 : index
  scf.for %p = %c0 to %out_count step %c1 {
    %start = arith.constant -1.0 : f32
    memref.store %start, %out[%p] : memref<1024xf32>
  }
  %t0 = gpu.wait async
  %da, %t1 = gpu.alloc async [%t0] (%c1000) : memref<?xf32>
  %db, %t2 = gpu.alloc async [%t1] (%c1000) : memref<?xf32>
  %dout, %t3 = gpu.alloc async [%t2] () : memref<1024xf32>
  %t4 = gpu.memcpy async [%t3] %da, %a : memref<?xf32>, memref<1000xf32>
  %t5 = gpu.memcpy async [%t4] %db, %b : memref<?xf32>, memref<1000xf32>
  %t6 = gpu.memcpy async [%t5] %dout, %out : memref<1024xf32>, memref<1024xf32>
  gpu.wait [%t6]
  %blocks = arith.ceildivui %c1000, %c128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %base = arith.muli %bx, %sx : index
    %i = arith.addi %base, %tx : index
    %n = memref.dim %da, %c0 : memref<?xf32>
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %x = memref.load %da[%i] : memref<?xf32>
      %y = memref.load %db[%i] : memref<?xf32>
      %s = arith.addf %x, %y : f32
      memref.store %s, %dout[%i] : memref<1024xf32>
    }
    gpu.terminator
  }
  %t7 = gpu.wait async
  %t8 = gpu.memcpy async [%t7] %out, %dout : memref<1024xf32>, memref<1024xf32>
  %t9 = gpu.dealloc async [%t8] %da : memref<?xf32>
  %t10 = gpu.dealloc async [%t9] %db : memref<?xf32>
  %t11 = gpu.dealloc async [%t10] %dout : memref<1024xf32>
  gpu.wait [%t11]
  %out_at_0 = memref.load %out[%c0] : memref<1024xf32>
  vector.print %out_at_0 : f32
  %out_at_128 = memref.load %out[%c128] : memref<1024xf32>
  vector.print %out_at_128 : f32
  %out_at_999 = memref.load %out[%c999] : memref<1024xf32>
  vector.print %out_at_999 : f32
  %out_at_1000 = memref.load %out[%c1000] : memref<1024xf32>
  vector.print %out_at_1000 : f32
  %out_at_1023 = memref.load %out[%c1023] : memref<1024xf32>
  vector.print %out_at_1023 : f32
  // Checksum: the sum of (position + 1) * value over all of %out.
  %out_len = arith.constant 1024 : index
  %out_zero = arith.constant 0 : i64
  %out_sum = scf.for %p = %c0 to %out_len step %c1 iter_args(%so_far = %out_zero) -> (i64) {
    %item = memref.load %out[%p] : memref<1024xf32>
    %item64 = arith.fptosi %item : f32 to i64
    %p1 = arith.addi %p, %c1 : index
    %weight = arith.index_cast %p1 : index to i64
    %term = arith.muli %item64, %weight : i64
    %more = arith.addi %so_far, %term : i64
    scf.yield %more : i64
  }
  vector.print %out_sum : i64
  return
}

// CHECK: -53
// CHECK: 97
// CHECK: 53
// CHECK: -1
// CHECK: -1
// CHECK: 20516484

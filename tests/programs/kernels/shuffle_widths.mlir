// Widths within lavapipe's subgroup, of no power of two, and of 64, on narrow and wide types.
// ONLY: vulkan vulkan-minimal

// Prints a hash of the elements, in which each position counts.
func.func private @digest(%data: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i0 = arith.constant 0 : i32
  %i31 = arith.constant 31 : i32
  %n = memref.dim %data, %c0 : memref<?xi32>
  %hash = scf.for %p = %c0 to %n step %c1 iter_args(%so_far = %i0) -> i32 {
    %x = memref.load %data[%p] : memref<?xi32>
    %scaled = arith.muli %so_far, %i31 : i32
    %next = arith.addi %scaled, %x : i32
    scf.yield %next : i32
  }
  vector.print %hash : i32
  return
}

func.func private @mix_f16(%sum: i32, %x: f16, %valid: i1) -> i32 {
  %i7 = arith.constant 7 : i32
  %i1000 = arith.constant 1000 : i32
  %word = arith.fptosi %x : f16 to i32
  %got = arith.select %valid, %word, %i7 : i32
  %scaled = arith.muli %sum, %i1000 : i32
  %next = arith.addi %scaled, %got : i32
  return %next : i32
}

func.func private @mix_i64(%sum: i32, %x: i64, %valid: i1) -> i32 {
  %i7 = arith.constant 7 : i32
  %i1000 = arith.constant 1000 : i32
  %l30 = arith.constant 30 : i64
  %low = arith.shrui %x, %l30 : i64
  %word = arith.trunci %low : i64 to i32
  %got = arith.select %valid, %word, %i7 : i32
  %scaled = arith.muli %sum, %i1000 : i32
  %next = arith.addi %scaled, %got : i32
  return %next : i32
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %i2 = arith.constant 2 : i32
  %i3 = arith.constant 3 : i32
  %i4 = arith.constant 4 : i32
  %i5 = arith.constant 5 : i32
  %i6 = arith.constant 6 : i32
  %i8 = arith.constant 8 : i32
  %i12 = arith.constant 12 : i32
  %i13 = arith.constant 13 : i32
  %i20 = arith.constant 20 : i32
  %i33 = arith.constant 33 : i32
  %i41 = arith.constant 41 : i32
  %i50 = arith.constant 50 : i32
  %i64 = arith.constant 64 : i32
  %l30 = arith.constant 30 : i64
  %out = memref.alloc(%c128) : memref<?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %thrice = arith.muli %id, %i3 : i32
    %odd = arith.addi %thrice, %i1 : i32
    %low = arith.extui %odd : i32 to i64
    %mine = arith.shli %low, %l30 : i64
    %x0, %valid0 = gpu.shuffle xor %mine, %i5, %i8 : i64
    %sum1 = func.call @mix_i64(%i0, %x0, %valid0) : (i32, i64, i1) -> i32
    %x1, %valid1 = gpu.shuffle up %mine, %i3, %i8 : i64
    %sum2 = func.call @mix_i64(%sum1, %x1, %valid1) : (i32, i64, i1) -> i32
    %x2, %valid2 = gpu.shuffle down %mine, %i2, %i8 : i64
    %sum3 = func.call @mix_i64(%sum2, %x2, %valid2) : (i32, i64, i1) -> i32
    %x3, %valid3 = gpu.shuffle idx %mine, %i6, %i8 : i64
    %sum4 = func.call @mix_i64(%sum3, %x3, %valid3) : (i32, i64, i1) -> i32
    memref.store %sum4, %out[%tx] : memref<?xi32>
    gpu.terminator
  }
  call @digest(%out) : (memref<?xi32>) -> ()
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %thrice = arith.muli %id, %i3 : i32
    %odd = arith.addi %thrice, %i1 : i32
    %mine = arith.sitofp %odd : i32 to f16
    %x0, %valid0 = gpu.shuffle xor %mine, %i6, %i13 : f16
    %sum1 = func.call @mix_f16(%i0, %x0, %valid0) : (i32, f16, i1) -> i32
    %x1, %valid1 = gpu.shuffle up %mine, %i4, %i13 : f16
    %sum2 = func.call @mix_f16(%sum1, %x1, %valid1) : (i32, f16, i1) -> i32
    %x2, %valid2 = gpu.shuffle down %mine, %i5, %i13 : f16
    %sum3 = func.call @mix_f16(%sum2, %x2, %valid2) : (i32, f16, i1) -> i32
    %x3, %valid3 = gpu.shuffle idx %mine, %i12, %i13 : f16
    %sum4 = func.call @mix_f16(%sum3, %x3, %valid3) : (i32, f16, i1) -> i32
    memref.store %sum4, %out[%tx] : memref<?xi32>
    gpu.terminator
  }
  call @digest(%out) : (memref<?xi32>) -> ()
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %thrice = arith.muli %id, %i3 : i32
    %odd = arith.addi %thrice, %i1 : i32
    %low = arith.extui %odd : i32 to i64
    %mine = arith.shli %low, %l30 : i64
    %x0, %valid0 = gpu.shuffle xor %mine, %i41, %i64 : i64
    %sum1 = func.call @mix_i64(%i0, %x0, %valid0) : (i32, i64, i1) -> i32
    %x1, %valid1 = gpu.shuffle up %mine, %i33, %i64 : i64
    %sum2 = func.call @mix_i64(%sum1, %x1, %valid1) : (i32, i64, i1) -> i32
    %x2, %valid2 = gpu.shuffle down %mine, %i20, %i64 : i64
    %sum3 = func.call @mix_i64(%sum2, %x2, %valid2) : (i32, i64, i1) -> i32
    %x3, %valid3 = gpu.shuffle idx %mine, %i50, %i64 : i64
    %sum4 = func.call @mix_i64(%sum3, %x3, %valid3) : (i32, i64, i1) -> i32
    memref.store %sum4, %out[%tx] : memref<?xi32>
    gpu.terminator
  }
  call @digest(%out) : (memref<?xi32>) -> ()
  return
}
// CHECK: 791028896
// CHECK: 1939855816
// CHECK: 1948853024

// Every mode across 32 lanes, with its validity, in two subgroups.
// ONLY: vulkan vulkan-minimal sim amd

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

func.func private @mix_i32(%sum: i32, %x: i32, %valid: i1) -> i32 {
  %i7 = arith.constant 7 : i32
  %i1000 = arith.constant 1000 : i32
  %got = arith.select %valid, %x, %i7 : i32
  %scaled = arith.muli %sum, %i1000 : i32
  %next = arith.addi %scaled, %got : i32
  return %next : i32
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %i3 = arith.constant 3 : i32
  %i9 = arith.constant 9 : i32
  %i13 = arith.constant 13 : i32
  %i21 = arith.constant 21 : i32
  %i27 = arith.constant 27 : i32
  %i32 = arith.constant 32 : i32
  %out = memref.alloc(%c64) : memref<?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %thrice = arith.muli %id, %i3 : i32
    %mine = arith.addi %thrice, %i1 : i32
    %x0, %valid0 = gpu.shuffle xor %mine, %i21, %i32 : i32
    %sum1 = func.call @mix_i32(%i0, %x0, %valid0) : (i32, i32, i1) -> i32
    %x1, %valid1 = gpu.shuffle up %mine, %i9, %i32 : i32
    %sum2 = func.call @mix_i32(%sum1, %x1, %valid1) : (i32, i32, i1) -> i32
    %x2, %valid2 = gpu.shuffle down %mine, %i13, %i32 : i32
    %sum3 = func.call @mix_i32(%sum2, %x2, %valid2) : (i32, i32, i1) -> i32
    %x3, %valid3 = gpu.shuffle idx %mine, %i27, %i32 : i32
    %sum4 = func.call @mix_i32(%sum3, %x3, %valid3) : (i32, i32, i1) -> i32
    memref.store %sum4, %out[%tx] : memref<?xi32>
    gpu.terminator
  }
  call @digest(%out) : (memref<?xi32>) -> ()
  return
}
// CHECK: 982467008

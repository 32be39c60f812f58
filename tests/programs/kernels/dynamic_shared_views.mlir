// The amount of shared memory changes with each launch. Words are written and bytes are read,
// beside a view of i64 that starts after them.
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

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %c12 = arith.constant 12 : index
  %c34 = arith.constant 34 : index
  %c50 = arith.constant 50 : index
  %l32 = arith.constant 32 : i64
  %l33 = arith.constant 33 : i64
  scf.for %n = %c6 to %c50 step %c34 {
    %out = memref.alloc(%n) : memref<?xi32>
    %size = arith.muli %n, %c12 : index
    %bytes = arith.index_cast %size : index to i32
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %n, %sy = %c1, %sz = %c1)
               dynamic_shared_memory_size %bytes {
      %raw = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      %middle = arith.muli %sx, %c4 : index
      %words = memref.view %raw[%c0][%sx]
          : memref<?xi8, #gpu.address_space<workgroup>> to memref<?xi32, #gpu.address_space<workgroup>>
      %longs = memref.view %raw[%middle][%sx]
          : memref<?xi8, #gpu.address_space<workgroup>> to memref<?xi64, #gpu.address_space<workgroup>>
      %pattern = affine.apply affine_map<(t) -> (t * 16843009 + 50462976)>(%tx)
      %word = arith.index_cast %pattern : index to i32
      memref.store %word, %words[%tx] : memref<?xi32, #gpu.address_space<workgroup>>
      %id = arith.index_cast %tx : index to i64
      %long = arith.shli %id, %l33 : i64
      memref.store %long, %longs[%tx] : memref<?xi64, #gpu.address_space<workgroup>>
      gpu.barrier
      %mirror = affine.apply affine_map<(t, n) -> ((n - 1 - t) * 4 + t mod 4)>(%tx, %sx)
      %byte = memref.load %raw[%mirror] : memref<?xi8, #gpu.address_space<workgroup>>
      %after = arith.addi %tx, %c1 : index
      %next = arith.remui %after, %sx : index
      %theirs = memref.load %longs[%next] : memref<?xi64, #gpu.address_space<workgroup>>
      %high = arith.shrui %theirs, %l32 : i64
      %all = memref.dim %raw, %c0 : memref<?xi8, #gpu.address_space<workgroup>>
      %first = arith.index_cast %byte : i8 to index
      %second = arith.index_cast %high : i64 to index
      %sum = affine.apply affine_map<(a, b, c) -> (a + b * 1000 + c * 1000000)>(%first, %second, %all)
      %result = arith.index_cast %sum : index to i32
      memref.store %result, %out[%tx] : memref<?xi32>
      gpu.terminator
    }
    func.call @digest(%out) : (memref<?xi32>) -> ()
  }
  return
}
// CHECK: -1731534864
// CHECK: -462507968

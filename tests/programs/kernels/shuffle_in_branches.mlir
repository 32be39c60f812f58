// Three subgroups go their own ways: one returns at once, the others shuffle in loops of
// different lengths, and only one reduces.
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

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c32 = arith.constant 32 : index
  %c192 = arith.constant 192 : index
  %i3 = arith.constant 3 : i32
  %i32 = arith.constant 32 : i32
  %out = memref.alloc(%c192) : memref<?xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c3, %sz = %c1) {
    %group = gpu.subgroup_id : index
    %lane = gpu.lane_id
    %thread = affine.apply affine_map<(g, l) -> (g * 32 + l)>(%group, %lane)
    %place = affine.apply affine_map<(b, t) -> (b * 96 + t)>(%bx, %thread)
    %leaves = arith.cmpi eq, %group, %c1 : index
    cf.cond_br %leaves, ^leave, ^stay
  ^leave:
    %none = arith.constant -1 : i32
    memref.store %none, %out[%place] : memref<?xi32>
    gpu.terminator
  ^stay:
    %seed = arith.addi %thread, %bx : index
    %start = arith.index_cast %seed : index to i32
    %rounds = affine.apply affine_map<(g, b) -> (g + b + 2)>(%group, %bx)
    %mixed = scf.for %round = %c1 to %rounds step %c1 iter_args(%x = %start) -> i32 {
      %offset = arith.index_cast %round : index to i32
      %other, %valid = gpu.shuffle xor %x, %offset, %i32 : i32
      %thrice = arith.muli %x, %i3 : i32
      %next = arith.addi %thrice, %other : i32
      scf.yield %next : i32
    }
    %reduces = arith.cmpi eq, %group, %c2 : index
    %result = scf.if %reduces -> i32 {
      %sum = gpu.subgroup_reduce add %mixed : (i32) -> i32
      %both = arith.addi %sum, %mixed : i32
      scf.yield %both : i32
    } else {
      scf.yield %mixed : i32
    }
    memref.store %result, %out[%place] : memref<?xi32>
    gpu.terminator
  }
  call @digest(%out) : (memref<?xi32>) -> ()
  return
}
// CHECK: -740989024

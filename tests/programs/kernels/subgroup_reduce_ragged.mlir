// Blocks whose size is known only at the launch, and whose last subgroup is not full. Reductions
// are over the whole subgroup, over strided clusters, and over the lanes that take a branch.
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
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %c64 = arith.constant 64 : index
  %c100 = arith.constant 100 : index
  %i0 = arith.constant 0 : i32
  scf.for %threads = %c6 to %c100 step %c64 {
    %count = arith.muli %threads, %c4 : index
    %out = memref.alloc(%count) : memref<?xi32>
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
      %seed = affine.apply affine_map<(t) -> (t * 37 mod 101 - 50)>(%tx)
      %wide = arith.index_cast %seed : index to i64
      %real = arith.sitofp %wide : i64 to f32
      %sum = gpu.subgroup_reduce add %wide : (i64) -> i64
      %most = gpu.subgroup_reduce maximumf %real cluster(size = 4, stride = 2) : (f32) -> f32
      %third = arith.remui %tx, %c3 : index
      %takes_part = arith.cmpi eq, %third, %c0 : index
      %least = scf.if %takes_part -> i32 {
        %byte = arith.trunci %wide : i64 to i8
        %found = gpu.subgroup_reduce minsi %byte : (i8) -> i8
        %word = arith.extsi %found : i8 to i32
        scf.yield %word : i32
      } else {
        scf.yield %i0 : i32
      }
      %groups = gpu.num_subgroups : index
      %size = gpu.subgroup_size : index
      %lane = gpu.lane_id
      %ids = affine.apply affine_map<(g, s, l) -> (g * 10000 + s * 100 + l)>(%groups, %size, %lane)
      %first = arith.trunci %sum : i64 to i32
      %second = arith.fptosi %most : f32 to i32
      %fourth = arith.index_cast %ids : index to i32
      %all = vector.from_elements %first, %second, %least, %fourth : vector<4xi32>
      %id = gpu.global_id x
      %place = arith.muli %id, %c4 : index
      vector.store %all, %out[%place] : memref<?xi32>, vector<4xi32>
      gpu.terminator
    }
    func.call @digest(%out) : (memref<?xi32>) -> ()
  }
  return
}
// CHECK: 1600475297
// CHECK: 619258617

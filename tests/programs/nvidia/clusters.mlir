// Each block reads the shared memory of the next in its cluster. One kernel runs in clusters of two sizes.
// ONLY: hopper
// CHECK: ( 10, 0, 30, 20 )
// CHECK: ( 10, 20, 30, 0 )
// CHECK: cluster 1 of 2 blocks

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @rotate(%out: memref<4xi32>) workgroup(%cell: memref<i32, 3>) kernel {
      %c1 = arith.constant 1 : index
      %c10 = arith.constant 10 : index
      %block = gpu.block_id x
      %tens = arith.muli %block, %c10 : index
      %own = arith.index_cast %tens : index to i32
      memref.store %own, %cell[] : memref<i32, 3>
      nvvm.cluster.arrive
      nvvm.cluster.wait

      %rank = gpu.cluster_block_id x
      %size = gpu.cluster_dim_blocks x
      %after = arith.addi %rank, %c1 : index
      %wrapped = arith.remui %after, %size : index
      %next = arith.index_cast %wrapped : index to i32
      %address = memref.extract_aligned_pointer_as_index %cell : memref<i32, 3> -> index
      %word = arith.index_cast %address : index to i64
      %here = llvm.inttoptr %word : i64 to !llvm.ptr<3>
      %there = nvvm.mapa %here, %next : !llvm.ptr<3> -> !llvm.ptr<3>
      %theirs = llvm.load %there : !llvm.ptr<3> -> i32
      memref.store %theirs, %out[%block] : memref<4xi32>
      nvvm.cluster.arrive
      nvvm.cluster.wait
      gpu.return
    }
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %out = memref.alloc() : memref<4xi32>
    gpu.launch_func @kernels::@rotate clusters in (%c2, %c1, %c1) blocks in (%c4, %c1, %c1)
        threads in (%c1, %c1, %c1) args(%out : memref<4xi32>)
    %pairs = vector.load %out[%c0] : memref<4xi32>, vector<4xi32>
    vector.print %pairs : vector<4xi32>
    gpu.launch_func @kernels::@rotate clusters in (%c4, %c1, %c1) blocks in (%c4, %c1, %c1)
        threads in (%c1, %c1, %c1) args(%out : memref<4xi32>)
    %ring = vector.load %out[%c0] : memref<4xi32>, vector<4xi32>
    vector.print %ring : vector<4xi32>

    gpu.launch clusters(%cx, %cy, %cz) in (%nx = %c2, %ny = %c1, %nz = %c1)
               blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %is_last = arith.cmpi eq, %bx, %c3 : index
      scf.if %is_last {
        gpu.printf "cluster %lld of %lld blocks\n", %cx, %nx : index, index
      }
      gpu.terminator
    }
    return
  }
}

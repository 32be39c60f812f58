// A variable keeps its value from one launch and one kernel to the next. A global in shared memory
// belongs to each block.
// ONLY: vulkan vulkan-minimal sim amd

module attributes {gpu.container_module} {
  gpu.module @kernels {
    memref.global "private" @counts : memref<3xi32> = dense<[100, 0, 0]>
    memref.global "private" constant @steps : memref<2x2xi8> = dense<[[1, 2], [3, -4]]>
    memref.global "private" @tile : memref<2xi32, 3>

    gpu.func @count() kernel {
      %c1 = arith.constant 1 : index
      %block = gpu.block_id x
      %thread = gpu.thread_id x
      %counts = memref.get_global @counts : memref<3xi32>
      %steps = memref.get_global @steps : memref<2x2xi8>
      %tile = memref.get_global @tile : memref<2xi32, 3>
      %step = memref.load %steps[%block, %thread] : memref<2x2xi8>
      %word = arith.extsi %step : i8 to i32
      memref.store %word, %tile[%thread] : memref<2xi32, 3>
      gpu.barrier
      %peer = arith.subi %c1, %thread : index
      %theirs = memref.load %tile[%peer] : memref<2xi32, 3>
      %old = memref.atomic_rmw addi %theirs, %counts[%thread] : (i32, memref<3xi32>) -> i32
      gpu.return
    }

    gpu.func @show() kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %counts = memref.get_global @counts : memref<3xi32>
      scf.for %p = %c0 to %c3 step %c1 {
        %count = memref.load %counts[%p] : memref<3xi32>
        gpu.printf "%d\n", %count : i32
      }
      gpu.return
    }
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    scf.for %round = %c0 to %c3 step %c1 {
      gpu.launch_func @kernels::@count blocks in (%c2, %c1, %c1) threads in (%c2, %c1, %c1)
    }
    gpu.launch_func @kernels::@show blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
    return
  }
}
// CHECK: 94
// CHECK: 12
// CHECK: 0

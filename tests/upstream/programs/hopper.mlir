// Each block of a cluster fetches a row through a tensor map, into dynamic shared memory. All of
// its warps initialise the mbarrier, with no barrier after, as upstream's own examples do.
// CHECK: block 0 of 2: 6
// CHECK-NEXT: block 1 of 2: 14

#shared = #gpu.address_space<workgroup>
!row = memref<1x4xi32, #shared>
!map = !nvgpu.tensormap.descriptor<tensor = !row, swizzle = none, l2promo = none, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #shared>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %bytes = arith.constant 16 : i32
  %numbers = gpu.alloc host_shared () : memref<2x8xi32>
  scf.for %n = %c0 to %c16 step %c1 {
    %v = arith.index_cast %n : index to i32
    %i = arith.divui %n, %c8 : index
    %j = arith.remui %n, %c8 : index
    memref.store %v, %numbers[%i, %j] : memref<2x8xi32>
  }
  %unranked = memref.cast %numbers : memref<2x8xi32> to memref<*xi32>
  %map = nvgpu.tma.create.descriptor %unranked box[%c1, %c4] : memref<*xi32> -> !map
  gpu.launch clusters(%cx, %cy, %cz) in (%nx = %c2, %ny = %c1, %nz = %c1)
             blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %bytes {
    %dynamic = gpu.dynamic_shared_memory : memref<?xi8, #shared>
    %row = memref.view %dynamic[%c0][] : memref<?xi8, #shared> to !row
    %full = nvgpu.mbarrier.create -> !barrier
    nvgpu.mbarrier.init %full[%c0], %c1 : !barrier
    %is_first = arith.cmpi eq, %tx, %c0 : index
    scf.if %is_first {
      nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c16 : !barrier
      nvgpu.tma.async.load %map[%c4, %bx], %full[%c0] to %row : !map, !barrier -> !row
    }
    %even = arith.constant false
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c64 : !barrier
    scf.if %is_first {
      %v = memref.load %row[%c0, %c2] : !row
      %size = gpu.cluster_dim_blocks x
      gpu.printf "block %lld of %lld: %d\n", %bx, %size, %v : index, index, i32
    }
    gpu.terminator
  }
  return
}

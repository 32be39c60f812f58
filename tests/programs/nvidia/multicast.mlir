// One block fetches a row of a slice for both of its cluster. The box hangs over the slice's end.
// ONLY: hopper
// CHECK: block 0: 20 21 0
// CHECK: block 1: 20 21 0

!row = memref<1x4xi32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !row, swizzle = none, l2promo = none, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %host = memref.alloc() : memref<3x8xi32>
  affine.for %i = 0 to 3 {
    affine.for %j = 0 to 8 {
      %n = affine.apply affine_map<(i, j) -> (i * 8 + j)>(%i, %j)
      %v = arith.index_cast %n : index to i32
      affine.store %v, %host[%i, %j] : memref<3x8xi32>
    }
  }
  %device = gpu.alloc () : memref<3x8xi32>
  gpu.memcpy %device, %host : memref<3x8xi32>, memref<3x8xi32>
  %slice = memref.subview %device[1, 4] [2, 2] [1, 1] : memref<3x8xi32> to memref<2x2xi32, strided<[8, 1], offset: 12>>
  %unranked = memref.cast %slice : memref<2x2xi32, strided<[8, 1], offset: 12>> to memref<*xi32>
  %map = nvgpu.tma.create.descriptor %unranked box[%c1, %c4] : memref<*xi32> -> !map
  gpu.launch clusters(%cx, %cy, %cz) in (%nx = %c2, %ny = %c1, %nz = %c1)
             blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%row: !row) {
    %full = nvgpu.mbarrier.create -> !barrier
    nvgpu.mbarrier.init %full[%c0], %c1 : !barrier
    nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c16 : !barrier
    nvvm.fence.mbarrier.init
    nvvm.cluster.arrive
    nvvm.cluster.wait
    %is_first = arith.cmpi eq, %bx, %c0 : index
    scf.if %is_first {
      %both = arith.constant 3 : i16
      nvgpu.tma.async.load %map[%c0, %c1], %full[%c0] to %row multicast_mask = %both : !map, !barrier -> !row
    }
    %even = arith.constant false
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c16 : !barrier
    %x = memref.load %row[%c0, %c0] : !row
    %y = memref.load %row[%c0, %c1] : !row
    %z = memref.load %row[%c0, %c2] : !row
    gpu.printf "block %lld: %d %d %d\n", %bx, %x, %y, %z : index, i32, i32, i32
    nvvm.cluster.arrive
    nvvm.cluster.wait
    gpu.terminator
  }
  return
}

// A warpgroup multiplies tiles that tensor maps fetch, and a third map stores the result.
// ONLY: hopper
// CHECK: 4096

#shared = #gpu.address_space<workgroup>

!tile = memref<64x64xf16, #shared>
!result = memref<64x64xf32, #shared>
!swizzled = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!plain = !nvgpu.tensormap.descriptor<tensor = !result, swizzle = none, l2promo = none, oob = zero, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #shared>
!factor = !nvgpu.warpgroup.descriptor<tensor = !tile>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %c8192 = arith.constant 8192 : index
  %c16384 = arith.constant 16384 : index
  %a = memref.alloc() : memref<64x64xf16>
  %b = memref.alloc() : memref<64x64xf16>
  %c = memref.alloc() : memref<64x64xf32>
  %any_a = memref.cast %a : memref<64x64xf16> to memref<?x?xf16>
  %any_b = memref.cast %b : memref<64x64xf16> to memref<?x?xf16>
  %any_c = memref.cast %c : memref<64x64xf32> to memref<?x?xf32>
  call @fill(%any_a, %c0) : (memref<?x?xf16>, index) -> ()
  call @fill(%any_b, %c1) : (memref<?x?xf16>, index) -> ()
  %device_a = gpu.alloc () : memref<64x64xf16>
  gpu.memcpy %device_a, %a : memref<64x64xf16>, memref<64x64xf16>
  %unranked_a = memref.cast %device_a : memref<64x64xf16> to memref<*xf16>
  %map_a = nvgpu.tma.create.descriptor %unranked_a box[%c64, %c64] : memref<*xf16> -> !swizzled
  %device_b = gpu.alloc () : memref<64x64xf16>
  gpu.memcpy %device_b, %b : memref<64x64xf16>, memref<64x64xf16>
  %unranked_b = memref.cast %device_b : memref<64x64xf16> to memref<*xf16>
  %map_b = nvgpu.tma.create.descriptor %unranked_b box[%c64, %c64] : memref<*xf16> -> !swizzled
  %device_c = gpu.alloc () : memref<64x64xf32>
  %unranked_c = memref.cast %device_c : memref<64x64xf32> to memref<*xf32>
  %map_c = nvgpu.tma.create.descriptor %unranked_c box[%c64, %c64] : memref<*xf32> -> !plain
  %bytes = arith.constant 32768 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %bytes {
    %dynamic = gpu.dynamic_shared_memory : memref<?xi8, #shared>
    %tile_a = memref.view %dynamic[%c0][] : memref<?xi8, #shared> to !tile
    %tile_b = memref.view %dynamic[%c8192][] : memref<?xi8, #shared> to !tile
    %tile_c = memref.view %dynamic[%c16384][] : memref<?xi8, #shared> to !result
    %full = nvgpu.mbarrier.create -> !barrier
    %is_first = arith.cmpi eq, %tx, %c0 : index
    scf.if %is_first {
      nvgpu.mbarrier.init %full[%c0], %c1 : !barrier
      nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c16384 : !barrier
      nvgpu.tma.async.load %map_a[%c0, %c0], %full[%c0] to %tile_a : !swizzled, !barrier -> !tile
      nvgpu.tma.async.load %map_b[%c0, %c0], %full[%c0] to %tile_b : !swizzled, !barrier -> !tile
    }
    gpu.barrier
    %even = arith.constant false
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c8192 : !barrier
    %left = nvgpu.warpgroup.generate.descriptor %tile_a, %map_a : !tile, !swizzled -> !factor
    %right = nvgpu.warpgroup.generate.descriptor %tile_b, %map_b : !tile, !swizzled -> !factor
    %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sums
    %sums = nvgpu.warpgroup.mma %left, %right, %zeros {transposeB, waitGroup = 0} : !factor, !factor, !sums -> !sums
    nvgpu.warpgroup.mma.store %sums, %tile_c : !sums to !result
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier
    scf.if %is_first {
      nvgpu.tma.async.store %tile_c to %map_c[%c0, %c0] : !result -> !plain
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
    }
    gpu.terminator
  }
  gpu.memcpy %c, %device_c : memref<64x64xf32>, memref<64x64xf32>
  call @judge(%any_a, %any_b, %any_c) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>) -> ()
  return
}

// Small whole numbers in no order, so that every product is exact.
func.func private @fill(%matrix: memref<?x?xf16>, %seed: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %prime = arith.constant 1009 : index
  %rows = memref.dim %matrix, %c0 : memref<?x?xf16>
  %columns = memref.dim %matrix, %c1 : memref<?x?xf16>
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %columns step %c1 {
      %n = affine.apply affine_map<(i, j)[s] -> (i * 131 + j * 17 + s)>(%i, %j)[%seed]
      %square = arith.muli %n, %n : index
      %mixed = arith.remui %square, %prime : index
      %small = arith.remui %mixed, %c7 : index
      %word = arith.index_cast %small : index to i32
      %v = arith.sitofp %word : i32 to f16
      memref.store %v, %matrix[%i, %j] : memref<?x?xf16>
    }
  }
  return
}

// Prints how many elements of %c are those of %a times %b.
func.func private @judge(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = memref.dim %c, %c0 : memref<?x?xf32>
  %columns = memref.dim %c, %c1 : memref<?x?xf32>
  %depth = memref.dim %a, %c1 : memref<?x?xf16>
  %count = arith.muli %rows, %columns : index
  %right = scf.for %n = %c0 to %count step %c1 iter_args(%so_far = %c0) -> index {
    %i = arith.divui %n, %columns : index
    %j = arith.remui %n, %columns : index
    %want = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %zero) -> f32 {
      %x = memref.load %a[%i, %k] : memref<?x?xf16>
      %y = memref.load %b[%k, %j] : memref<?x?xf16>
      %term = arith.mulf %x, %y : f16
      %wide = arith.extf %term : f16 to f32
      %next = arith.addf %sum, %wide : f32
      scf.yield %next : f32
    }
    %got = memref.load %c[%i, %j] : memref<?x?xf32>
    %is_right = arith.cmpf oeq, %got, %want : f32
    %one = arith.index_castui %is_right : i1 to index
    %more = arith.addi %so_far, %one : index
    scf.yield %more : index
  }
  vector.print %right : index
  return
}

// One warp multiplies matrices in two ways: by asynchronous copies, `ldmatrix` and `mma.sync`, and
// by the gpu dialect's own matrix ops.
// ONLY: sim
// CHECK: 256
// CHECK: 256

#shared = #gpu.address_space<workgroup>

!tile = memref<16x16xf16, #shared>
!left = !gpu.mma_matrix<16x16xf16, "AOp">
!right = !gpu.mma_matrix<16x16xf16, "BOp">
!sums = !gpu.mma_matrix<16x16xf32, "COp">

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %a = memref.alloc() : memref<16x16xf16>
  %b = memref.alloc() : memref<16x16xf16>
  %c = memref.alloc() : memref<16x16xf32>
  %any_a = memref.cast %a : memref<16x16xf16> to memref<?x?xf16>
  %any_b = memref.cast %b : memref<16x16xf16> to memref<?x?xf16>
  %any_c = memref.cast %c : memref<16x16xf32> to memref<?x?xf32>
  call @fill(%any_a, %c0) : (memref<?x?xf16>, index) -> ()
  call @fill(%any_b, %c1) : (memref<?x?xf16>, index) -> ()
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
             workgroup(%tile_a: !tile, %tile_b: !tile) {
    %row = arith.remui %tx, %c16 : index
    %half = affine.apply affine_map<(lane) -> (lane floordiv 16 * 8)>(%tx)
    %copy_a = nvgpu.device_async_copy %a[%row, %half], %tile_a[%row, %half], 8 : memref<16x16xf16> to !tile
    %copy_b = nvgpu.device_async_copy %b[%row, %half], %tile_b[%row, %half], 8 : memref<16x16xf16> to !tile
    %copies = nvgpu.device_async_create_group %copy_a, %copy_b
    nvgpu.device_async_wait %copies
    gpu.barrier
    %part_a = nvgpu.ldmatrix %tile_a[%row, %half] {numTiles = 4 : i32, transpose = false} : !tile -> vector<4x2xf16>
    %zero = arith.constant 0.0 : f32
    %zeros = vector.broadcast %zero : f32 to vector<2x2xf32>
    scf.for %start = %c0 to %c16 step %c8 {
      %part_b = nvgpu.ldmatrix %tile_b[%row, %start] {numTiles = 2 : i32, transpose = true} : !tile -> vector<2x2xf16>
      %sums = nvgpu.mma.sync(%part_a, %part_b, %zeros) {mmaShape = [16, 8, 16]}
          : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
      %upper = affine.apply affine_map<(lane) -> (lane floordiv 4)>(%tx)
      %lower = arith.addi %upper, %c8 : index
      %column = affine.apply affine_map<(lane, start) -> (start + lane mod 4 * 2)>(%tx, %start)
      %first = vector.extract %sums[0] : vector<2xf32> from vector<2x2xf32>
      %second = vector.extract %sums[1] : vector<2xf32> from vector<2x2xf32>
      vector.store %first, %c[%upper, %column] : memref<16x16xf32>, vector<2xf32>
      vector.store %second, %c[%lower, %column] : memref<16x16xf32>, vector<2xf32>
    }
    gpu.terminator
  }
  call @judge(%any_a, %any_b, %any_c) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>) -> ()
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %left = gpu.subgroup_mma_load_matrix %b[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !left
    %right = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf16> -> !right
    %zero = arith.constant 0.0 : f32
    %zeros = gpu.subgroup_mma_constant_matrix %zero : !sums
    %sums = gpu.subgroup_mma_compute %left, %right, %zeros : !left, !right -> !sums
    gpu.subgroup_mma_store_matrix %sums, %c[%c0, %c0] {leadDimension = 16 : index} : !sums, memref<16x16xf32>
    gpu.terminator
  }
  call @judge(%any_b, %any_a, %any_c) : (memref<?x?xf16>, memref<?x?xf16>, memref<?x?xf32>) -> ()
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

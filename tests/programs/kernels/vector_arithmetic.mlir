// Transfers that are padded, transposed and masked, and the ops on vectors between them.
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
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %c14 = arith.constant 14 : index
  %c42 = arith.constant 42 : index
  %i1 = arith.constant 1 : i32
  %flat = memref.alloc() : memref<35xi32>
  affine.for %p = 0 to 35 {
    %seed = affine.apply affine_map<(p) -> (p * 7 mod 19 - 9)>(%p)
    %x = arith.index_cast %seed : index to i32
    affine.store %x, %flat[%p] : memref<35xi32>
  }
  %in = memref.reinterpret_cast %flat to offset: [0], sizes: [%c5, %c7], strides: [%c7, 1]
      : memref<35xi32> to memref<?x?xi32, strided<[?, 1]>>
  %out = memref.alloc(%c42) : memref<?xi32>
  %blank = arith.constant dense<99> : vector<42xi32>
  vector.store %blank, %out[%c0] : memref<?xi32>, vector<42xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %pad = arith.constant -1 : i32
    %row = arith.muli %tx, %c2 : index
    %column = arith.addi %row, %c1 : index
    %a = vector.transfer_read %in[%row, %c4], %pad : memref<?x?xi32, strided<[?, 1]>>, vector<2x4xi32>
    %b = vector.transfer_read %in[%tx, %column], %pad {permutation_map = affine_map<(i, j) -> (j, i)>}
        : memref<?x?xi32, strided<[?, 1]>>, vector<3x4xi32>
    %ones = vector.broadcast %i1 : i32 to vector<2x3xi32>
    %product = vector.contract {
        indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>,
                         affine_map<(i, j, k) -> (i, j)>],
        iterator_types = ["parallel", "parallel", "reduction"]}
        %a, %b, %ones : vector<2x4xi32>, vector<3x4xi32> into vector<2x3xi32>
    %turned = vector.transpose %product, [1, 0] : vector<2x3xi32> to vector<3x2xi32>
    %line = vector.shape_cast %turned : vector<3x2xi32> to vector<6xi32>
    %low = arith.constant dense<-1000> : vector<2xi32>
    %most = vector.multi_reduction <maxsi>, %product, %low [1] : vector<2x3xi32> to vector<2xi32>
    %picked = vector.shuffle %line, %line [5, 6, 3] : vector<6xi32>, vector<6xi32>
    %outer = vector.outerproduct %most, %picked : vector<2xi32>, vector<3xi32>
    %first = vector.shape_cast %outer : vector<2x3xi32> to vector<6xi32>

    %after = arith.addi %tx, %c1 : index
    %some = vector.create_mask %after : vector<3xi1>
    %places = arith.constant dense<[30, 2, 17]> : vector<3xi32>
    %fives = arith.constant dense<5> : vector<3xi32>
    %second = vector.gather %flat[%tx][%places], %some, %fives
        : memref<35xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
    %head = vector.extract_strided_slice %line {offsets = [0], sizes = [1], strides = [1]}
        : vector<6xi32> to vector<1xi32>
    %bytes = vector.bitcast %head : vector<1xi32> to vector<4xi8>
    %third = arith.extsi %bytes : vector<4xi8> to vector<4xi32>
    %sum = vector.reduction <add>, %line : vector<6xi32> into i32

    %sums = vector.broadcast %sum : i32 to vector<14xi32>
    %one = vector.insert_strided_slice %first, %sums {offsets = [0], strides = [1]}
        : vector<6xi32> into vector<14xi32>
    %two = vector.insert_strided_slice %second, %one {offsets = [6], strides = [1]}
        : vector<3xi32> into vector<14xi32>
    %three = vector.insert_strided_slice %third, %two {offsets = [9], strides = [1]}
        : vector<4xi32> into vector<14xi32>
    %lane = vector.extract %line[%after] : i32 from vector<6xi32>
    %all = vector.insert %lane, %three[%tx] : i32 into vector<14xi32>
    %kept = arith.subi %c14, %tx : index
    %mask = vector.create_mask %kept : vector<14xi1>
    %start = arith.muli %tx, %c14 : index
    vector.transfer_write %all, %out[%start], %mask : vector<14xi32>, memref<?xi32>
    gpu.terminator
  }
  call @digest(%out) : (memref<?xi32>) -> ()
  return
}
// CHECK: 1829133125

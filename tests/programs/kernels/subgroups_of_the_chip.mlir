// A block of 9 x 5 threads, whose last subgroup is not full. Thread t holds t * 37 mod 101 - 50.
// ONLY: sim amd

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c9 = arith.constant 9 : index
  %out = memref.alloc() : memref<45x4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c9, %sy = %c5, %sz = %c1) {
    %t = affine.apply affine_map<(x, y) -> (y * 9 + x)>(%tx, %ty)
    %seed = affine.apply affine_map<(t) -> (t * 37 mod 101 - 50)>(%t)
    %wide = arith.index_cast %seed : index to i64
    %half = arith.sitofp %wide : i64 to f16
    %negated = arith.negf %half : f16
    %pair = vector.from_elements %half, %negated : vector<2xf16>

    %sum = gpu.subgroup_reduce add %wide : (i64) -> i64
    %most = gpu.subgroup_reduce maximumf %half cluster(size = 4, stride = 2) : (f16) -> f16
    %sums = gpu.subgroup_reduce add %pair : (vector<2xf16>) -> vector<2xf16>
    %id = gpu.subgroup_id : index
    %count = gpu.num_subgroups : index
    %size = gpu.subgroup_size : index
    %ids = affine.apply affine_map<(i, n, s) -> (i * 10000 + n * 100 + s)>(%id, %count, %size)

    %second = vector.extract %sums[1] : f16 from vector<2xf16>
    %0 = arith.trunci %sum : i64 to i32
    %1 = arith.fptosi %most : f16 to i32
    %2 = arith.fptosi %second : f16 to i32
    %3 = arith.index_cast %ids : index to i32
    %row = vector.from_elements %0, %1, %2, %3 : vector<4xi32>
    vector.store %row, %out[%t, %c0] : memref<45x4xi32>, vector<4xi32>
    gpu.terminator
  }
  %threads = arith.constant dense<[0, 13, 31, 32, 44]> : vector<5xindex>
  scf.for %n = %c0 to %c5 step %c1 {
    %t = vector.extract %threads[%n] : index from vector<5xindex>
    %row = vector.load %out[%t, %c0] : memref<45x4xi32>, vector<4xi32>
    vector.print %row : vector<4xi32>
  }
  return
}
// In subgroups of 32, or of 64.
// CHECK: ( {{-14, 24, 14, 232|-61, 24, 61, 164}} )
// CHECK: ( {{-14, 27, 14, 232|-61, 27, 61, 164}} )
// CHECK: ( {{-14, 40, 14, 232|-61, 40, 61, 164}} )
// CHECK: ( {{-47, 43, 47, 10232|-61, 43, 61, 164}} )
// CHECK: ( {{-47, 16, 47, 10232|-61, 16, 61, 164}} )

// Half-precision products with each operand in each layout, added to a non-zero matrix. Rows
// are aligned, but no size is a whole number of tiles.
//
// CASE f16: M=136 N=72 K=200 T=f16
// CASE bf16: T=bf16
// CASE one_k_tile: M=8 N=8 K=8
// CASE many_k_tiles: M=72 N=80 K=1000
// INPUT a: whole(-4, 5)
// INPUT b: whole(-4, 5)
// INPUT at: whole(-4, 5)
// INPUT bt: whole(-4, 5)
// INPUT c: whole(1, 99)
// EXPECT: c + a @ b
// EXPECT: c + at.T @ b
// EXPECT: c + a @ bt.T
// EXPECT: c + at.T @ bt.T
// KERNELS: 4
// SCHEDULE: mma.* stages|mfma|wmma
// ONLY: sm_|gfx
#map = affine_map<(d0, d1, d2) -> (d2, d0)>
#map1 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
func.func @main(%a: tensor<$Mx$Kx$T>, %at: tensor<$Kx$Mx$T>, %b: tensor<$Kx$Nx$T>, %bt: tensor<$Nx$Kx$T>, %c: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>) {
  %neither = linalg.matmul
      ins(%a, %b : tensor<$Mx$Kx$T>, tensor<$Kx$Nx$T>)
      outs(%c : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %left = linalg.matmul_transpose_a
      ins(%at, %b : tensor<$Kx$Mx$T>, tensor<$Kx$Nx$T>)
      outs(%c : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %right = linalg.matmul_transpose_b
      ins(%a, %bt : tensor<$Mx$Kx$T>, tensor<$Nx$Kx$T>)
      outs(%c : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %both = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%at, %bt : tensor<$Kx$Mx$T>, tensor<$Nx$Kx$T>)
      outs(%c : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: $T, %in1: $T, %out: f32):
    %0 = arith.extf %in0 : $T to f32
    %1 = arith.extf %in1 : $T to f32
    %2 = arith.mulf %0, %1 : f32
    %3 = arith.addf %out, %2 : f32
    linalg.yield %3 : f32
  } -> tensor<$Mx$Nxf32>
  return %neither, %left, %right, %both : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>
}

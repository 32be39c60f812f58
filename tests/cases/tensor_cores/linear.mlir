// A linear layer with a bias, a ReLU and a narrowing. The weight's rows are aligned and the
// result's need not be.
//
// CASE odd: M=131 N=67 K=72
// CASE one_row: M=1 N=136
// CASE dynamic_rows: M=?77 N=64
// CASE no_rows: M=?0 N=64
// CASE wide_tiles: M=2041 N=2050 K=72
// CASE many_tiles: M=70001 N=8 K=16
// INPUT x: whole(-4, 5)
// INPUT w: whole(-4, 5)
// INPUT bias: whole(1, 9)
// EXPECT: np.maximum(x @ w.T + bias, 0)
// KERNELS: 1
// SCHEDULE: mma.* stages|mfma|wmma
// SCHEDULE one_row: rows
// ONLY: sm_|gfx
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
func.func @main(%x: tensor<$Mx$Kxf16>, %w: tensor<$Nx$Kxf16>, %bias: tensor<$Nxf32>) -> tensor<$Mx$Nxf16> {
  %zero = arith.constant 0.0 : f32
  %wt_empty = tensor.empty() : tensor<$Kx$Nxf16>
  %wt = linalg.transpose ins(%w : tensor<$Nx$Kxf16>)
      outs(%wt_empty : tensor<$Kx$Nxf16>) permutation = [1, 0]
  %product_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %product_init = linalg.fill ins(%zero : f32) outs(%product_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %product = linalg.matmul
      ins(%x, %wt : tensor<$Mx$Kxf16>, tensor<$Kx$Nxf16>)
      outs(%product_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r_empty = tensor.empty() : tensor<$Mx$Nxf16>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : tensor<$Mx$Nxf32>, tensor<$Nxf32>)
      outs(%r_empty : tensor<$Mx$Nxf16>) {
  ^bb0(%in0: f32, %in1: f32, %out: f16):
    %0 = arith.addf %in0, %in1 : f32
    %1 = arith.maximumf %0, %zero : f32
    %2 = arith.truncf %1 : f32 to f16
    linalg.yield %2 : f16
  } -> tensor<$Mx$Nxf16>
  return %r : tensor<$Mx$Nxf16>
}

// nn.Linear on a batch as torch-mlir writes it: the weight is transposed and broadcast, and a
// bias, a residual and a narrowing follow.
//
// CASE odd: B=2 M=19 N=67 K=45
// CASE aligned: M=32 N=64 K=64
// EXPECT: x @ w.T + bias + residual
// TOLERANCE: epsilon("f16")
// KERNELS: 1
// SCHEDULE aligned: mma.* stages|mfma|wmma
#map = affine_map<(d0, d1, d2) -> (d1, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d2)>
func.func @main(%x: tensor<$Bx$Mx$Kxf16>, %w: tensor<$Nx$Kxf16>, %bias: tensor<$Nxf32>, %residual: tensor<$Bx$Mx$Nxf32>) -> tensor<$Bx$Mx$Nxf16> {
  %zero = arith.constant 0.0 : f32
  %wt_empty = tensor.empty() : tensor<$Kx$Nxf16>
  %wt = linalg.transpose ins(%w : tensor<$Nx$Kxf16>)
      outs(%wt_empty : tensor<$Kx$Nxf16>) permutation = [1, 0]
  %batched_empty = tensor.empty() : tensor<$Bx$Kx$Nxf16>
  %batched = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%wt : tensor<$Kx$Nxf16>)
      outs(%batched_empty : tensor<$Bx$Kx$Nxf16>) {
  ^bb0(%in: f16, %out: f16):
    linalg.yield %in : f16
  } -> tensor<$Bx$Kx$Nxf16>
  %product_empty = tensor.empty() : tensor<$Bx$Mx$Nxf32>
  %product_init = linalg.fill ins(%zero : f32) outs(%product_empty : tensor<$Bx$Mx$Nxf32>) -> tensor<$Bx$Mx$Nxf32>
  %product = linalg.batch_matmul
      ins(%x, %batched : tensor<$Bx$Mx$Kxf16>, tensor<$Bx$Kx$Nxf16>)
      outs(%product_init : tensor<$Bx$Mx$Nxf32>) -> tensor<$Bx$Mx$Nxf32>
  %biased = linalg.generic {indexing_maps = [#map1, #map2, #map1], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%product, %bias : tensor<$Bx$Mx$Nxf32>, tensor<$Nxf32>)
      outs(%product_empty : tensor<$Bx$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Bx$Mx$Nxf32>
  %r_empty = tensor.empty() : tensor<$Bx$Mx$Nxf16>
  %r = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%biased, %residual : tensor<$Bx$Mx$Nxf32>, tensor<$Bx$Mx$Nxf32>)
      outs(%r_empty : tensor<$Bx$Mx$Nxf16>) {
  ^bb0(%in0: f32, %in1: f32, %out: f16):
    %0 = arith.addf %in0, %in1 : f32
    %1 = arith.truncf %0 : f32 to f16
    linalg.yield %1 : f16
  } -> tensor<$Bx$Mx$Nxf16>
  return %r : tensor<$Bx$Mx$Nxf16>
}

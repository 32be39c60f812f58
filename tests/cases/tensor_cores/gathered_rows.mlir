// The left operand is an embedding, so its rows are found through indices.
//
// CASE ragged: V=53 M=37 N=40 K=72
// INPUT ids: whole(0, V)
// EXPECT: table[ids] @ w
// TOLERANCE: 2e-5
// ONLY: sm_|gfx
#map = affine_map<(d0, d1) -> (d0)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%table: tensor<$Vx$Kxf16>, %ids: tensor<$Mxi64>, %w: tensor<$Kx$Nxf16>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %rows_empty = tensor.empty() : tensor<$Mx$Kxf16>
  %rows = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<$Mxi64>)
      outs(%rows_empty : tensor<$Mx$Kxf16>) {
  ^bb0(%in: i64, %out: f16):
    %0 = arith.index_cast %in : i64 to index
    %1 = linalg.index 1 : index
    %2 = tensor.extract %table[%0, %1] : tensor<$Vx$Kxf16>
    linalg.yield %2 : f16
  } -> tensor<$Mx$Kxf16>
  %r_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.matmul
      ins(%rows, %w : tensor<$Mx$Kxf16>, tensor<$Kx$Nxf16>)
      outs(%r_init : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}

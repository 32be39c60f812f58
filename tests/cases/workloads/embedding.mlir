// Rows of a table gathered by i64 token ids, all in range.
//
// CASE full: V=30522 D=768 B=8 S=512
// CASE odd: V=211 D=67 B=3 S=13
// CASE aligned: V=101 B=2 S=8
// INPUT ids: whole(0, V)
// EXPECT: table[ids]
// READS: B * S * (4 * D + 8)
// KERNELS: 1
#map = affine_map<(d0, d1, d2) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
func.func @main(%table: tensor<$Vx$Dxf32>, %ids: tensor<$Bx$Sxi64>) -> tensor<$Bx$Sx$Dxf32> {
  %e = tensor.empty() : tensor<$Bx$Sx$Dxf32>
  %r = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%ids : tensor<$Bx$Sxi64>)
      outs(%e : tensor<$Bx$Sx$Dxf32>) {
  ^bb0(%in: i64, %out: f32):
    %0 = arith.index_cast %in : i64 to index
    %1 = linalg.index 2 : index
    %2 = tensor.extract %table[%0, %1] : tensor<$Vx$Dxf32>
    linalg.yield %2 : f32
  } -> tensor<$Bx$Sx$Dxf32>
  return %r : tensor<$Bx$Sx$Dxf32>
}

// Causal attention in half precision, with the softmax in f32. The weights are rounded before
// the second product, in another place than the reference's.
//
// CASE f16: H=2 Q=77 S=77 D=64 T=f16
// CASE bf16: T=bf16 D=40
// CASE wide_head: H=1 Q=70 S=133 D=128
// CASE widest_head: H=1 Q=70 S=131 D=248
// CASE dynamic: Q=?67 S=?130
// LET scores: np.where(np.tri(Q, S, dtype=bool), q @ k.transpose(0, 2, 1) * 0.125, -inf)
// EXPECT: softmax(scores) @ v
// TOLERANCE: 3 * epsilon(T)
// SCHEDULE: attention.*(mma|mfma)
#map = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
func.func @main(%q: tensor<$Hx$Qx$Dx$T>, %k: tensor<$Hx$Sx$Dx$T>, %v: tensor<$Hx$Sx$Dx$T>) -> tensor<$Hx$Qx$Dx$T> {
  %zero = arith.constant 0.0 : f32
  %c0_125 = arith.constant 0.125 : f32
  %neg_inf = arith.constant 0xFF800000 : f32
  %qk_empty = tensor.empty() : tensor<$Hx$Qx$Sxf32>
  %qk_init = linalg.fill ins(%zero : f32) outs(%qk_empty : tensor<$Hx$Qx$Sxf32>) -> tensor<$Hx$Qx$Sxf32>
  %qk = linalg.batch_matmul_transpose_b
      ins(%q, %k : tensor<$Hx$Qx$Dx$T>, tensor<$Hx$Sx$Dx$T>)
      outs(%qk_init : tensor<$Hx$Qx$Sxf32>) -> tensor<$Hx$Qx$Sxf32>
  %scores = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%qk : tensor<$Hx$Qx$Sxf32>)
      outs(%qk_empty : tensor<$Hx$Qx$Sxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = linalg.index 2 : index
    %1 = linalg.index 1 : index
    %2 = arith.cmpi sle, %0, %1 : index
    %3 = arith.mulf %in, %c0_125 : f32
    %4 = arith.select %2, %3, %neg_inf : f32
    linalg.yield %4 : f32
  } -> tensor<$Hx$Qx$Sxf32>
  %probs = linalg.softmax dimension(2)
      ins(%scores : tensor<$Hx$Qx$Sxf32>)
      outs(%qk_empty : tensor<$Hx$Qx$Sxf32>) -> tensor<$Hx$Qx$Sxf32>
  %weights_empty = tensor.empty() : tensor<$Hx$Qx$Sx$T>
  %weights = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%probs : tensor<$Hx$Qx$Sxf32>)
      outs(%weights_empty : tensor<$Hx$Qx$Sx$T>) {
  ^bb0(%in: f32, %out: $T):
    %0 = arith.truncf %in : f32 to $T
    linalg.yield %0 : $T
  } -> tensor<$Hx$Qx$Sx$T>
  %sum_empty = tensor.empty() : tensor<$Hx$Qx$Dxf32>
  %sum_init = linalg.fill ins(%zero : f32) outs(%sum_empty : tensor<$Hx$Qx$Dxf32>) -> tensor<$Hx$Qx$Dxf32>
  %sum = linalg.batch_matmul
      ins(%weights, %v : tensor<$Hx$Qx$Sx$T>, tensor<$Hx$Sx$Dx$T>)
      outs(%sum_init : tensor<$Hx$Qx$Dxf32>) -> tensor<$Hx$Qx$Dxf32>
  %r_empty = tensor.empty() : tensor<$Hx$Qx$Dx$T>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%sum : tensor<$Hx$Qx$Dxf32>)
      outs(%r_empty : tensor<$Hx$Qx$Dx$T>) {
  ^bb0(%in: f32, %out: $T):
    %0 = arith.truncf %in : f32 to $T
    linalg.yield %0 : $T
  } -> tensor<$Hx$Qx$Dx$T>
  return %r : tensor<$Hx$Qx$Dx$T>
}

// Batched products: plain, with an operand shared by the batch, and with the batch axis in the
// middle.
//
// CASE ragged: B=3 M=37 N=72 K=88
// CASE dynamic: B=?2 M=?70
// EXPECT: a @ b
// EXPECT: a @ shared
// EXPECT: einsum("mbk,bkn->mbn", heads, b)
// TOLERANCE: 2e-5
// SCHEDULE: mma.* stages|mfma|wmma
// ONLY: sm_|gfx
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d1, d3, d2)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
func.func @main(%a: tensor<$Bx$Mx$Kxbf16>, %b: tensor<$Bx$Kx$Nxbf16>, %shared: tensor<$Kx$Nxbf16>, %heads: tensor<$Mx$Bx$Kxbf16>) -> (tensor<$Bx$Mx$Nxf32>, tensor<$Bx$Mx$Nxf32>, tensor<$Mx$Bx$Nxf32>) {
  %zero = arith.constant 0.0 : f32
  %plain_empty = tensor.empty() : tensor<$Bx$Mx$Nxf32>
  %plain_init = linalg.fill ins(%zero : f32) outs(%plain_empty : tensor<$Bx$Mx$Nxf32>) -> tensor<$Bx$Mx$Nxf32>
  %plain = linalg.batch_matmul
      ins(%a, %b : tensor<$Bx$Mx$Kxbf16>, tensor<$Bx$Kx$Nxbf16>)
      outs(%plain_init : tensor<$Bx$Mx$Nxf32>) -> tensor<$Bx$Mx$Nxf32>
  %wide_empty = tensor.empty() : tensor<$Bx$Kx$Nxbf16>
  %wide = linalg.broadcast ins(%shared : tensor<$Kx$Nxbf16>)
      outs(%wide_empty : tensor<$Bx$Kx$Nxbf16>) dimensions = [0]
  %broadcast = linalg.batch_matmul
      ins(%a, %wide : tensor<$Bx$Mx$Kxbf16>, tensor<$Bx$Kx$Nxbf16>)
      outs(%plain_init : tensor<$Bx$Mx$Nxf32>) -> tensor<$Bx$Mx$Nxf32>
  %middle_empty = tensor.empty() : tensor<$Mx$Bx$Nxf32>
  %middle_init = linalg.fill ins(%zero : f32) outs(%middle_empty : tensor<$Mx$Bx$Nxf32>) -> tensor<$Mx$Bx$Nxf32>
  %middle = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%heads, %b : tensor<$Mx$Bx$Kxbf16>, tensor<$Bx$Kx$Nxbf16>)
      outs(%middle_init : tensor<$Mx$Bx$Nxf32>) {
  ^bb0(%in0: bf16, %in1: bf16, %out: f32):
    %0 = arith.extf %in0 : bf16 to f32
    %1 = arith.extf %in1 : bf16 to f32
    %2 = arith.mulf %0, %1 : f32
    %3 = arith.addf %out, %2 : f32
    linalg.yield %3 : f32
  } -> tensor<$Mx$Bx$Nxf32>
  return %plain, %broadcast, %middle : tensor<$Bx$Mx$Nxf32>, tensor<$Bx$Mx$Nxf32>, tensor<$Mx$Bx$Nxf32>
}

// Attention scores as StableHLO's dot_general becomes them: two batch axes, one of them in the
// middle.
//
// CASE odd: B=2 H=3 Q=19 K=35 D=13
// CASE aligned: H=2 Q=32 K=64 D=16
// EXPECT: einsum("bqhd,bkhd->bhqk", q, k)
// TOLERANCE: 2e-5
// KERNELS: 1
#map = affine_map<(d0, d1, d2, d3, d4) -> (d0, d2, d1, d4)>
#map1 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d3, d1, d4)>
#map2 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3)>
func.func @main(%q: tensor<$Bx$Qx$Hx$Dxf32>, %k: tensor<$Bx$Kx$Hx$Dxf32>) -> tensor<$Bx$Hx$Qx$Kxf32> {
  %zero = arith.constant 0.0 : f32
  %r_empty = tensor.empty() : tensor<$Bx$Hx$Qx$Kxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Bx$Hx$Qx$Kxf32>) -> tensor<$Bx$Hx$Qx$Kxf32>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]}
      ins(%q, %k : tensor<$Bx$Qx$Hx$Dxf32>, tensor<$Bx$Kx$Hx$Dxf32>)
      outs(%r_init : tensor<$Bx$Hx$Qx$Kxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    %1 = arith.addf %out, %0 : f32
    linalg.yield %1 : f32
  } -> tensor<$Bx$Hx$Qx$Kxf32>
  return %r : tensor<$Bx$Hx$Qx$Kxf32>
}

// A running sum as StableHLO lowers it: a window as long as the row, over padding.
//
// CASE odd: M=5 N=67
// INPUT x: whole(-100, 101)
// EXPECT: x.cumsum(1)
#map = affine_map<(d0, d1, d2) -> (d0, d1 + d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, ${N - 1}] high[0, 0] {
  ^bb0(%i0: index, %i1: index):
    tensor.yield %zero : f32
  } : tensor<$Mx$Nxf32> to tensor<$Mx${2 * N - 1}xf32>
  %window = tensor.empty() : tensor<$Nxf32>
  %r_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %r_init = linalg.fill ins(%zero : f32) outs(%r_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%padded, %window : tensor<$Mx${2 * N - 1}xf32>, tensor<$Nxf32>)
      outs(%r_init : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %out, %in0 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  return %r : tensor<$Mx$Nxf32>
}

// A cast to a static size that the argument does not have.
//
// CASE odd: N=?19
// FAILS: 19
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nxf32>) -> tensor<23xf32> {
  %fixed = tensor.cast %x : tensor<$Nxf32> to tensor<23xf32> // fails here
  %r_empty = tensor.empty() : tensor<23xf32>
  %r = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%fixed : tensor<23xf32>)
      outs(%r_empty : tensor<23xf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.negf %in : f32
    linalg.yield %0 : f32
  } -> tensor<23xf32>
  return %r : tensor<23xf32>
}

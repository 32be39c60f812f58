// A tensor shifted into itself, which races if it is done in place.
//
// CASE odd: N=4099
// LET doubled: x * 2
// EXPECT: placed(doubled, np.s_[1:], doubled[:-1])
#map = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nxf32>) -> tensor<$Nxf32> {
  %c2 = arith.constant 2.0 : f32
  %doubled_empty = tensor.empty() : tensor<$Nxf32>
  %doubled = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
      ins(%x : tensor<$Nxf32>)
      outs(%doubled_empty : tensor<$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.mulf %in, %c2 : f32
    linalg.yield %0 : f32
  } -> tensor<$Nxf32>
  %front = tensor.extract_slice %doubled[0] [${N - 1}] [1] : tensor<$Nxf32> to tensor<${N - 1}xf32>
  %r = tensor.insert_slice %front into %doubled[1] [${N - 1}] [1] : tensor<${N - 1}xf32> into tensor<$Nxf32>
  return %r : tensor<$Nxf32>
}

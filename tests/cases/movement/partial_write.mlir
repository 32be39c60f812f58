// An output map that reaches only the diagonal leaves the rest of the output as it was.
//
// CASE odd: N=37
// EXPECT: placed(x, np.diag_indices(N), v)
#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0) -> (d0, d0)>
func.func @main(%x: tensor<$Nx$Nxf32>, %v: tensor<$Nxf32>) -> tensor<$Nx$Nxf32> {
  %r = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel"]}
      ins(%v : tensor<$Nxf32>)
      outs(%x : tensor<$Nx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<$Nx$Nxf32>
  return %r : tensor<$Nx$Nxf32>
}

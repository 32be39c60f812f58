// Indexing maps beyond permutations: a reversal, a nearest-neighbour upsampling, a tiling and
// a diagonal.
//
// CASE aligned: N=32
// EXPECT: x[:, ::-1]
// EXPECT: x.repeat(2, 0).repeat(2, 1)
// EXPECT: x[:, np.arange(N) % 5]
// EXPECT: x.diagonal()
#map = affine_map<(d0, d1) -> (d0, 31 - d1)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1) -> (d0 floordiv 2, d1 floordiv 2)>
#map3 = affine_map<(d0, d1) -> (d0, d1 mod 5)>
#map4 = affine_map<(d0) -> (d0, d0)>
#map5 = affine_map<(d0) -> (d0)>
func.func @main(%x: tensor<$Nx$Nxf32>) -> (tensor<$Nx$Nxf32>, tensor<${2 * N}x${2 * N}xf32>, tensor<$Nx$Nxf32>, tensor<$Nxf32>) {
  %reversed_empty = tensor.empty() : tensor<$Nx$Nxf32>
  %reversed = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Nx$Nxf32>)
      outs(%reversed_empty : tensor<$Nx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<$Nx$Nxf32>
  %upsampled_empty = tensor.empty() : tensor<${2 * N}x${2 * N}xf32>
  %upsampled = linalg.generic {indexing_maps = [#map2, #map1], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Nx$Nxf32>)
      outs(%upsampled_empty : tensor<${2 * N}x${2 * N}xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<${2 * N}x${2 * N}xf32>
  %tiled = linalg.generic {indexing_maps = [#map3, #map1], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Nx$Nxf32>)
      outs(%reversed_empty : tensor<$Nx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<$Nx$Nxf32>
  %diagonal_empty = tensor.empty() : tensor<$Nxf32>
  %diagonal = linalg.generic {indexing_maps = [#map4, #map5], iterator_types = ["parallel"]}
      ins(%x : tensor<$Nx$Nxf32>)
      outs(%diagonal_empty : tensor<$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<$Nxf32>
  return %reversed, %upsampled, %tiled, %diagonal : tensor<$Nx$Nxf32>, tensor<${2 * N}x${2 * N}xf32>, tensor<$Nx$Nxf32>, tensor<$Nxf32>
}

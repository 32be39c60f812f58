// The shape of a matrix product with other bodies: shortest paths, and squared distances.
//
// CASE odd: M=37 N=67 K=29
// INPUT a: uniform(1, 9)
// INPUT b: uniform(1, 9)
// EXPECT: (a[:, :, None] + b).min(1)
// EXPECT: ((a[:, :, None] - b) ** 2).sum(1)
// TOLERANCE: 2e-6
#map = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
func.func @main(%a: tensor<$Mx$Kxf32>, %b: tensor<$Kx$Nxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>) {
  %inf = arith.constant 0x7F800000 : f32
  %zero = arith.constant 0.0 : f32
  %path_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %path_init = linalg.fill ins(%inf : f32) outs(%path_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %path = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<$Mx$Kxf32>, tensor<$Kx$Nxf32>)
      outs(%path_init : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    %1 = arith.minimumf %out, %0 : f32
    linalg.yield %1 : f32
  } -> tensor<$Mx$Nxf32>
  %distance_init = linalg.fill ins(%zero : f32) outs(%path_empty : tensor<$Mx$Nxf32>) -> tensor<$Mx$Nxf32>
  %distance = linalg.generic {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : tensor<$Mx$Kxf32>, tensor<$Kx$Nxf32>)
      outs(%distance_init : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    %1 = arith.mulf %0, %0 : f32
    %2 = arith.addf %out, %1 : f32
    linalg.yield %2 : f32
  } -> tensor<$Mx$Nxf32>
  return %path, %distance : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>
}

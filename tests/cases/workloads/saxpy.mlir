// a * x + y, with the scalar a passed as a rank-0 tensor.
//
// CASE full: N=16777216
// CASE odd: N=10007
// CASE aligned: N=8192
// INPUT a: normal(2.5, 0.25)
// EXPECT: a * x + y
// TOLERANCE: 1e-6
// KERNELS: 1
#map = affine_map<(d0) -> ()>
#map1 = affine_map<(d0) -> (d0)>
func.func @main(%a: tensor<f32>, %x: tensor<$Nxf32>, %y: tensor<$Nxf32>) -> tensor<$Nxf32> {
  %e = tensor.empty() : tensor<$Nxf32>
  %ax = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["parallel"]}
      ins(%a, %x : tensor<f32>, tensor<$Nxf32>)
      outs(%e : tensor<$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Nxf32>
  %r = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel"]}
      ins(%ax, %y : tensor<$Nxf32>, tensor<$Nxf32>)
      outs(%e : tensor<$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Nxf32>
  return %r : tensor<$Nxf32>
}

// A value with several users, one of which is also a result.
//
// CASE odd: M=23 N=45
// LET t: x * x + 1
// EXPECT: t
// EXPECT: (t + x) * (t - x)
// TOLERANCE: 1e-6
// KERNELS: 1
#map = affine_map<(d0, d1) -> (d0, d1)>
func.func @main(%x: tensor<$Mx$Nxf32>) -> (tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>) {
  %one = arith.constant 1.0 : f32
  %t_empty = tensor.empty() : tensor<$Mx$Nxf32>
  %t = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<$Mx$Nxf32>)
      outs(%t_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in: f32, %out: f32):
    %0 = arith.mulf %in, %in : f32
    %1 = arith.addf %0, %one : f32
    linalg.yield %1 : f32
  } -> tensor<$Mx$Nxf32>
  %left = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%t, %x : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%t_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.addf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %right = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%t, %x : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%t_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.subf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  %r = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel", "parallel"]}
      ins(%left, %right : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>)
      outs(%t_empty : tensor<$Mx$Nxf32>) {
  ^bb0(%in0: f32, %in1: f32, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    linalg.yield %0 : f32
  } -> tensor<$Mx$Nxf32>
  return %t, %r : tensor<$Mx$Nxf32>, tensor<$Mx$Nxf32>
}

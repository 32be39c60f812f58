// Dense constants: a vector, a splat, booleans, and one that is returned as it is.
//
// CASE odd: M=19
// LET table: np.array([[1, -2], [3, 40000]])
// EXPECT: np.where([True, False, False, True, True], x * [0.5, -1, 2, 4, 0.25], 7)
// EXPECT: table
#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
func.func @main(%x: tensor<$Mx5xf32>) -> (tensor<$Mx5xf32>, tensor<2x2xi64>) {
  %scale = arith.constant dense<[0.5, -1.0, 2.0, 4.0, 0.25]> : tensor<5xf32>
  %seven = arith.constant dense<7.0> : tensor<$Mx5xf32>
  %mask = arith.constant dense<[true, false, false, true, true]> : tensor<5xi1>
  %table = arith.constant dense<[[1, -2], [3, 40000]]> : tensor<2x2xi64>
  %r_empty = tensor.empty() : tensor<$Mx5xf32>
  %r = linalg.generic {indexing_maps = [#map, #map1, #map, #map1, #map], iterator_types = ["parallel", "parallel"]}
      ins(%x, %scale, %seven, %mask : tensor<$Mx5xf32>, tensor<5xf32>, tensor<$Mx5xf32>, tensor<5xi1>)
      outs(%r_empty : tensor<$Mx5xf32>) {
  ^bb0(%in0: f32, %in1: f32, %in2: f32, %in3: i1, %out: f32):
    %0 = arith.mulf %in0, %in1 : f32
    %1 = arith.select %in3, %0, %in2 : f32
    linalg.yield %1 : f32
  } -> tensor<$Mx5xf32>
  return %r, %table : tensor<$Mx5xf32>, tensor<2x2xi64>
}
